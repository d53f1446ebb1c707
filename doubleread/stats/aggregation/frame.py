"""Runs a model on three columns of reads, and names the rows and columns of what it finds."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from doubleread.stats.aggregation.result import Aggregation
from doubleread.stats.arrays import Floats, Ints
from doubleread.stats.columns import Reads, encode

Integers = NDArray[np.integer[Any]]
Ids = Sequence[Hashable] | Integers
Labels = Sequence[str] | Integers
# A model's tables are labels by items, so that the work on one label runs along memory.
Model = Callable[[Reads], Floats]
Value = TypeVar("Value")


def run(model: Model, items: Ids, readers: Ids, labels: Labels, categories: Sequence[str] | None) -> Aggregation:
    ids = _listed(items)
    reads = encode(ids, _listed(readers), _named(labels, categories), categories)
    row = np.empty(reads.items, np.int64)
    row[reads.item] = np.arange(len(ids))
    probabilities = model(reads) if reads.items else np.empty((len(reads.labels), 0))
    return Aggregation([ids[index] for index in row.tolist()], reads.labels, probabilities.T, tally(reads).T)


def tally(reads: Reads) -> Ints:
    """The votes, labels by items."""
    shape = len(reads.labels), reads.items
    return np.bincount(reads.label * reads.items + reads.item, minlength=shape[0] * shape[1]).reshape(shape)


def _listed(column: Sequence[Value] | Integers) -> list[Value]:
    return column.tolist() if isinstance(column, np.ndarray) else list(column)


def _named(labels: Labels, categories: Sequence[str] | None) -> list[str]:
    if not (isinstance(labels, np.ndarray) and np.issubdtype(labels.dtype, np.integer)):
        return _listed(labels)
    if categories is None:
        raise ValueError("Labels that are integers need the categories that they index.")
    if len(outside := labels[(labels < 0) | (labels >= len(categories))]):
        raise ValueError(f"The label {outside[0]} is not an index of the {len(categories)} categories.")
    return list(np.array(categories, dtype=object)[labels])
