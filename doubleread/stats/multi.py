"""Agreement where a read chooses any number of labels. Each label is a question of its own: chosen or not."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import chain
from typing import Literal, TypedDict

import numpy as np

from doubleread.stats import bootstrap, coefficients, smoothing
from doubleread.stats.arrays import Flags, Floats, Ints, shares
from doubleread.stats.bootstrap import Weights
from doubleread.stats.coefficients import Totals
from doubleread.stats.columns import Column, Numbers, Reads, encode_readers, number, positions
from doubleread.stats.design import Counts, Design, counts, design_of, why_unmeasured
from doubleread.stats.estimates import Estimate, undefined
from doubleread.stats.intervals import COEFFICIENT, SHARE, Intervals, Limits
from doubleread.stats.summary import UNUSED
from doubleread.stats.votes import Votes, as_lists, patterns

LabelFigure = Literal[
    "prevalence", "positive_agreement", "negative_agreement", "percent_agreement", "krippendorff_alpha", "gwet_ac1"
]
LABEL_FIGURES: Mapping[LabelFigure, str] = {
    "prevalence": "Prevalence",
    "positive_agreement": "Agreement when chosen",
    "negative_agreement": "Agreement when not chosen",
    "percent_agreement": "Raw agreement",
    "krippendorff_alpha": "Krippendorff's alpha",
    "gwet_ac1": "Gwet's AC1",
}


class LabelAgreement(TypedDict):
    label: str
    matrix: list[list[float]]  # not chosen, then chosen
    prevalence: Estimate
    positive_agreement: Estimate
    negative_agreement: Estimate
    percent_agreement: Estimate
    krippendorff_alpha: Estimate
    gwet_ac1: Estimate


class MultiAgreement(Counts):
    labels: list[str]
    per_label: list[LabelAgreement]
    exact_agreement: Estimate


def multi_agreement(
    items: Column,
    readers: Column,
    answers: Sequence[Collection[str]],
    *,
    categories: Sequence[str],
    groups: Column | None = None,
    weights: Numbers | None = None,
    strata: Column | None = None,
    draws: int = 2000,
) -> MultiAgreement:
    """Like `agreement`, where each answer is a list of labels. An empty list is a read that chose none."""
    rng = bootstrap.generator(draws)
    reads = encode_readers(items, readers, len(answers))
    if any(issubclass(kind, str) for kind in set(map(type, answers))):
        raise ValueError("Each answer must be a list of labels, not a text.")
    names = list(categories)
    answer, chosen = _distinct(answers, names)
    design = design_of(items, reads, groups, weights, strata)
    counted, paired = counts(reads, design)
    reason = why_unmeasured(reads)
    per_label = [_unmeasured(name, reason) for name in names]
    result: MultiAgreement = {**counted, "labels": names, "per_label": per_label, "exact_agreement": undefined(reason)}
    if reads.items and names:
        with np.errstate(divide="ignore", invalid="ignore"):
            _measure(result, reads, answer, chosen, design, paired, draws, rng)
    return result


def _unmeasured(label: str, reason: str) -> LabelAgreement:
    return {
        "label": label,
        "matrix": [[0, 0], [0, 0]],
        "prevalence": undefined(reason),
        "positive_agreement": undefined(reason),
        "negative_agreement": undefined(reason),
        "percent_agreement": undefined(reason),
        "krippendorff_alpha": undefined(reason),
        "gwet_ac1": undefined(reason),
    }


def _distinct(answers: Sequence[Collection[str]], names: list[str]) -> tuple[Ints, Votes]:
    """Numbers each read's set of labels, whatever their order, and gives a table of reads by labels."""
    read = np.repeat(np.arange(len(answers)), np.fromiter(map(len, answers), np.int64, len(answers)))
    table = Votes.of(read, positions(list(chain.from_iterable(answers)), names), len(names))
    answer, _ = number(patterns(table.item, table.label, len(answers), len(names)))
    return answer, table


