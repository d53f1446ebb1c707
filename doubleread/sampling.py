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


def allocate(size: int, populations: Sequence[int], *, equal: bool) -> list[int]:
    """Split `size` over the strata, in proportion or equally.

    Each stratum gets at least one item, since an unsampled one leaves every weighted estimate undefined,
    and what a small stratum cannot supply goes to the others.
    """
    if not len(populations) <= size <= sum(populations):
        raise ValueError("size must be between the number of strata and the population")
    limits = np.array(populations)
    weights = np.ones(len(limits)) if equal else limits.astype(float)
    low, high = 0.0, float(limits.max())
    for _ in range(100):  # the scale at which the bounded shares add up to `size`
        middle = (low + high) / 2
        low, high = (middle, high) if np.clip(middle * weights, 1, limits).sum() <= size else (low, middle)
    shares = np.clip(low * weights, 1, limits).round(6)
    sizes = np.floor(shares).astype(int)
    sizes[np.argsort(sizes - shares, kind="stable")[: size - sizes.sum()]] += 1  # largest remainders first
    return [int(count) for count in sizes]


def draw(all_lots: bytes, strata: NDArray[np.int64], sizes: Sequence[int]) -> NDArray[np.int64]:
    """The indices of a simple random sample from each stratum, all in one random order."""
    pairs = np.frombuffer(all_lots, dtype=">u8").reshape(-1, 2)
    ranked = np.lexsort((pairs[:, 0], strata))
    starts = np.searchsorted(strata[ranked], np.arange(len(sizes)))
    chosen = np.concatenate([ranked[start : start + size] for start, size in zip(starts, sizes, strict=True)])
    return chosen[np.argsort(pairs[chosen, 1])]
