"""The median, for skewed quantities such as seconds per decision."""

import numpy as np
from numpy.typing import ArrayLike

from doubleread.stats.estimates import TAIL, Estimate, undefined


def median(values: ArrayLike) -> Estimate:
    """The median, between the two order statistics that cover it at least 95% of the time for any distribution."""
    ranked = np.sort(np.asarray(values, dtype=np.float64))
    if not np.isfinite(ranked).all():
        raise ValueError("A median needs finite values.")
    rank = _lower_rank(len(ranked))
    if rank == 0:
        return undefined("A 95% interval for a median needs at least 6 values.")
    return {"value": float(np.median(ranked)), "low": float(ranked[rank - 1]), "high": float(ranked[-rank])}


def _lower_rank(n: int) -> int:
    """The largest k for which fewer than k of n values fall below the true median at most 2.5% of the time."""
    k = np.arange(1, n // 2 + 1)
    # In logarithms, because 2 ** -n underflows past a thousand values.
    log_ways = np.concatenate([[0.0], np.cumsum(np.log((n - k + 1) / k))])
    at_most = np.cumsum(np.exp(log_ways - n * np.log(2)))
    return int(np.count_nonzero(at_most <= TAIL))