def _measure(
    result: MultiAgreement,
    reads: Reads,
    answer: Ints,
    chosen: Votes,
    design: Design,
    paired: Flags,
    draws: int,
    rng: np.random.Generator,
) -> None:
    sets, size = int(answer.max()) + 1, chosen.labels
    sample = bootstrap.resample(design, patterns(reads.item, answer, reads.items, sets), draws, rng)
    kept, item = sample.reads(reads.item, reads.items)
    whole = Votes.of(item, answer[kept], sets)
    kept, item = sample.reads(reads.item[chosen.item], reads.items)
    votes = Votes.of(item, chosen.label[kept], size)

    first, second, imaginary = smoothing.pairs(smoothing.even(2), sample.imaginary, draws, rng)
    added = coefficients.totals(Votes.of_pairs(first, second, 2), imaginary)
    point = _totals(votes, whole.reads, sample.observed)
    drawn = _totals(votes, whole.reads, sample.drawn).plus(Totals(*(np.repeat(part, size, axis=0) for part in added)))

    def fill(key: LabelFigure, formula: Callable[[Totals], Floats], limits: Limits, reason: str = "") -> None:
        estimates = intervals.per_label(formula(point), formula(drawn).reshape(draws, size), reason, limits)
        for figures, estimate in zip(result["per_label"], estimates, strict=True):
            figures[key] = estimate

    intervals = Intervals.of(design, np.ones(reads.items, bool))
    fill("prevalence", lambda t: shares(t.usage)[:, 1], SHARE)
    if not result["paired_items"]:
        return

    intervals = Intervals.of(design, paired)
    paired_reads = sample.size(whole.reads * (whole.reads > 1))
    always = "Every paired read has this label."
    constant = "Either every paired read has this label or none has, so chance alone would agree every time."
    fill("positive_agreement", lambda t: coefficients.label_agreement(t.diagonal, t.margin)[:, 1], SHARE, UNUSED)
    fill("negative_agreement", lambda t: coefficients.label_agreement(t.diagonal, t.margin)[:, 0], SHARE, always)
    fill("percent_agreement", coefficients.percent_agreement, SHARE)
    fill("krippendorff_alpha", lambda t: coefficients.krippendorff_alpha(t, paired_reads), COEFFICIENT, constant)
    fill("gwet_ac1", coefficients.gwet_ac1, COEFFICIENT)
    for figures, (neither, both), margin in zip(result["per_label"], point.diagonal, point.margin, strict=True):
        figures["matrix"] = as_lists(np.array([[neither, margin[1] - both], [margin[1] - both, both]]))

    value = 1 - sample.observed.total(whole.split) / point.paired[0]
    exact = 1 - (sample.drawn.total(whole.split) + added.split) / drawn.paired[::size]
    result["exact_agreement"] = intervals.estimate(value[0], exact, "", SHARE)


def _totals(votes: Votes, reads: Floats, weights: Weights) -> Totals:
    """Totals of two columns, not chosen and chosen, with a row for each draw and label.

    They come from the chosen labels alone, so the cost does not grow with items times labels.
    """

    def per_label(values: Floats) -> Floats:
        return weights.per_label(votes.item, votes.label, values, votes.labels).ravel()

    def per_draw(values: Floats) -> Floats:
        return np.repeat(weights.total(values), votes.labels)

    def and_rest(total: Floats, chosen: Floats) -> Floats:
        return np.column_stack([_rest(total, chosen), chosen])

    paired, among = (reads > 1).astype(np.float64), reads[votes.item]
    one_sided = votes.count * (among - votes.count) / np.maximum(among - 1, 1)
    margin = and_rest(per_draw(reads * paired), per_label(votes.count * paired[votes.item]))
    return Totals(
        paired=per_draw(paired),
        split=per_label(2 * one_sided / among),
        usage=and_rest(per_draw(np.ones(len(reads))), per_label(votes.count / among)),
        margin=margin,
        diagonal=_rest(margin, per_label(one_sided)[:, None]),
    )


def _rest(total: Floats, part: Floats) -> Floats:
    """The difference, which is exactly 0 where only rounding tells the two apart."""
    rest = total - part
    rest[rest <= 1e-11 * total] = 0
    return rest
