"""Agreement where a read is a number."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

import numpy as np

from doubleread.stats import bootstrap, coefficients
from doubleread.stats.arrays import Flags, Floats, Ints, key_by, scrambled, sum_by
from doubleread.stats.bootstrap import Sample, Weights
from doubleread.stats.columns import Column, Numbers, Reads, encode_readers, number
from doubleread.stats.design import Counts, Design, counts, design_of, why_unmeasured
from doubleread.stats.estimates import Estimate, undefined
from doubleread.stats.intervals import COEFFICIENT, Intervals, Limits

NumberFigure = Literal["icc", "krippendorff_alpha_interval", "mean_absolute_difference"]
NUMBER_FIGURES: Mapping[NumberFigure, str] = {
    "icc": "Intraclass correlation, ICC(1,1)",
    "krippendorff_alpha_interval": "Krippendorff's alpha, interval",
    "mean_absolute_difference": "Mean difference between two reads",
}
LARGEST = 1e100  # so that sums of squares stay finite


class NumberAgreement(Counts):
    icc: Estimate
    krippendorff_alpha_interval: Estimate
    mean_absolute_difference: Estimate


class _Totals(NamedTuple):
    """Per item, or weighted sums of that over items."""

    items: Floats
    reads: Floats
    reads_squared: Floats
    values: Floats
    means_squared: Floats  # the item's mean, squared, once per read
    within: Floats  # squared distances from the item's mean
    gap: Floats  # squared differences over ordered pairs of reads, each 1 / (r - 1)
    difference: Floats  # the mean absolute difference between two reads

    def weighed(self, weights: Weights) -> "_Totals":
        return _Totals(*map(weights.total, self))

    @property
    def between(self) -> Floats:
        return self.means_squared - self.values**2 / self.reads


def number_agreement(
    items: Column,
    readers: Column,
    values: Numbers,
    *,
    groups: Column | None = None,
    weights: Numbers | None = None,
    strata: Column | None = None,
    draws: int = 2000,
) -> NumberAgreement:
    """Like `agreement`, for numbers. Only items with two or more reads count.

    The ICC is ICC(1,1): one-way, for a single read. It needs no reader to have read every item, and it counts a
    reader's steady offset as disagreement.
    """
    rng = bootstrap.generator(draws)
    reads = encode_readers(items, readers, len(values))
    value = np.asarray(values, np.float64) + 0.0  # -0.0 becomes 0.0
    if not (abs(value) <= LARGEST).all():
        raise ValueError(f"Every value must be a number between -{LARGEST} and {LARGEST}.")
    design = design_of(items, reads, groups, weights, strata)
    counted, paired = counts(reads, design)
    reason = why_unmeasured(reads)
    result: NumberAgreement = {
        **counted,
        "icc": undefined(reason),
        "krippendorff_alpha_interval": undefined(reason),
        "mean_absolute_difference": undefined(reason),
    }
    if result["paired_items"]:
        with np.errstate(divide="ignore", invalid="ignore"):
            _measure(result, reads, value, design, paired, draws, rng)
    return result


def _measure(
    result: NumberAgreement,
    reads: Reads,
    value: Floats,
    design: Design,
    paired: Flags,
    draws: int,
    rng: np.random.Generator,
) -> None:
    if result["paired_items"] < 2:
        for key in NUMBER_FIGURES:
            result[key] = undefined("An interval for numbers needs at least two items with two reads.")
        return
    (item, size), value = number(reads.item[paired[reads.item]]), value[paired[reads.item]]
    sample = bootstrap.resample(design.only(paired), key_by(item, scrambled(value.view(np.int64)), size), draws, rng)
    kept, item = sample.reads(item, size)
    # Centring keeps the sums of squares accurate, and makes them exactly 0 where all values are equal.
    each = _per_item(item, value[kept] - np.median(value))
    point = each.weighed(sample.observed)
    drawn = _Totals(*map(np.add, each.weighed(sample.drawn), _imaginary(each, point, sample, draws, rng)))
    intervals = Intervals.of(design, paired, always_stretch=True)

    def estimate(formula: Callable[[_Totals], Floats], limits: Limits = COEFFICIENT) -> Estimate:
        reason = "Every paired read has the same value, so the items cannot be told apart."
        return intervals.estimate(formula(point)[0], formula(drawn), reason, limits)

    real_items, real_reads = sample.size(each.items), sample.size(each.reads)
    result["icc"] = estimate(lambda t: _icc(t, real_items))
    result["krippendorff_alpha_interval"] = estimate(
        lambda t: coefficients.alpha(t.gap, 2 * (t.between + t.within), real_reads)
    )
    result["mean_absolute_difference"] = estimate(lambda t: t.difference / t.items, (0, np.inf))


def _per_item(item: Ints, value: Floats) -> _Totals:
    order = np.lexsort([value, item])
    item, value = item[order], value[order]
    count = np.bincount(item)
    first, reads = np.cumsum(count) - count, count.astype(np.float64)
    above = value - value[first][item]
    offset = sum_by(item, above, 0) / reads
    mean = value[first] + offset
    within = sum_by(item, (above - offset[item]) ** 2, 0)
    # In order, the kth of r values is the larger one in k pairs and the smaller one in r - 1 - k.
    rank = np.arange(len(item)) - first[item]
    difference = 2 * sum_by(item, (2 * rank + 1 - reads[item]) * above, 0) / (reads * (reads - 1))
    gap = 2 * reads * within / (reads - 1)
    return _Totals(np.ones(len(reads)), reads, reads**2, reads * mean, reads * mean**2, within, gap, difference)


def _imaginary(each: _Totals, point: _Totals, sample: Sample, draws: int, rng: np.random.Generator) -> _Totals:
    """A small sample tends to miss the tails, so each draw gains a wide conflict and two outlying agreements.

    Their sizes were chosen for coverage in simulation.
    """
    mean = (point.values / point.reads)[0]
    spread = np.sqrt((point.between + point.within) / point.reads)[0]
    differing = sample.observed.total(each.reads * (each.gap > 0))[0]
    typical = np.sqrt(point.gap[0] / differing) if differing else spread
    value = mean + np.concatenate([1.25 * typical * np.array([-1, 1]), 2.75 * spread * np.array([-1, -1, 1, 1])])
    random = rng.standard_gamma([0.5, 0.25, 0.25], (draws, 3))
    weights = Weights(np.arange(3), np.full(3, sample.imaginary), 3, random)
    return _per_item(np.repeat(np.arange(3), 2), value).weighed(weights)


def _icc(t: _Totals, items: float) -> Floats:
    """The one-way analysis of variance for unequal numbers of reads, with each draw scaled to the real items."""
    freedom = t.items * (1 - 1 / items)
    between, within = t.between / freedom, t.within / (t.reads - t.items)
    typical_reads = (t.reads - t.reads_squared / t.reads * t.items / items) / freedom
    return (between - within) / (between + (typical_reads - 1) * within)
