"""Array types, and the array steps that several statistics share."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def sum_by(index: Ints, values: Floats, size: int) -> Floats:
    """The sum of the values at each index from 0 to size - 1."""
    return np.bincount(index, values, size).astype(np.float64, copy=False)


def shares(rows: Floats) -> Floats:
    """Each row, scaled to sum to 1."""
    scaled: Floats = rows / rows.sum(axis=-1, keepdims=True)
    return scaled
