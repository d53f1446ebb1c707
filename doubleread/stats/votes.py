"""Each item reduced to its count of reads per label, which is all that most coefficients need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doubleread.stats.arrays import Floats, Ints, sum_by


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

    def spread(self, scores: Floats) -> Floats:
        """For each item, the squared differences between its labels' scores, summed over ordered pairs of reads."""
        score = scores[self.label]
        mean = self.per_item(self.count * score) / self.reads
        return 2 * self.reads * self.per_item(self.count * (score - mean[self.item]) ** 2)

    @cached_property
    def matches(self) -> Floats:
        """What each entry adds to the diagonal of the matrix."""
        return self.count * (self.count - 1) * self.pair_weight[self.item]

    def matrix(self) -> Floats:
        """The symmetric matrix of pairs of reads, pooled over readers."""
        upper = np.zeros(self.labels**2)
        weight = self.count * self.pair_weight[self.item]
        # Pairing each entry with the one a step further on never holds all pairs in memory at once.
        last = (np.cumsum(np.bincount(self.item)) - 1)[self.item]
        first, step = np.arange(len(self.item)), 1
        while len(first := first[first + step <= last[first]]):
            second = first + step
            np.add.at(upper, self.label[first] * self.labels + self.label[second], weight[first] * self.count[second])
            step += 1
        square = upper.reshape(self.labels, self.labels)
        return square + square.T + np.diag(sum_by(self.label, self.matches, self.labels))


def by_pattern(item: Ints, label: Ints, labels: int) -> tuple[Votes, Ints]:
    """The votes, and a key for each item that is equal where the counts per label are.

    Items are renumbered in the order of their keys, so that nothing after this depends on the order of the rows.
    """
    # A sum of random 64-bit codes, one per read, tells patterns apart without building the dense table.
    codes = np.random.default_rng(0).integers(-(2**63), 2**63, labels)
    keys = np.zeros(item.max() + 1, np.int64)
    np.add.at(keys, item, codes[label])
    order = np.argsort(keys)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return Votes.of(rank[item], label, labels), keys[order]
