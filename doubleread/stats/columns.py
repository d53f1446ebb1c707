"""Checks three columns of reads and turns them into integers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from doubleread.stats.arrays import Ints

MAX_LABELS = 1000


@dataclass(frozen=True)
class Reads:
    """One entry per read. Items and readers are numbered from 0; `label` indexes `labels`."""

    item: Ints
    reader: Ints
    label: Ints
    items: int
    readers: int
    labels: list[str]


def encode(
    items: Sequence[Hashable], readers: Sequence[Hashable], labels: Sequence[str], categories: Sequence[str] | None
) -> Reads:
    if not len(items) == len(readers) == len(labels):
        raise ValueError(f"The columns differ in length: {len(items)}, {len(readers)} and {len(labels)}.")
    names = sorted(set(labels)) if categories is None else list(categories)
    label = _positions(labels, names)
    item, item_count = _number(items)
    reader, reader_count = _number(readers)

    pair = item * reader_count + reader
    ranked = np.sort(pair)
    repeated = ranked[1:][ranked[1:] == ranked[:-1]]
    if len(repeated):
        row = int(np.argmax(pair == repeated[0]))
        raise ValueError(f"Reader {list(readers)[row]!r} read item {list(items)[row]!r} more than once.")
    return Reads(item, reader, label, item_count, reader_count, names)


def _positions(labels: Sequence[str], names: list[str]) -> Ints:
    if len(names) > MAX_LABELS:
        raise ValueError(f"There are {len(names):,} labels; agreement takes at most {MAX_LABELS:,}.")
    position = {name: index for index, name in enumerate(names)}
    if len(position) < len(names):
        raise ValueError("The categories name a label twice.")
    try:
        return np.fromiter(map(position.__getitem__, labels), np.int64, len(labels))
    except KeyError as error:
        raise ValueError(f"The label {error.args[0]!r} is not among the categories.") from None


def _number(values: Sequence[Hashable]) -> tuple[Ints, int]:
    """A number from 0 for each distinct value, and how many there are."""
    # Hashing is most of the cost of a large table, so each value is looked up once only.
    seen: dict[Hashable, int] = {}
    first_row = np.fromiter(map(seen.setdefault, values, count()), np.int64, len(values))
    numbers = np.cumsum(first_row == np.arange(len(values))) - 1
    return numbers[first_row], len(seen)
