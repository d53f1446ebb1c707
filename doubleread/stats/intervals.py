"""From a bootstrap's draws to intervals, allowing for how few independent parts the sample has."""

from dataclasses import dataclass

import numpy as np

from doubleread.stats.arrays import Flags, Floats
from doubleread.stats.design import Design, effective_count
from doubleread.stats.estimates import Estimate, from_draws, undefined
from doubleread.stats.shares import Z

FEWEST_GROUPS = 5
FEWEST_EFFECTIVE = 3

Limits = tuple[float, float]
SHARE: Limits = (0.0, 1.0)
COEFFICIENT: Limits = (-1.0, 1.0)


@dataclass(frozen=True)
class Intervals:
    stretch: float = 1.0
    too_few_groups: bool = False

    @classmethod
    def of(cls, design: Design, counted: Flags, *, always_stretch: bool = False) -> "Intervals":
        """For figures that rest on the `counted` items. Smoothing alone is enough for labels in a simple sample."""
        if design.simple and not always_stretch:
            return cls()
        sizes = design.per_group(counted.astype(np.float64))
        groups, effective = np.count_nonzero(sizes), effective_count(sizes)
        if groups < np.count_nonzero(counted) and (groups < FEWEST_GROUPS or effective < FEWEST_EFFECTIVE):
            return cls(too_few_groups=True)
        return cls(student_t(max(effective, FEWEST_EFFECTIVE) - 1) / Z)

    def estimate(self, value: float, draws: Floats, reason: str, limits: Limits = COEFFICIENT) -> Estimate:
        found = from_draws(value, draws, reason)
        if found["value"] is None or (self.stretch == 1 and not self.too_few_groups):
            return found
        value, low, high = found["value"], found["low"], found["high"]
        if self.too_few_groups:  # another group could be like anything
            widest: Estimate = {"value": value, "low": min(value, limits[0]), "high": limits[1]}
            return widest if np.isfinite(limits[1]) else undefined("There are too few groups for an interval.")
        return {
            "value": value,
            "low": min(low, max(limits[0], value - self.stretch * (value - low))),
            "high": max(high, min(limits[1], value + self.stretch * (high - value))),
        }

    def per_label(self, values: Floats, draws: Floats, reason: str, limits: Limits = COEFFICIENT) -> list[Estimate]:
        """Takes draws with a column per label."""
        return [self.estimate(value, column, reason, limits) for value, column in zip(values, draws.T, strict=True)]


def student_t(freedom: float) -> float:
    """The 97.5th percentile of Student's t, by its series in 1 / freedom: within 1% from 2 degrees of freedom."""
    terms = (
        Z,
        (Z**3 + Z) / 4,
        (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
        (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        (79 * Z**9 + 776 * Z**7 + 1482 * Z**5 - 1920 * Z**3 - 945 * Z) / 92160,
    )
    return sum(term / freedom**power for power, term in enumerate(terms))
