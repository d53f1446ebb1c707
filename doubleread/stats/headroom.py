"""How good a model can be shown to be, given why the readers differ. docs/agreement.md gives the method."""

from collections.abc import Mapping
from math import sqrt
from typing import Literal, TypedDict

import numpy as np

from doubleread.stats.arrays import Floats
from doubleread.stats.estimates import Estimate, from_draws, undefined

CAUSES = ("ambiguity", "guideline", "carelessness", "missing_information")
DRAWS = 20_000
POWER = 2.8016  # the normal deviates for a two-sided 5% level and for 80% power, added
Advice = Literal["fund_modelling", "fix_the_labelling", "change_the_inputs"]


class Headroom(TypedDict):
    disagreement: Estimate
    causes: dict[str, Estimate]  # the disagreement that each accounts for
    reader_error: Estimate  # if all the disagreement is error
    floor: Estimate
    floor_with_inputs: Estimate  # from ambiguity alone
    coin_flips: Estimate  # a perfect model's error against one reader, if the irreducible items are coin flips


def error_floor(disagreement: float | Floats, labels: int) -> Floats:
    """The error rate at which two independent readers would differ so often. NaN beyond what chance would give."""
    most = (labels - 1) / labels
    with np.errstate(invalid="ignore"):
        return np.asarray(most * (1 - np.sqrt(1 - np.asarray(disagreement) / most)), float)


def headroom(items: float, disagreements: float, causes: Mapping[str, float], labels: int) -> Headroom:
    """`causes` counts the disagreements that have been ruled on. Counts may be effective ones."""
    rng, ruled = np.random.default_rng(0), sum(causes.values())

    def drawn(count: float, of: float) -> tuple[float, Floats]:
        return count / of if of else np.nan, rng.beta(count + 0.5, max(0, of - count) + 0.5, DRAWS)

    d, d_draws = drawn(disagreements, items)
    unruled = "No disagreement has been ruled on yet." if items else "No item has two reads."

    def part(*names: str) -> tuple[float, Floats]:
        s, s_draws = drawn(sum(causes.get(name, 0) for name in names), ruled)
        return d * s if disagreements else d, d_draws * s_draws

    def floor(value: float, draws: Floats) -> Estimate:
        reason = unruled if np.isnan(value) else "The readers differ more often than chance would have them."
        return from_draws(
            float(error_floor(value, labels)), error_floor(np.minimum(draws, 1 - 1 / labels - 1e-12), labels), reason
        )

    irreducible = part("ambiguity", "missing_information")
    return {
        "disagreement": from_draws(d, d_draws, unruled),
        "causes": {cause: from_draws(*part(cause), unruled) for cause in CAUSES},
        "reader_error": floor(d, d_draws),
        "floor": floor(*irreducible),
        "floor_with_inputs": floor(*part("ambiguity")),
        "coin_flips": from_draws(*irreducible, unruled),
    }


def withheld(found: Headroom, kappa: Estimate) -> Headroom:
    """The floor assumes readers who know something, so it needs a kappa that is surely above zero."""
    if kappa["value"] is not None and kappa["low"] > 0:
        return found
    none = undefined("Kappa's interval does not lie above zero, so the readers may agree only by chance.")
    return found | {"reader_error": none, "floor": none, "floor_with_inputs": none}


def resolvable_difference(items: float, discordance: float = 0.1, error: float = 0, labels: int = 2) -> float:
    """The smallest gain in accuracy that so many items show with 80% power.

    `discordance` is the share of items on which exactly one of two models is right, and `error` the reference's.
    """
    return POWER * sqrt(discordance / items) / (1 - error * labels / (labels - 1))


def recommend(model_error: float, found: Headroom, resolvable: float) -> tuple[Advice, dict[Advice, float]] | None:
    """Where the most error can be removed, and how much in each place. None while the floor is undefined."""
    noise, floor, least = (found[name]["value"] for name in ("reader_error", "floor", "floor_with_inputs"))
    if noise is None or floor is None or least is None:
        return None
    room: dict[Advice, float] = {
        "change_the_inputs": floor - least,
        "fix_the_labelling": noise - floor,
        "fund_modelling": max(0, model_error - noise),
    }
    # A gain that this set could not show counts only if nothing else is left, and it outweighs the ambiguity.
    shown = room | {"fund_modelling": room["fund_modelling"] * (room["fund_modelling"] >= resolvable)}
    return max(room, key=lambda advice: (shown[advice], floor if advice == "change_the_inputs" else room[advice])), room
