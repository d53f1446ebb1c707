"""The matrix and every coefficient for one question."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Literal, NotRequired, TypedDict

import numpy as np

from doubleread.stats import bootstrap, coefficients
from doubleread.stats.arrays import Floats, shares
from doubleread.stats.coefficients import Totals
from doubleread.stats.cohen import cohen_kappa
from doubleread.stats.columns import Reads, encode
from doubleread.stats.estimates import Estimate, from_draws, undefined
from doubleread.stats.votes import Votes, by_pattern

Coefficient = Literal[
    "percent_agreement",
    "cohen_kappa",
    "fleiss_kappa",
    "krippendorff_alpha",
    "gwet_ac1",
    "krippendorff_alpha_ordinal",
    "gwet_ac2",
]
COEFFICIENTS: Mapping[Coefficient, str] = {
    "percent_agreement": "Raw agreement",
    "cohen_kappa": "Cohen's kappa",
    "fleiss_kappa": "Fleiss's kappa",
    "krippendorff_alpha": "Krippendorff's alpha",
    "gwet_ac1": "Gwet's AC1",
    "krippendorff_alpha_ordinal": "Krippendorff's alpha, ordinal",
    "gwet_ac2": "Gwet's AC2, quadratic",
}
SEED = 0


class Agreement(TypedDict):
    items: int
    paired_items: int
    readers: int
    reads: int
    labels: list[str]
    matrix: list[list[float]]
    prevalence: list[float]
    label_agreement: list[Estimate]
    percent_agreement: Estimate
    cohen_kappa: Estimate
    fleiss_kappa: Estimate
    krippendorff_alpha: Estimate
    gwet_ac1: Estimate
    krippendorff_alpha_ordinal: NotRequired[Estimate]
    gwet_ac2: NotRequired[Estimate]


def agreement(
    items: Sequence[Hashable],
    readers: Sequence[Hashable],
    labels: Sequence[str],
    *,
    categories: Sequence[str] | None = None,
    ordered: bool = False,
    draws: int = 2000,
) -> Agreement:
    """Agreement among reads, given as three parallel columns. The result is ready for JSON.

    `categories` lists the guideline's labels in its order, unused ones too; the default is the labels seen, sorted
    as text. `ordered` says that they form a scale. `draws` is the size of the bootstrap.

    Raises ValueError if a reader read an item twice, a label is not a category, or there are over 1,000 labels.
    """
    if draws < 1:
        raise ValueError("The bootstrap needs at least one draw.")
    reads = encode(items, readers, labels, categories)
    result = _unmeasured(reads, ordered)
    if result["reads"]:
        with np.errstate(divide="ignore", invalid="ignore"):
            _measure(result, reads, ordered, draws)
    return result


def _unmeasured(reads: Reads, ordered: bool) -> Agreement:
    """The result as it stands until some item has two reads."""
    reason = "No item has two reads." if reads.items else "There are no reads."
    size = len(reads.labels)
    result: Agreement = {
        "items": reads.items,
        "paired_items": int(np.count_nonzero(np.bincount(reads.item) > 1)),
        "readers": reads.readers,
        "reads": len(reads.item),
        "labels": reads.labels,
        "matrix": [[0] * size for _ in range(size)],
        "prevalence": [0.0] * size,
        "label_agreement": [undefined(reason) for _ in range(size)],
        "percent_agreement": undefined(reason),
        "cohen_kappa": undefined(reason),
        "fleiss_kappa": undefined(reason),
        "krippendorff_alpha": undefined(reason),
        "gwet_ac1": undefined(reason),
    }
    if ordered:
        result["krippendorff_alpha_ordinal"] = undefined(reason)
        result["gwet_ac2"] = undefined(reason)
    return result


def _measure(result: Agreement, reads: Reads, ordered: bool, draws: int) -> None:
    size = len(reads.labels)
    # Smoothing needs a second label to disagree with, or raw agreement on one label would look certain.
    votes, patterns = by_pattern(reads.item, reads.label, max(size, 2))
    matrix = votes.matrix()
    ranks = coefficients.mid_ranks(matrix.sum(axis=0))
    point = coefficients.totals(votes, bootstrap.observed(reads.items), ranks)
    result["prevalence"] = shares(point.usage)[0, :size].tolist()
    if not result["paired_items"]:
        return

    rng = np.random.default_rng(SEED)
    drawn = coefficients.totals(votes, bootstrap.resampled(patterns, draws, rng), ranks)
    result["matrix"] = _as_lists(matrix[:size, :size])
    result["label_agreement"] = _label_agreement(point, drawn, rng)[:size]
    # A random state of its own keeps items read once from moving even its interval.
    result["cohen_kappa"] = cohen_kappa(reads, votes.labels, draws, np.random.default_rng(SEED))

    def estimate(formula: Callable[[Totals], Floats], *smoothed: Totals) -> Estimate:
        reason = "Every paired read has the same label, so chance alone would agree every time."
        return from_draws(formula(point)[0], np.array([formula(totals) for totals in smoothed]), reason)

    no_choice = undefined("There is only one label to choose from.")
    even = _smooth(drawn, ranks, rng, near=False)
    result["percent_agreement"] = estimate(coefficients.percent_agreement, even)
    result["fleiss_kappa"] = estimate(coefficients.fleiss_kappa, even)
    result["krippendorff_alpha"] = estimate(partial(coefficients.krippendorff_alpha, matrix=matrix), even)
    result["gwet_ac1"] = estimate(coefficients.gwet_ac1, even) if size > 1 else no_choice
    if ordered:
        # A small sample cannot show whether readers ever make distant errors. Near smoothing alone misses when
        # they do, and even smoothing when they don't, so these intervals span both.
        near = _smooth(drawn, ranks, rng, near=True)
        # One stray read among r moves an item 2 / r as far as it moves an imaginary item of two reads.
        far = near.towards(even, 2 * result["paired_items"] / matrix.sum())
        ordinal_alpha = partial(coefficients.krippendorff_alpha_ordinal, matrix=matrix)
        result["krippendorff_alpha_ordinal"] = estimate(ordinal_alpha, near, far)
        result["gwet_ac2"] = estimate(coefficients.gwet_ac2, near, far) if size > 1 else no_choice


def _smooth(drawn: Totals, ranks: Floats, rng: np.random.Generator, *, near: bool) -> Totals:
    draws, labels = drawn.margin.shape
    first, second, weights = bootstrap.smoothing(labels, draws, rng, near=near)
    votes = Votes.of(np.tile(np.arange(len(first)), 2), np.concatenate([first, second]), labels)
    return drawn.plus(coefficients.totals(votes, weights, ranks))


def _label_agreement(point: Totals, drawn: Totals, rng: np.random.Generator) -> list[Estimate]:
    # Each label is smoothed as a question of its own, with three patterns: both reads have it, one, or neither.
    # Its part of the shared pseudo-count would vanish among many labels, and a rare label's interval with it.
    both, one = rng.standard_gamma(bootstrap.PSEUDO_COUNT / 3, (2, *drawn.margin.shape))
    values = coefficients.label_agreement(point.diagonal, point.margin)[0]
    draws = coefficients.label_agreement(drawn.diagonal + 2 * both, drawn.margin + 2 * both + one)
    reason = "No item with two reads was given this label."
    return [from_draws(value, column, reason) for value, column in zip(values, draws.T, strict=True)]


def _as_lists(matrix: Floats) -> list[list[float]]:
    """Whole numbers become ints, also where a sum of thirds missed one by rounding."""
    nearest = np.rint(matrix)
    whole = np.isclose(matrix, nearest, rtol=1e-10, atol=0)
    rows: list[list[float]] = np.where(whole, nearest.astype(np.int64).astype(object), matrix).tolist()
    return rows
