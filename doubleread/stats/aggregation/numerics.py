"""Array steps that the models share."""

import numpy as np

from doubleread.stats.arrays import Floats, Ints, sum_by
from doubleread.stats.columns import Reads

GRID = 2.0**26


def snapped(values: Floats) -> Floats:
    """The values on a grid so coarse that their sums are exact, and so the same in any order.

    Iteration can magnify a rounding error, which would let the order of the rows break a tie.
    """
    return np.rint(values * GRID) / GRID


def others(group: Ints, values: Floats) -> Floats:
    """For each entry, the sum of the other values in its group."""
    return sum_by(group, values, 0)[group] - values


def softmax(scores: Floats) -> Floats:
    """Turns each column of log scores into probabilities, in place, as the table may be large."""
    scores -= scores.max(axis=0)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    return scores


def usage(reads: Reads) -> Floats:
    """Each label's share of the reads, with one read added so that none is impossible."""
    counts = np.bincount(reads.label, minlength=len(reads.labels)) + 1.0
    return counts / (len(reads.label) + len(counts))


def weighted_vote(reads: Reads, weight: Floats, start: Floats) -> Floats:
    """Labels by items: the label's `start` plus the weights of the reads that gave it."""
    labels = len(reads.labels)
    scores = sum_by(reads.label * reads.items + reads.item, snapped(weight), labels * reads.items).reshape(labels, -1)
    scores += start[:, None]
    return scores
