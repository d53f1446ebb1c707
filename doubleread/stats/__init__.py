"""Agreement statistics with intervals, in plain numpy. docs/methods.md gives the methods."""

from doubleread.stats.aggregation import Aggregation, aggregate, dawid_skene
from doubleread.stats.columns import MAX_LABELS
from doubleread.stats.estimates import Defined, Estimate, Undefined, difference
from doubleread.stats.marks import MARK_FIGURES, mark_agreement, mark_reading
from doubleread.stats.multi import LABEL_FIGURES, LabelAgreement, MultiAgreement, multi_agreement
from doubleread.stats.numbers import NUMBER_FIGURES, NumberAgreement, number_agreement
from doubleread.stats.prose import multi_reading, number_reading, reading
from doubleread.stats.quantiles import median
from doubleread.stats.shares import share
from doubleread.stats.summary import COEFFICIENTS, Agreement, agreement

__all__ = [
    "COEFFICIENTS",
    "LABEL_FIGURES",
    "MARK_FIGURES",
    "MAX_LABELS",
    "NUMBER_FIGURES",
    "Aggregation",
    "Agreement",
    "Defined",
    "Estimate",
    "LabelAgreement",
    "MultiAgreement",
    "NumberAgreement",
    "Undefined",
    "aggregate",
    "agreement",
    "dawid_skene",
    "difference",
    "mark_agreement",
    "mark_reading",
    "median",
    "multi_agreement",
    "multi_reading",
    "number_agreement",
    "number_reading",
    "reading",
    "share",
]
