"""What the numbers say, in plain sentences."""

from collections.abc import Mapping
from math import sqrt

import numpy as np

from doubleread.stats.arrays import Floats, distances
from doubleread.stats.estimates import Defined, Estimate
from doubleread.stats.intervals import FEWEST_GROUPS
from doubleread.stats.multi import MultiAgreement
from doubleread.stats.numbers import NumberAgreement
from doubleread.stats.shares import Z
from doubleread.stats.summary import Agreement

# Krippendorff's thresholds for tentative conclusions and for reliance.
TENTATIVE, RELIABLE = 0.667, 0.800
# Fewer conflicts say nothing of where disagreement lies.
FEWEST_CONFLICTS = 5
LABELS_NAMED = 5


def reading(result: Agreement, names: Mapping[str, str] | None = None) -> list[str]:
    """A few findings worked out from a result. `names` maps label keys to the names to show."""
    shown = [(names or {}).get(label, label) for label in result["labels"]]
    ordinal = result.get("krippendorff_alpha_ordinal")
    alpha = _reliability("Ordinal alpha", ordinal) if ordinal else _reliability("Alpha", result["krippendorff_alpha"])
    groups = result.get("groups", result["paired_items"])
    if groups < min(FEWEST_GROUPS, result["paired_items"]):
        alpha = f"With only {groups} group{'s' * (groups > 1)} of items, the intervals span all that is possible."
    return [finding for finding in (_boundary(result, shown), _dominant_label(result, shown), alpha) if finding]


def multi_reading(result: MultiAgreement, names: Mapping[str, str] | None = None) -> list[str]:
    """Likewise for `multi_agreement`. Each label is judged by the interval of its own alpha."""
    exact = result["exact_agreement"]
    if exact["value"] is None:
        return []
    findings = [
        f"Two reads of an item choose exactly the same labels {exact['value']:.0%} of the time "
        f"({exact['low']:.0%} to {exact['high']:.0%})."
    ]
    judged = [
        (alpha, (names or {}).get(figures["label"], figures["label"]))
        for figures in result["per_label"]
        if (alpha := figures["krippendorff_alpha"])["value"] is not None
    ]
    judged.sort(key=lambda entry: entry[0]["value"])
    for lead, held in [
        (f"Too low even for tentative conclusions, with alpha's whole interval below {TENTATIVE}", _too_low),
        (f"Not settled, as alpha's interval spans {TENTATIVE}", _unsettled),
        (f"Tentative, as alpha's interval clears {TENTATIVE} but not {RELIABLE:.3f}", _tentative),
        (f"Reliable, as alpha's interval clears {RELIABLE:.3f}", _reliable),
    ]:
        if found := [f"{name} ({alpha['value']:z.2f})" for alpha, name in judged if held(alpha)]:
            more = f" and {len(found) - LABELS_NAMED:,} more" if len(found) > LABELS_NAMED else ""
            findings.append(f"{lead}: {', '.join(found[:LABELS_NAMED])}{more}.")
    if constant := len(result["per_label"]) - len(judged):
        noun = "label was" if constant == 1 else "labels were"
        findings.append(f"{constant:,} {noun} chosen in no paired read or in all, and cannot be judged.")
    return findings


def number_reading(result: NumberAgreement) -> list[str]:
    """Likewise for `number_agreement`."""
    findings = []
    if (gap := result["mean_absolute_difference"])["value"] is not None:
        value, low, high = (significant(figure) for figure in (gap["value"], gap["low"], gap["high"]))
        findings.append(f"Two reads of an item differ by {value} on average ({low} to {high}).")
    if (icc := result["icc"])["value"] is not None:
        findings.append(
            f"Differences between items make up {max(icc['value'], 0):.1%} of the variance (the ICC); "
            "the rest is disagreement between readers."
        )
    alpha = _reliability("Interval alpha", result["krippendorff_alpha_interval"], "values")
    return [*findings, alpha] if alpha else findings


