"""How the items were sampled: in which groups, from which strata, and with what weights."""

from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from doubleread.stats.arrays import Flags, Floats, Ints, sum_by
from doubleread.stats.columns import Column, Numbers, Reads, is_codes, number, shown


class Counts(TypedDict):
    items: int
    paired_items: int
    readers: int
    reads: int
    groups: NotRequired[int]
    population: NotRequired[float]


@dataclass(frozen=True)
class Design:
    """An entry per item. Groups and strata are numbered from 0; an item that stands alone is a group of one."""

    group: Ints | None = None
    weight: Floats | None = None
    stratum: Ints | None = None

    @property
    def simple(self) -> bool:
        return self.group is None and self.weight is None and self.stratum is None

    def only(self, items: Flags | Ints) -> "Design":
        return Design(
            None if self.group is None else number(self.group[items])[0],
            None if self.weight is None else self.weight[items],
            None if self.stratum is None else number(self.stratum[items])[0],
        )

    def per_group(self, values: Floats) -> Floats:
        """The weighted sum of the items' values in each group."""
        weighted = values if self.weight is None else values * self.weight
        return weighted if self.group is None else sum_by(self.group, weighted, 0)


def effective_count(sizes: Floats, copies: Floats | None = None) -> float:
    """How many parts of equal size would tell as much as these (Kish)."""
    sizes = np.sort(sizes) if copies is None else sizes  # so that the groups' order cannot move the last digit
    every = sizes if copies is None else sizes * copies
    return float(every.sum() ** 2 / (every @ sizes)) if sizes.any() else 0.0


def design_of(
    items: Column, reads: Reads, groups: Column | None, weights: Numbers | None, strata: Column | None
) -> Design:
    """Takes columns with an entry per read."""

    def per_item(name: str, values: NDArray[Any]) -> NDArray[Any]:
        if len(values) != len(reads.item):
            raise ValueError(f"The columns differ in length: {len(reads.item)} reads and {len(values)} for the {name}.")
        found = np.empty(reads.items, values.dtype)
        found[reads.item] = values
        if (differs := found[reads.item] != values).any():
            raise ValueError(f"Item {shown(items, int(differs.argmax()))} has more than one {name}.")
        return found

    group = weight = stratum = None
    if groups is not None:
        alone = groups == -1 if is_codes(groups) else np.array([value is None for value in groups], bool)
        group = per_item("group", np.where(alone, -1, number(groups)[0]))
        group = number(np.where(group < 0, -1 - np.arange(reads.items), group))[0]
    if weights is not None:
        given = np.asarray(weights, np.float64)
        if not (np.isfinite(given) & (given > 0)).all():
            raise ValueError("Every weight must be a finite number above zero.")
        weight = per_item("weight", given)
        stratum = number(weight.view(np.int64))[0]
    if strata is not None:
        stratum = per_item("stratum", number(strata)[0])
    return Design(group, weight, stratum)


def counts(reads: Reads, design: Design) -> tuple[Counts, Flags]:
    """The counts with which every result starts, and which items have two or more reads."""
    paired = np.bincount(reads.item) > 1
    result: Counts = {
        "items": reads.items,
        "paired_items": int(np.count_nonzero(paired)),
        "readers": reads.readers,
        "reads": len(reads.item),
    }
    if design.group is not None:
        result["groups"] = number(design.group[paired])[1]
    if design.weight is not None:
        result["population"] = float(np.sort(design.weight).sum())
    return result, paired


def why_unmeasured(reads: Reads) -> str:
    return "No item has two reads." if reads.items else "There are no reads."
