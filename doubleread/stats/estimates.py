"""A figure with its 95% interval, or the reason why there is none."""

from math import hypot, isfinite
from typing import TypedDict

import numpy as np

from doubleread.stats.arrays import Floats

TAIL = 0.025


class Defined(TypedDict):
    value: float
    low: float
    high: float


class Undefined(TypedDict):
    value: None
    reason: str


Estimate = Defined | Undefined


def undefined(reason: str) -> Undefined:
    return {"value": None, "reason": reason}


def from_draws(value: float, draws: Floats, reason: str) -> Estimate:
    """The value with the percentile interval of its draws. Where its formula divided by zero, the reason.

    Given several rows of draws, the interval spans all of theirs.
    """
    if not np.isfinite(value):
        return undefined(reason)
    # Sorting is quicker than `np.quantile`, whose overhead adds up over hundreds of labels.
    ranked = np.sort(draws)
    rank = round(TAIL * (ranked.shape[-1] - 1))
    low, high = float(ranked[..., rank].min()), float(ranked[..., -1 - rank].max())
    if not isfinite(high - low):
        return undefined(reason)
    # Smoothing keeps every draw short of perfect agreement, which the value itself can reach.
    return {"value": float(value), "low": min(low, float(value)), "high": max(high, float(value))}


def difference(one: Estimate, other: Estimate) -> Estimate:
    """`one` less `other`, for independent samples. The interval is built from theirs (MOVER), so it may be lopsided."""
    if one["value"] is None or other["value"] is None:
        return undefined("One of the two is undefined.")
    value = one["value"] - other["value"]
    below = hypot(one["value"] - one["low"], other["high"] - other["value"])
    above = hypot(one["high"] - one["value"], other["value"] - other["low"])
    return {"value": value, "low": value - below, "high": value + above}
