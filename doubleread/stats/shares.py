from math import sqrt

from doubleread.stats.estimates import Estimate, undefined

Z = 1.959964


def share(count: float, total: float) -> Estimate:
    """`count` of `total`, with Wilson's 95% interval, which holds near 0 and 1 where the usual one does not."""
    if not total:
        return undefined("There is nothing to count yet.")
    value, shrink = count / total, 1 + Z**2 / total
    middle = (value + Z**2 / (2 * total)) / shrink
    half = Z * sqrt(value * (1 - value) / total + Z**2 / (4 * total**2)) / shrink
    return {"value": value, "low": max(0.0, min(value, middle - half)), "high": min(1.0, max(value, middle + half))}
