"""Cohen's kappa, the one coefficient that needs to know who gave which label."""

from typing import NamedTuple

import numpy as np

from doubleread.stats import bootstrap
from doubleread.stats.arrays import Floats, Ints, shares
from doubleread.stats.bootstrap import Weights
from doubleread.stats.columns import Reads
from doubleread.stats.estimates import Estimate, from_draws, undefined


class _Totals(NamedTuple):
    split: Floats  # items on which the two differ
    first: Floats  # per label: one reader's uses
    second: Floats  # per label: the other's


def cohen_kappa(reads: Reads, labels: int, draws: int, rng: np.random.Generator) -> Estimate:
    if reads.readers != 2:
        return undefined(f"Cohen's kappa is for exactly two readers, and there are {reads.readers:,}.")
    cells = _cells(reads, labels)
    first, second = np.divmod(cells, labels)
    point = _totals(first, second, bootstrap.observed(len(cells)), labels)
    drawn = _totals(first, second, bootstrap.resampled(cells, draws, rng), labels)
    added = _totals(*bootstrap.smoothing(labels, draws, rng), labels)
    return from_draws(
        _kappa(point)[0],
        _kappa(_Totals(*map(np.add, drawn, added))),
        "Both readers gave one label to every item they share, so chance alone would agree every time.",
    )


def _cells(reads: Reads, labels: int) -> Ints:
    """The cell of the directed table for each item that both read, in an order that ignores rows and names."""
    given = np.full((2, reads.items), -1)
    given[reads.reader, reads.item] = reads.label
    one, other = given[:, (given >= 0).all(axis=0)]
    return min(np.sort(one * labels + other), np.sort(other * labels + one), key=lambda cells: cells.tobytes())


def _totals(first: Ints, second: Ints, weights: Weights, labels: int) -> _Totals:
    item, once = np.arange(len(first)), np.ones(len(first))
    return _Totals(
        weights.total(once * (first != second)),
        weights.per_label(item, first, once, labels),
        weights.per_label(item, second, once, labels),
    )


def _kappa(t: _Totals) -> Floats:
    chance: Floats = (shares(t.first) * shares(t.second)).sum(axis=1)
    items: Floats = t.first.sum(axis=1)
    return 1 - t.split / items / (1 - chance)
