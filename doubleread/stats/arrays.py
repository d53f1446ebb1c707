"""Array types, and the array steps that several statistics share."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]


def sum_by(index: Ints, values: Floats, size: int) -> Floats:
    """The sum of the values at each index from 0 to size - 1."""
    return np.bincount(index, values, size).astype(np.float64, copy=False)


def shares(rows: Floats) -> Floats:
    """Each row, scaled to sum to 1."""
    scaled: Floats = rows / row_sums(rows)[..., None]
    return scaled


def row_sums(rows: Floats) -> Floats:
    """As a product, which is several times quicker than `sum` where the rows are short."""
    return rows @ np.ones(rows.shape[-1])


def distances(levels: int) -> Floats:
    """How many steps apart every two levels of a scale are."""
    level = np.arange(float(levels))
    return np.abs(level[:, None] - level)


def scrambled(values: Ints) -> Ints:
    """A 64-bit code for each value that looks random, so that a sum of codes tells one bag of values from another."""
    codes = values.view(np.uint64) + np.uint64(1)
    for factor in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
        codes *= np.uint64(factor)
        codes ^= codes >> np.uint64(31)
    return codes.view(np.int64)


def key_by(index: Ints, codes: Ints, size: int) -> Ints:
    """A key for each index that is equal where the codes at it are, in any order."""
    keys = np.zeros(size, np.int64)
    np.add.at(keys, index, codes)
    return keys
