"""Weights on items: the observed ones, the bootstrap's random ones, and the smoothing's.

Every coefficient is a function of weighted sums over items, so one formula serves the estimate and its draws.
"""

from dataclasses import dataclass

import numpy as np

from doubleread.stats.arrays import Floats, Ints, sum_by

PSEUDO_COUNT = 1.5
MAX_UNITS = 2000
# After this many breaks of the stick, 0.05% of the pseudo-count is left on average. The last piece takes it.
PIECES = 16


@dataclass(frozen=True)
class Weights:
    """Sums values over items, with one row of results per draw.

    Item i adds `share[i]` of its value to `unit[i]`. `draws` has a row of weights on the units for each draw;
    without it, each unit is a draw of its own.
    """

    unit: Ints
    share: Floats
    units: int
    draws: Floats | None = None

    def total(self, values: Floats) -> Floats:
        """Takes a value per item."""
        return self._weigh(sum_by(self.unit, self.share * values, self.units))

    def per_label(self, item: Ints, label: Ints, values: Floats, labels: int) -> Floats:
        """Takes a sparse table of items by labels, and gives a column per label."""
        sums = sum_by(self.unit[item] * labels + label, self.share[item] * values, self.units * labels)
        return self._weigh(sums.reshape(self.units, labels))

    def _weigh(self, sums: Floats) -> Floats:
        return sums if self.draws is None else self.draws @ sums


def observed(items: int) -> Weights:
    """One row, in which every item counts once."""
    return Weights(np.zeros(items, np.int64), np.ones(items), units=1)


def resampled(patterns: Ints, draws: int, rng: np.random.Generator) -> Weights:
    """Random weights for items, given a key to each one's pattern."""
    _, unit, count = np.unique(patterns, return_inverse=True, return_counts=True)
    if len(count) <= MAX_UNITS:
        # Each item weighs Gamma(1), so identical items together weigh Gamma(their count).
        return Weights(unit, 1 / count[unit], len(count), rng.standard_gamma(count, (draws, len(count))))
    # Random blocks of independent items are independent too. Weighing those bounds the cost.
    block = rng.permutation(len(patterns)) % MAX_UNITS
    return Weights(block, np.ones(len(block)), MAX_UNITS, rng.standard_exponential((draws, MAX_UNITS)))


def smoothing(labels: int, draws: int, rng: np.random.Generator, *, near: bool = False) -> tuple[Ints, Ints, Weights]:
    """Imaginary two-read items to add to each draw: their first labels, their second labels and their weights.

    They are spread evenly over all two-read patterns or, with `near`, over equal and adjacent labels only.
    A Gamma weight for every two-read pattern would cost labels ** 2 a draw. The same distribution comes from
    one Gamma total, broken like a stick into pieces that fall on random patterns (a Dirichlet process).
    """
    kept = np.cumprod(rng.beta(PSEUDO_COUNT, 1, (draws, PIECES - 1)), axis=1)
    pieces = -np.diff(kept, prepend=1, append=0) * rng.standard_gamma(PSEUDO_COUNT, (draws, 1))

    low, high = np.triu_indices(labels)
    if near:
        close = high - low <= 1
        low, high = low[close], high[close]
    pattern = rng.integers(len(low), size=pieces.size)
    low, high = low[pattern], high[pattern]
    swap = rng.random(pieces.size) < 0.5
    weights = Weights(np.repeat(np.arange(draws), PIECES), pieces.ravel(), draws)
    return np.where(swap, high, low), np.where(swap, low, high), weights
