"""Each item reduced to its count of reads per label, which is all that most coefficients need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doubleread.stats.arrays import Floats, Ints, key_by, scrambled, sum_by


@dataclass(frozen=True)
class Votes:
    """A sparse table of items by labels: `count` reads gave `item` the `label`. Entries are sorted by item."""

    item: Ints
    label: Ints
    count: Floats
    labels: int

    @classmethod
    def of(cls, item: Ints, label: Ints, labels: int) -> "Votes":
        cells, count = np.unique(item * labels + label, return_counts=True)
        return cls(cells // labels, cells % labels, count.astype(np.float64), labels)

    @classmethod
    def of_pairs(cls, first: Ints, second: Ints, labels: int) -> "Votes":
        """Items of two reads each."""
        return cls.of(np.tile(np.arange(len(first)), 2), np.concatenate([first, second]), labels)

    def per_item(self, values: Floats) -> Floats:
        return sum_by(self.item, values, 0)

    @cached_property
    def reads(self) -> Floats:
        """The number of reads of each item."""
        return self.per_item(self.count)

    @cached_property
    def pair_weight(self) -> Floats:
        """What each ordered pair of an item's r reads adds to the matrix: 1 / (r - 1), so that every read adds 1."""
        return np.where(self.reads > 1, 1 / np.maximum(self.reads - 1, 1), 0)

    @cached_property
    def split(self) -> Floats:
        """The share of each item's pairs of reads that differ."""
        return (self.reads**2 - self.per_item(self.count**2)) * self.pair_weight / self.reads

    @cached_property
    def _first(self) -> Ints:
        """Each item's first entry."""
        return np.flatnonzero(np.diff(self.item, prepend=-1))

    def spread(self, scores: Floats) -> Floats:
        """For each item, the squared differences between its labels' scores, summed over ordered pairs of reads."""
        score = scores[self.label]
        # Measured from the item's first label, a unanimous item has a spread of exactly 0.
        score -= score[self._first][self.item]
        mean = self.per_item(self.count * score) / self.reads
        return 2 * self.reads * self.per_item(self.count * (score - mean[self.item]) ** 2)

    @cached_property
    def matches(self) -> Floats:
        """What each entry adds to the diagonal of the matrix."""
        return self.count * (self.count - 1) * self.pair_weight[self.item]

    def matrix(self, item_weight: Floats) -> Floats:
        """The symmetric matrix of pairs of reads, pooled over readers."""
        upper = np.zeros(self.labels**2)
        weight = self.count * (self.pair_weight * item_weight)[self.item]
        # Pairing each entry with the one a step further on never holds all pairs in memory at once.
        last = (np.cumsum(np.bincount(self.item)) - 1)[self.item]
        first, step = np.arange(len(self.item)), 1
        while len(first := first[first + step <= last[first]]):
            second = first + step
            np.add.at(upper, self.label[first] * self.labels + self.label[second], weight[first] * self.count[second])
            step += 1
        square = upper.reshape(self.labels, self.labels)
        return square + square.T + np.diag(sum_by(self.label, self.matches * item_weight[self.item], self.labels))


def patterns(item: Ints, label: Ints, items: int, labels: int) -> Ints:
    """A key for each item that is equal where the counts per label are, without building the dense table."""
    return key_by(item, scrambled(np.arange(labels))[label], items)


def as_lists(matrix: Floats) -> list[list[float]]:
    """Whole numbers become ints, also where a sum of thirds missed one by rounding."""
    nearest = np.rint(matrix)
    whole = (abs(matrix - nearest) <= 1e-10 * nearest) & (nearest < 2**53)
    rows: list[list[float]] = np.where(whole, nearest.astype(np.int64).astype(object), matrix).tolist()
    return rows
