"""What the numbers say, in plain sentences."""

from collections.abc import Mapping

import numpy as np

from doubleread.stats.summary import Agreement

# Krippendorff's thresholds for tentative conclusions and for reliance.
TENTATIVE, RELIABLE = 0.667, 0.800
# Among fewer conflicts, one pair of labels leads by luck too often to send anyone to the guideline.
FEWEST_CONFLICTS = 5


def reading(result: Agreement, names: Mapping[str, str] | None = None) -> list[str]:
    """A few findings worked out from a result. `names` maps label keys to the names to show."""
    shown = [(names or {}).get(label, label) for label in result["labels"]]
    findings = [_boundary(result, shown), _dominant_label(result, shown), _reliability(result)]
    return [finding for finding in findings if finding]


def _boundary(result: Agreement, names: list[str]) -> str | None:
    """The pair of labels that holds most of the disagreement. With two labels in use, that is no news."""
    matrix = np.array(result["matrix"], dtype=np.float64)
    if np.count_nonzero(matrix.sum(axis=0)) < 3:
        return None
    conflicts = np.triu(matrix, 1)
    most, total = conflicts.max(), conflicts.sum()
    if total < FEWEST_CONFLICTS or most <= total / 2:
        return None
    one, other = divmod(int(conflicts.argmax()), len(names))
    pair = f"{names[one]} against {names[other]}"
    # A cell counts items only where no item has more than two reads.
    if round(matrix.sum()) == 2 * result["paired_items"]:
        return f"{most:,.0f} of {total:,.0f} conflicts are {pair}."
    return f"{most / total:.0%} of the disagreement is {pair}."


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


def _reliability(result: Agreement) -> str | None:
    alpha = result.get("krippendorff_alpha_ordinal", result["krippendorff_alpha"])
    if alpha["value"] is None:
        return None
    if alpha["low"] >= RELIABLE:
        verdict = f"Its interval clears {RELIABLE:.3f}, so the labels are reliable."
    elif alpha["low"] >= TENTATIVE:
        verdict = f"Its interval clears {TENTATIVE} but not {RELIABLE:.3f}, so conclusions are tentative."
    elif alpha["value"] >= TENTATIVE:
        verdict = f"Its interval reaches below {TENTATIVE}, so conclusions are tentative at best."
    elif alpha["high"] >= TENTATIVE:
        verdict = f"That is below {TENTATIVE}, though its interval reaches above, so do not rely on the labels yet."
    else:
        verdict = f"Its whole interval is below {TENTATIVE}, too low even for tentative conclusions."
    name = "Ordinal alpha" if "krippendorff_alpha_ordinal" in result else "Alpha"
    return f"{name} is {alpha['value']:z.3f} ({alpha['low']:z.3f} to {alpha['high']:z.3f}). {verdict}"
