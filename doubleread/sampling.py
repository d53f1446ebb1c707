"""Random draws that anyone can repeat from the seed."""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray


def lots(seed: str, item_id: str) -> bytes:
    """An item's two lots, eight bytes each: the lowest first lots are drawn, and the second lots order them.

    A hash rather than a generator, so that neither the order of a file's rows nor a library's version matters.
    """
    return sha256(f"{seed}:{item_id}".encode()).digest()[:16]


def allocate(
    size: int, populations: Sequence[int], weights: Sequence[int], least: Sequence[int] | int = 1
) -> list[int]:
    """Split `size` over the strata in proportion to whole `weights`.

    Each stratum gets at least one item, since an unsampled one leaves every weighted estimate undefined,
    and what a small stratum cannot supply goes to the others.
    """
    limits, scale = np.array(populations), np.array(weights, dtype=float)
    if not np.broadcast_to(least, limits.shape).sum() <= size <= limits.sum():
        raise ValueError("size must be between the least that the strata need and the population")
    low, high = 0.0, float(limits.max())
    for _ in range(100):  # the scale at which the bounded shares add up to `size`
        middle = (low + high) / 2
        low, high = (middle, high) if np.clip(middle * scale, least, limits).sum() <= size else (low, middle)
    shares = np.clip(low * scale, least, limits).round(6)
    sizes = np.floor(shares).astype(int)
    sizes[np.argsort(sizes - shares, kind="stable")[: size - sizes.sum()]] += 1  # largest remainders first
    return [int(count) for count in sizes]


def draw(all_lots: NDArray[np.uint64], strata: NDArray[np.int64], sizes: Sequence[int]) -> NDArray[np.int64]:
    """The indices of a simple random sample from each stratum, all in one random order."""
    ranked = np.lexsort((all_lots[:, 1], all_lots[:, 0], strata))
    starts = np.searchsorted(strata[ranked], np.arange(len(sizes)))
    chosen = np.concatenate([ranked[start : start + size] for start, size in zip(starts, sizes, strict=True)])
    return chosen[np.argsort(all_lots[chosen, 1])]


def spread(count: int, total: int) -> NDArray[np.bool_]:
    """`count` of `total` places, evenly apart. In a random order they are a random sample, in every prefix too."""
    return np.diff(np.arange(total + 1) * count // total) > 0


def in_batches(values: NDArray[np.int64], window: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each place's turn and batch, from 0, when equal values are brought together within each window of places.

    A batch stands where its first item does, so batches come in a random order.
    """
    keys = np.arange(len(values)) // window * (values.max() + 1) + values
    _, firsts, key_of = np.unique(keys, return_index=True, return_inverse=True)
    batches = firsts[key_of]
    return np.argsort(np.argsort(batches, kind="stable")), batches
