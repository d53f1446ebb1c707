"""Agreement statistics with intervals, in plain numpy. docs/methods.md gives the methods."""

from doubleread.stats.columns import MAX_LABELS
from doubleread.stats.estimates import Defined, Estimate, Undefined, difference
from doubleread.stats.prose import reading
from doubleread.stats.quantiles import median
from doubleread.stats.shares import share
from doubleread.stats.summary import COEFFICIENTS, Agreement, agreement

__all__ = [
    "COEFFICIENTS",
    "MAX_LABELS",
    "Agreement",
    "Defined",
    "Estimate",
    "Undefined",
    "agreement",
    "difference",
    "median",
    "reading",
    "share",
]
