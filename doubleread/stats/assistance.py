"""What a model's help does and is worth. docs/assistance.md gives the methods."""

from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from doubleread.stats.estimates import Estimate, difference, undefined
from doubleread.stats.shares import Z, share, weighted_share

FEWEST_IN_AN_ARM, FEWEST_LABELS = 10, 10
ROOM = 4  # a threshold is chosen at this fraction of the limit, so that its check has a fair chance


def _around(value: float, error: float) -> Estimate:
    return {"value": value, "low": value - Z * error, "high": value + Z * error}


def arm_difference(outcomes: ArrayLike, shown: ArrayLike, items: ArrayLike) -> Estimate:
    """The mean outcome where the suggestion was shown, less that where it was hidden. Items are the units."""
    outcome, arm = np.asarray(outcomes, float), np.asarray(shown, bool)
    if min(arm.sum(), (~arm).sum()) < FEWEST_IN_AN_ARM:
        return undefined(f"It takes {FEWEST_IN_AN_ARM} reads with a suggestion, and as many without.")
    sides = outcome[arm], outcome[~arm]
    parts = np.where(arm, (outcome - sides[0].mean()) / len(sides[0]), -(outcome - sides[1].mean()) / len(sides[1]))
    units = np.bincount(np.unique(items, return_inverse=True)[1], parts)
    found: Any = _around(
        float(sides[0].mean() - sides[1].mean()), sqrt((units**2).sum() * len(units) / max(1, len(units) - 1))
    )
    if np.isin(outcome, (0, 1)).all() and min(min(side.sum(), len(side) - side.sum()) for side in sides) < 5:
        # An arm that nearly always matches would seem to have no variance.
        wider: Any = difference(*(share(float(side.sum()), len(side)) for side in sides))
        found |= {"low": max(-1, min(found["low"], wider["low"])), "high": min(1, max(found["high"], wider["high"]))}
    return found  # type: ignore[no-any-return]


def posterior(prior: float, accuracy: float, labels: int) -> float:
    """That a reader's label is right, if the model gave it this chance and the reader's errors are spread evenly."""
    return prior * accuracy / (prior * accuracy + (1 - prior) * (1 - accuracy) / (labels - 1))


def ppi(outcomes: ArrayLike, predicted: ArrayLike, others: ArrayLike) -> tuple[float, float, float]:
    """PPI++: the estimate, its variance and the weight on the predictions. `others` are those of unlabelled items."""
    y, f, g = (np.asarray(one, float) for one in (outcomes, predicted, others))
    spread = np.concatenate([f, g]).var(ddof=1)
    weight = np.clip(np.cov(y, f)[0, 1] / ((1 + len(y) / len(g)) * spread), 0, 1) if len(g) > 1 and spread else 0
    if not weight:
        return float(y.mean()), float(y.var(ddof=1) / len(y)), 0
    variance = (y - weight * f).var(ddof=1) / len(y) + weight**2 * g.var(ddof=1) / len(g)
    return float(y.mean() + weight * (g.mean() - f.mean())), float(variance), float(weight)


def prevalence(strata: list[tuple[ArrayLike, ArrayLike, ArrayLike]]) -> dict[str, Estimate]:
    """Each stratum is the arguments of `ppi`, and counts by its size."""
    labelled, sizes = (np.array([np.size(one[0]) + whole * np.size(one[2]) for one in strata]) for whole in (0, 1))
    if not len(strata) or not labelled.all():
        return dict.fromkeys(("labels_alone", "with_predictions"), undefined("A stratum has no label yet."))
    outcomes = np.concatenate([np.asarray(one[0], bool) for one in strata])
    found: dict[str, Any] = {"labels_alone": weighted_share(outcomes, np.repeat(sizes / labelled, labelled))}
    if (labelled < np.minimum(FEWEST_LABELS, sizes)).any() or min(outcomes.sum(), (~outcomes).sum()) < 5:
        reason = f"It takes {FEWEST_LABELS} labels in each stratum, and five items on each side."
        return found | {"with_predictions": undefined(reason)}
    each = [
        ppi(*one)[:2] if size > count else (np.asarray(one[0]).mean(), 0)
        for one, size, count in zip(strata, sizes, labelled, strict=True)
    ]
    (values, variances), weights = np.array(each).T, sizes / sizes.sum()
    # A predictor that happens to make no error in the sample must not pass for a perfect one.
    floor = float((weights**2 * (sizes > labelled) / labelled**2).sum())
    around: Any = _around(float(weights @ values), sqrt(max(float(weights**2 @ variances), 2 * floor)))
    found["with_predictions"] = {name: min(1, max(0, value)) for name, value in around.items()}
    return found


def lowest_threshold(scores: ArrayLike, needed: ArrayLike, weights: ArrayLike, limit: float) -> float | None:
    """The one that clears most, while missing few enough of the items that `needed` an expert. NaN never clears."""
    score, need, weight = np.asarray(scores, float), np.asarray(needed, bool), np.asarray(weights, float)
    levels, at = np.unique(-score[~np.isnan(score)], return_inverse=True)
    missed = np.cumsum(np.bincount(at, (weight * need)[~np.isnan(score)], len(levels)))
    safe = levels[missed <= weight[need].sum() * limit / ROOM]
    return float(-safe[-1]) if len(safe) and need.any() else None
