"""Telling a difference from noise, when many are looked at."""

from math import erfc, log, sqrt

import numpy as np

from doubleread.stats.arrays import Floats

LEVEL = 0.05


def mcnemar(one: int, other: int) -> float:
    """The exact two-sided p-value for the counts of the two kinds of discordant pair."""
    total, k = one + other, np.arange(1, min(one, other) + 1)
    log_ways = np.concatenate([[0.0], np.cumsum(np.log((total - k + 1) / k))])
    return min(1.0, 2 * float(np.exp(log_ways - total * log(2)).sum()))


def two_shares(one: float, of_one: float, other: float, of_other: float) -> float:
    """The two-sided p-value that two shares are equal: the likelihood ratio, with a correction for continuity."""
    pooled = (one + other) / (of_one + of_other)
    shift = min(0.5, abs(one - pooled * of_one)) * (1 if one < pooled * of_one else -1)
    one, other = one + shift, other - shift
    cells = [(one, pooled * of_one), (other, pooled * of_other)]
    cells += [(of_one - one, (1 - pooled) * of_one), (of_other - other, (1 - pooled) * of_other)]
    ratio = sum(seen * log(seen / expected) for seen, expected in cells if min(seen, expected) > 1e-9)
    return erfc(sqrt(max(ratio, 0)))


def holm(p_values: Floats) -> Floats:
    """Adjusted, so that the chance of any false alarm among them is at most the level, however they are related."""
    order, adjusted = np.argsort(p_values, kind="stable"), np.empty(len(p_values))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)))
    return adjusted
