"""One question's analysis, as charts."""

from typing import Any

from apps.guidelines.questions import Choice, Marks, Multi, Question
from apps.guidelines.questions.labels import CANNOT_ASSESS
from apps.metrics.drawing import MOST_LABELS, Chart, intervals, matrix
from apps.reads.models import Cause
from doubleread import stats
from doubleread.stats.prose import RELIABLE, TENTATIVE

VIEWS = {"as_sampled": "As sampled", "with_abstentions": "With abstentions", "weighted": "Weighted to the population"}
FIGURES = {
    **{str(key): name for key, name in stats.COEFFICIENTS.items()},
    "exact_agreement": "The same set of labels",
    "icc": stats.NUMBER_FIGURES["icc"],
    **stats.MARK_FIGURES,
}


def _row(name: str, n: float, estimate: Any, **more: Any) -> dict[str, Any]:
    return {"name": name, "n": round(n), "estimate": estimate, **more}


def coefficients(result: Any, about: str, only: Any = FIGURES) -> Chart:
    rows = [
        _row(name, result["paired_items"], result[key])
        for key, name in FIGURES.items()
        if key in result and key in only
    ]
    if "matched_f1" in result:
        return intervals("How far the marks match", about, rows)
    return intervals("How far agreement exceeds chance", about, rows, marks=[TENTATIVE, RELIABLE])


def mark_matrix(question: Marks, result: Any, about: str) -> Chart:
    return matrix(
        "Where marks differ",
        f"{about}; a cell counts marks",
        [*question.names.values(), "Not marked"],
        result["matrix"],
    )


def charts(question: Question, figures: dict[str, Any], view: str, where: str) -> dict[str, Chart]:
    result, about = figures[view], f"“{question.prompt or question.key}”; {where}"
    viewed = f"{about}; {result['paired_items']:,} items; {VIEWS[view].lower()}"
    counted = figures["as_sampled"] if view == "weighted" else result
    found = {"coefficients": coefficients(result, viewed)}
    if isinstance(question, Choice):
        names = [question.names.get(key, CANNOT_ASSESS.capitalize()) for key in result["labels"]]
        each = zip(names, counted["matrix"], result["label_agreement"], result["prevalence_intervals"], strict=True)
        rows = [_row(name, sum(cells), estimate, prevalence=share) for name, cells, estimate, share in each]
        several = sum(map(sum, counted["matrix"])) > 2 * counted["paired_items"] + 0.5
        unit = "; an item of r reads counts r/2, spread over its pairs" * several
        found["matrix"] = matrix("Where readers differ", viewed + unit, names, result["matrix"])
        found["labels"] = intervals("Agreement on each label", viewed, _used_first(rows))
    if isinstance(question, Marks):
        each = zip(
            question.names.values(),
            counted["matrix"],
            result["label_agreement"],
            result["prevalence_intervals"],
            strict=False,
        )
        rows = [_row(name, sum(cells), estimate, prevalence=share) for name, cells, estimate, share in each]
        found["matrix"] = mark_matrix(question, result, viewed)
        found["labels"] = intervals("Matched F1 for each label", viewed, _used_first(rows))
    if isinstance(question, Multi):
        rows = list(map(_ticked, question.names.values(), result["per_label"], counted["per_label"]))
        found["labels"] = intervals("Agreement on each label, when it is chosen", viewed, _used_first(rows))
    if "slices" in figures:
        rows = [_compared(f"{one['by']}: {one['name']}", one) for one in figures["slices"]]
        found["slices"] = intervals("Raw agreement by slice", about, rows)
        rows = [_compared(one["name"], one) for one in figures["readers"]]
        found["readers"] = intervals("Each reader's agreement with the others", about, rows)
    if room := figures.get("headroom"):
        rows = [_row(cause.label, room["ruled"][cause], room["causes"][cause]) for cause in Cause]
        top = max(0.05, round(room["disagreement"]["high"] + 0.005, 2))
        found["causes"] = intervals("The disagreement that each cause accounts for", about, rows, top=top)
    return found


def _used_first(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    placed = [row | {"place": place} for place, row in enumerate(rows)]
    return sorted(placed, key=lambda row: len(rows) > MOST_LABELS and not row["n"])


def _ticked(name: str, figures: dict[str, Any], counted: dict[str, Any]) -> dict[str, Any]:
    (neither, one), (_, both) = figures["matrix"]
    cells = {"neither": neither / 2, "one": one, "both": both / 2}
    return _row(name, sum(counted["matrix"][1]), figures["positive_agreement"], **figures, **cells)


def _compared(name: str, part: dict[str, Any]) -> dict[str, Any]:
    return _row(name, part["items"], part["agreement"], marked=part["stands_out"], part=part)


def plain_reading(question: Question, result: Any) -> list[str]:
    if isinstance(question, Choice):
        return stats.reading(result, question.names)
    if isinstance(question, Marks):
        return stats.mark_reading(result)
    return stats.multi_reading(result, question.names) if isinstance(question, Multi) else stats.number_reading(result)
