"""The coefficients that pool readers. Each takes totals with a row per draw, and gives a value per draw.

A coefficient is 1 - observed disagreement / disagreement expected by chance. Where chance expects none,
that is not a finite number, and the coefficient is undefined.
"""

from typing import NamedTuple

import numpy as np

from doubleread.stats.arrays import Floats, shares
from doubleread.stats.bootstrap import Weights
from doubleread.stats.votes import Votes


class Totals(NamedTuple):
    """Weighted sums over items. Kappa and AC1 count each item once; alpha counts each paired read once."""

    paired: Floats  # items with two or more reads
    split: Floats  # each item's share of pairs that differ
    gap: Floats  # each item's mean squared distance, on a scale from 0 to 1
    rank_gap: Floats  # the matrix times the squared distance between observed mid-ranks
    usage: Floats  # per label: its share of each item's reads, single reads too
    margin: Floats  # per label: the matrix's row sum
    diagonal: Floats  # per label: the matrix's diagonal

    def plus(self, other: "Totals") -> "Totals":
        return Totals(*map(np.add, self, other))

    def towards(self, other: "Totals", share: float) -> "Totals":
        return Totals(*(mine + share * (theirs - mine) for mine, theirs in zip(self, other, strict=True)))


def totals(votes: Votes, weights: Weights, ranks: Floats) -> Totals:
    def per_label(values: Floats) -> Floats:
        return weights.per_label(votes.item, votes.label, values, votes.labels)

    reads = votes.reads
    paired = (reads > 1).astype(np.float64)
    per_pair = votes.pair_weight / reads
    return Totals(
        paired=weights.total(paired),
        split=weights.total((reads**2 - votes.per_item(votes.count**2)) * per_pair),
        gap=weights.total(votes.spread(np.arange(float(votes.labels))) * per_pair / (votes.labels - 1) ** 2),
        rank_gap=weights.total(votes.spread(ranks) * votes.pair_weight),
        usage=per_label(votes.count / reads[votes.item]),
        margin=per_label(votes.count * paired[votes.item]),
        diagonal=per_label(votes.matches),
    )


def percent_agreement(t: Totals) -> Floats:
    return 1 - t.split / t.paired


def fleiss_kappa(t: Totals) -> Floats:
    return 1 - t.split / t.paired / _diversity(t.usage)


def gwet_ac1(t: Totals) -> Floats:
    return _gwet(t, t.split, np.eye(t.usage.shape[1]))


def gwet_ac2(t: Totals) -> Floats:
    level = np.linspace(0, 1, t.usage.shape[1])
    return _gwet(t, t.gap, 1 - np.subtract.outer(level, level) ** 2)


def krippendorff_alpha(t: Totals, matrix: Floats) -> Floats:
    return _alpha(t, (t.margin - t.diagonal).sum(axis=1), _diversity(t.margin), matrix)


def krippendorff_alpha_ordinal(t: Totals, matrix: Floats) -> Floats:
    """Krippendorff's ordinal distance between two labels is the difference between their mid-ranks."""
    ranks = mid_ranks(t.margin)
    expected = 2 * (shares(t.margin) * (ranks - 0.5) ** 2).sum(axis=1)
    # A draw moves the ranks too. Taking that effect from the observed matrix, as a factor, is right to first
    # order and spares a matrix per draw. For the estimate itself the factor is 1.
    before = _squared_distance(matrix, mid_ranks(matrix.sum(axis=0, keepdims=True)))
    factor = _squared_distance(matrix, ranks) / before if before[0] > 0 else 1
    return _alpha(t, t.rank_gap * factor, expected, matrix)


def label_agreement(diagonal: Floats, margin: Floats) -> Floats:
    """Specific agreement: given one read with the label, the chance that another read of the item has it too."""
    return diagonal / margin


def mid_ranks(margin: Floats) -> Floats:
    """The middle of each label's stretch among all paired reads in order, from 0 to 1."""
    share = shares(margin)
    return np.cumsum(share, axis=-1) - share / 2


def _diversity(per_label: Floats) -> Floats:
    """The chance that two independent reads differ."""
    same: Floats = (shares(per_label) ** 2).sum(axis=1)
    return 1 - same


def _gwet(t: Totals, disagreement: Floats, credit: Floats) -> Floats:
    labels = len(credit)
    chance = float(credit.sum()) / (labels * (labels - 1)) * _diversity(t.usage)
    return 1 - disagreement / t.paired / (1 - chance)


def _alpha(t: Totals, disagreement: Floats, expected: Floats, matrix: Floats) -> Floats:
    drawn: Floats = t.margin.sum(axis=1)
    # Chance pairs are taken without replacement from the real reads, however much a draw weighs.
    return 1 - disagreement / drawn / expected * (1 - 1 / float(matrix.sum()))


def _squared_distance(matrix: Floats, scores: Floats) -> Floats:
    """The sum over cells of the cell times its squared difference in scores, for each row of scores."""
    differing = matrix - np.diag(np.diag(matrix))
    total: Floats = (scores @ (np.diag(differing.sum(axis=0)) - differing) * scores).sum(axis=1)
    return 2 * total
