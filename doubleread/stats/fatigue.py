"""Whether reading changes as a session wears on. docs/sessions.md gives the method."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from doubleread.stats.estimates import Estimate, undefined
from doubleread.stats.intervals import student_t

FEWEST_SESSIONS = 10
FEWEST_READS = 200


def _centred(values: ArrayLike, batches: NDArray[np.int64]) -> NDArray[np.float64]:
    floats = np.asarray(values, dtype=float)
    return np.asarray(floats - (np.bincount(batches, floats) / np.bincount(batches))[batches], dtype=float)


def slope(outcomes: ArrayLike, elapsed: ArrayLike, places: ArrayLike, batches: ArrayLike) -> float:
    """The change in the outcome for each unit of elapsed time, within batches.

    A slow item advances the clock, so the time itself would show a trend where there is none. An item's random place
    in its batch stands in for it.
    """
    cells = np.unique(np.asarray(batches), return_inverse=True)[1]
    y, t, q = (_centred(values, cells) for values in (outcomes, elapsed, places))
    return float(q @ y / (q @ t)) if q @ t > 0 else float("nan")


def trend(
    outcomes: ArrayLike, elapsed: ArrayLike, places: ArrayLike, batches: ArrayLike, sessions: ArrayLike
) -> Estimate:
    """That slope with its 95% interval, whose standard error is clustered by session."""
    cells, clusters = (np.unique(np.asarray(values), return_inverse=True)[1] for values in (batches, sessions))
    useful = np.bincount(cells)[cells] > 1 if len(cells) else np.zeros(0, bool)
    reads, count = int(useful.sum()), len(set(clusters[useful].tolist()))
    if count < FEWEST_SESSIONS or reads < FEWEST_READS:
        needed = f"it takes {FEWEST_READS} reads in {FEWEST_SESSIONS} sessions, and there are {reads:,} in {count:,}"
        return undefined(f"Too little data: {needed}.")
    value = slope(outcomes, elapsed, places, batches)
    y, t, q = (_centred(values, cells) for values in (outcomes, elapsed, places))
    if np.isnan(value) or not y.any():
        return undefined("Too little data: nothing varies within a batch.")
    scores = np.bincount(clusters, q * (y - value * t))
    half = student_t(count - 1) * float(np.sqrt(scores @ scores * count / (count - 1)) / (q @ t))
    return {"value": value, "low": value - half, "high": value + half}
