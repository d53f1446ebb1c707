"""Imaginary two-read items to add to each draw. Without them, an interval collapses at perfect agreement."""

from typing import NamedTuple

import numpy as np

from doubleread.stats.arrays import Floats, Ints, distances, shares
from doubleread.stats.bootstrap import Weights

PSEUDO_COUNT = 1.5
# After this many breaks of the stick, 0.05% of 1.5 is left on average. The last piece takes it.
PIECES = 16
MOST_PATTERNS = 100


class Imaginary(NamedTuple):
    first: Ints  # each item's labels
    second: Ints
    weights: Weights


def even(labels: int) -> Floats:
    """Pseudo-counts by first and second label, the same for every two-read pattern."""
    return PSEUDO_COUNT * shares((1 + np.eye(labels)).ravel()).reshape(labels, labels)


def on_scale(matrix: Floats, *, anywhere: float = 0.4, widest: bool = False) -> Floats:
    """Pseudo-counts for figures that weigh a conflict by its distance, where a few distant ones decide the result.

    A small sample may hold none by luck, so some are imagined `anywhere`, and more where distant ones were seen.
    `widest` adds conflicts at the least and the greatest distance seen, for a figure that is skewed further.
    The constants were chosen for coverage in simulation.
    """
    if len(matrix) == 2:
        return even(2)
    distance = distances(len(matrix))
    conflicts = matrix[distance > 0].sum()
    distant = matrix[distance > 1].sum() / (conflicts or 1)
    parts = [(distance == 0, PSEUDO_COUNT / 2), (distance > 0, anywhere + 1.75 * distant)]
    if widest:
        # Where conflicts are rare, a fixed count would outweigh the real ones.
        count = min(0.6, 0.3 + conflicts / matrix.sum())
        parts += [(distance == 1, count), (distance == distance[matrix > 0].max(), count)]
    counts: Floats = np.sum([count * cells / cells.sum() for cells, count in parts], axis=0)
    return counts


def pairs(counts: Floats, weight: float, draws: int, rng: np.random.Generator, *, directed: bool = False) -> Imaginary:
    """Items for a table of pseudo-counts. Unless `directed`, the two orders of a conflict are one pattern."""
    if not directed:
        counts = np.triu(counts) + np.tril(counts, -1).T
    first, second = np.nonzero(counts)
    count = counts[first, second]
    if len(count) <= MOST_PATTERNS:
        unit, random = np.arange(len(count)), rng.standard_gamma(count, (draws, len(count)))
        return Imaginary(first, second, Weights(unit, np.full(len(unit), weight), len(unit), random))
    pieces = _broken_stick(count.sum(), draws, rng).ravel()
    pattern = rng.permutation(np.repeat(np.arange(len(count)), rng.multinomial(len(pieces), shares(count))))
    weights = Weights(np.repeat(np.arange(draws), PIECES), weight * pieces, draws)
    return Imaginary(first[pattern], second[pattern], weights)


def one_label(weight: float, draws: int, rng: np.random.Generator) -> Floats:
    """Three columns of weights, for a label as a question of its own: both reads have it, one does, or neither.

    Its part of a shared pseudo-count would vanish among many labels, and a rare label's interval with it.
    """
    return weight * rng.standard_gamma(PSEUDO_COUNT / 3, (3, draws, 1))


def _broken_stick(count: float, draws: int, rng: np.random.Generator) -> Floats:
    """One Gamma total in pieces (a Dirichlet process).

    On random patterns, they are distributed as a Gamma weight for every pattern, which would cost labels ** 2 a draw.
    """
    kept = np.cumprod(rng.random((draws, PIECES - 1)) ** (1 / count), axis=1)
    return -np.diff(kept, prepend=1, append=0) * rng.standard_gamma(count, (draws, 1))
