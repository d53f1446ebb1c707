"""Agreement statistics with intervals, in plain numpy. docs/methods.md gives the methods."""

from doubleread.stats.columns import MAX_LABELS
from doubleread.stats.estimates import Defined, Estimate, Undefined, difference
from doubleread.stats.multi import LABEL_FIGURES, LabelAgreement, MultiAgreement, multi_agreement
from doubleread.stats.numbers import NUMBER_FIGURES, NumberAgreement, number_agreement
from doubleread.stats.prose import multi_reading, number_reading, reading
from doubleread.stats.quantiles import median
from doubleread.stats.shares import share
from doubleread.stats.summary import COEFFICIENTS, Agreement, agreement

__all__ = [
    "COEFFICIENTS",
    "LABEL_FIGURES",
    "MAX_LABELS",
    "NUMBER_FIGURES",
    "Agreement",
    "Defined",
    "Estimate",
    "LabelAgreement",
    "MultiAgreement",
    "NumberAgreement",
    "Undefined",
    "agreement",
    "difference",
    "median",
    "multi_agreement",
    "multi_reading",
    "number_agreement",
    "number_reading",
    "reading",
    "share",
]
