"""The coefficients that pool readers. Each takes totals with a row per draw, and gives a value per draw.

A coefficient is 1 - observed disagreement / disagreement expected by chance. Where chance expects none,
that is not a finite number, and the coefficient is undefined.
"""

from typing import NamedTuple

import numpy as np

from doubleread.stats.arrays import Floats, distances, row_sums, shares
from doubleread.stats.bootstrap import Weights
from doubleread.stats.votes import Votes


class Totals(NamedTuple):
    """Weighted sums over items. Kappa and AC1 count each item once; alpha counts each paired read once."""

    paired: Floats  # items with two or more reads
    split: Floats  # each item's share of pairs that differ
    usage: Floats  # per label: its share of each item's reads, single reads too
    margin: Floats  # per label: the matrix's row sum
    diagonal: Floats  # per label: the matrix's diagonal

    def plus(self, other: "Totals") -> "Totals":
        return Totals(*map(np.add, self, other))


def totals(votes: Votes, weights: Weights) -> Totals:
    def per_label(values: Floats) -> Floats:
        return weights.per_label(votes.item, votes.label, values, votes.labels)

    paired = (votes.reads > 1).astype(np.float64)
    return Totals(
        paired=weights.total(paired),
        split=weights.total(votes.split),
        usage=per_label(votes.count / votes.reads[votes.item]),
        margin=per_label(votes.count * paired[votes.item]),
        diagonal=per_label(votes.matches),
    )


def percent_agreement(t: Totals) -> Floats:
    return 1 - t.split / t.paired


def fleiss_kappa(t: Totals) -> Floats:
    return 1 - t.split / t.paired / _diversity(t.usage)


def gwet_ac1(t: Totals) -> Floats:
    return _gwet(t, t.split, np.eye(t.usage.shape[1]))


def gwet_ac2(t: Totals, gap: Floats) -> Floats:
    """`gap` sums each item's mean squared distance between reads, in steps of the scale."""
    steps = t.usage.shape[1] - 1
    return _gwet(t, gap / steps**2, 1 - (distances(steps + 1) / steps) ** 2)


def krippendorff_alpha(t: Totals, reads: float) -> Floats:
    drawn = row_sums(t.margin)
    return alpha(row_sums(t.margin - t.diagonal) / drawn, _diversity(t.margin), reads)


def krippendorff_alpha_interval(t: Totals, gap: Floats, scores: Floats, reads: float) -> Floats:
    """`gap` sums the matrix times the squared differences in scores. A row of scores may be given for each draw."""
    share = shares(t.margin)
    variance = row_sums(share * (scores - row_sums(share * scores)[:, None]) ** 2)
    return alpha(gap / row_sums(t.margin), 2 * variance, reads)


def krippendorff_alpha_ordinal(t: Totals, gap: Floats, matrix: Floats, reads: float) -> Floats:
    """Interval alpha with mid-ranks for scores. `gap` is in the mid-ranks of the observed matrix."""
    ranks = mid_ranks(t.margin)
    # A draw moves the ranks too. Taking that effect from the observed matrix, as a factor, is right to first
    # order and spares a matrix per draw. For the estimate itself the factor is 1.
    before = _squared_distance(matrix, mid_ranks(matrix.sum(axis=0, keepdims=True)))
    factor = _squared_distance(matrix, ranks) / before if before[0] > 0 else np.ones(1)
    # Noise in the ranks lengthens distances on average: once in the sample, and once more in a draw from it.
    factor /= factor.mean() ** 2
    return krippendorff_alpha_interval(t, gap * factor, ranks, reads)


def alpha(observed: Floats, expected: Floats, reads: float) -> Floats:
    # Chance pairs are taken without replacement from the real reads, however much a draw weighs.
    return 1 - observed / expected * (1 - 1 / reads)


def label_agreement(diagonal: Floats, margin: Floats) -> Floats:
    """Specific agreement: given one read with the label, the chance that another read of the item has it too."""
    return diagonal / margin


def mid_ranks(margin: Floats) -> Floats:
    """The middle of each label's stretch among all paired reads in order, from 0 to 1."""
    share = shares(margin)
    return np.cumsum(share, axis=-1) - share / 2


def _diversity(per_label: Floats) -> Floats:
    """The chance that two independent reads differ."""
    return 1 - row_sums(shares(per_label) ** 2)


def _gwet(t: Totals, disagreement: Floats, credit: Floats) -> Floats:
    labels = len(credit)
    chance = float(credit.sum()) / (labels * (labels - 1)) * _diversity(t.usage)
    return 1 - disagreement / t.paired / (1 - chance)


def _squared_distance(matrix: Floats, scores: Floats) -> Floats:
    """The sum over cells of the cell times its squared difference in scores, for each row of scores."""
    differing = matrix - np.diag(np.diag(matrix))
    total: Floats = (scores @ (np.diag(differing.sum(axis=0)) - differing) * scores).sum(axis=1)
    return 2 * total
