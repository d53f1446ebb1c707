"""What an aggregation returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doubleread.stats.arrays import Floats, Ints

# Probabilities closer than this differ by rounding only.
TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Aggregation:
    """`probabilities` and `votes` have a row for each of `items` and a column for each of `labels`."""

    items: list[Hashable]
    labels: list[str]
    probabilities: Floats
    votes: Ints

    @cached_property
    def confidence(self) -> Floats:
        """Each item's highest probability."""
        highest: Floats = self.probabilities.max(axis=1, initial=0)
        return highest

    @cached_property
    def best(self) -> list[str | None]:
        """Each item's most probable label, or None where several share the highest probability."""
        if not self.items:
            return []
        leading = self.probabilities >= self.confidence[:, None] - TIE
        choices = np.array([*self.labels, None], dtype=object)
        return list(choices[np.where(leading.sum(axis=1) == 1, leading.argmax(axis=1), -1)])