def _boundary(result: Agreement, names: list[str]) -> str | None:
    """Whether the disagreement sits in one pair of labels. With two labels in use, that is no news."""
    matrix = np.array(result["matrix"], dtype=np.float64)
    if np.count_nonzero(matrix.sum(axis=0)) < 3:
        return None
    conflicts = np.triu(matrix, 1)
    second, most = np.sort(conflicts, axis=None)[-2:]
    total = conflicts.sum()
    # A result that an earlier version stored lacks this count.
    evidence = result.get("effective_conflicts", total)
    if evidence < FEWEST_CONFLICTS:
        return None
    one, other = divmod(int(conflicts.argmax()), len(names))
    pair, part = f"{names[one]} against {names[other]}", most / total
    # A cell counts items only where nothing is weighted and no item has more than two reads.
    counted = "population" not in result and round(matrix.sum()) == 2 * result["paired_items"]
    lead = (
        f"{most:,.0f} of {total:,.0f} conflicts are {pair}" if counted else f"{part:.0%} of the disagreement is {pair}"
    )

    # A two-sided sign test of the leader against the runner-up allows for its having been picked as the largest.
    leads = _exceeds(most / (most + second), 0.5, evidence * (most + second) / total)
    chance = np.triu(np.outer(matrix.sum(axis=0), matrix.sum(axis=0)), 1)
    if leads and not _exceeds(part, chance[one, other] / chance.sum(), evidence):
        return f"{lead}, but those labels are common enough for chance alone to give that. No boundary stands out."
    if leads:
        return f"{lead}." if part > 0.5 else f"{lead}, more than any other pair; the rest is spread out."
    if not _exceeds(1 - part, 1 / 3, evidence):
        return f"{lead}, but there are too few conflicts to say that this pair leads."
    pairs = np.count_nonzero(conflicts)
    spread = f"The disagreement is spread over {pairs:,} pairs of labels, and none leads: the largest has {part:.0%}."
    return spread + (_neighbours(conflicts) if "gwet_ac2" in result else "")


def _exceeds(share: float, expected: float, count: float) -> bool:
    """Whether a share of `count` is above what is expected by more than luck (score test, corrected for continuity)."""
    return bool(share - expected - 0.5 / count > Z * sqrt(expected * (1 - expected) / count))


def _neighbours(conflicts: Floats) -> str:
    return f" {conflicts[distances(len(conflicts)) == 1].sum() / conflicts.sum():.0%} is between neighbouring levels."


def _dominant_label(result: Agreement, names: list[str]) -> str | None:
    raw, kappa, ac1 = result["percent_agreement"]["value"], result["fleiss_kappa"]["value"], result["gwet_ac1"]["value"]
    if raw is None or kappa is None or ac1 is None:
        return None
    share, name = max(zip(result["prevalence"], names, strict=True))
    if share < 0.75 or raw < 0.8 or kappa >= TENTATIVE or ac1 - kappa < 0.2:
        return None
    return (
        f"{name} has a prevalence of {share:.1%}, so readers would often agree by chance. "
        f"That is why Fleiss's kappa is {kappa:z.2f} while raw agreement is {raw:.2f} and AC1 is {ac1:.2f}. "
        "Kappa and alpha turn on the few items with other labels: check the agreement on those labels."
    )


def _reliable(alpha: Defined) -> bool:
    return alpha["low"] >= RELIABLE


def _tentative(alpha: Defined) -> bool:
    return TENTATIVE <= alpha["low"] < RELIABLE


def _unsettled(alpha: Defined) -> bool:
    return alpha["low"] < TENTATIVE <= alpha["high"]


def _too_low(alpha: Defined) -> bool:
    return alpha["high"] < TENTATIVE


def _reliability(name: str, alpha: Estimate, what: str = "labels") -> str | None:
    if alpha["value"] is None:
        return None
    if _reliable(alpha):
        verdict = f"Its interval clears {RELIABLE:.3f}, so the {what} are reliable."
    elif _tentative(alpha):
        verdict = f"Its interval clears {TENTATIVE} but not {RELIABLE:.3f}, so conclusions are tentative."
    elif alpha["value"] >= TENTATIVE:
        verdict = f"Its interval reaches below {TENTATIVE}, so conclusions are tentative at best."
    elif _unsettled(alpha):
        verdict = f"That is below {TENTATIVE}, though its interval reaches above, so do not rely on the {what} yet."
    else:
        verdict = f"Its whole interval is below {TENTATIVE}, too low even for tentative conclusions."
    return f"{name} is {alpha['value']:z.3f} ({alpha['low']:z.3f} to {alpha['high']:z.3f}). {verdict}"


def significant(value: float) -> str:
    """A size in the reads' own unit, to three digits or more."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
