"""A job's result, laid out for a page."""

from math import ceil
from typing import Any

from apps.guidelines.models import GuidelineVersion
from apps.guidelines.questions import Choice
from apps.reads.models import Cause
from doubleread import stats

MAX_MATRIX_LABELS = 12
SHADES = 4


def agreement_panel(figures: dict[str, Any], version: GuidelineVersion) -> dict[str, Any]:
    abstentions = figures["abstentions"]
    return {
        "number": version.number,
        "imported": figures.get("round"),
        "questions": [
            _question(question, figures["questions"][question.key]) | {"abstentions": abstentions.get(question.key)}
            for question in version.questions
            if isinstance(question, Choice)
        ],
    }


def version_panel(figures: dict[str, Any], version: GuidelineVersion) -> dict[str, Any]:
    causes = figures["causes"]
    return {
        **agreement_panel(figures, version),
        "rechecks": figures["rechecks"],
        "seconds": figures["seconds"],
        "paces": [(kind, figures["seconds"][kind]) for kind in ("read", "ruling")],
        "causes": [(cause.label, causes.get(cause, 0)) for cause in Cause] if causes else [],
        "rulings": sum(causes.values()),
    }


def _question(question: Choice, result: stats.Agreement) -> dict[str, Any]:
    matrix, count = result["matrix"], len(result["labels"])
    # Past a dozen labels a matrix cannot be read, so the page keeps those that are confused most.
    confused = sorted(range(count), key=lambda row: matrix[row][row] - sum(matrix[row]))
    shown = sorted(confused[:MAX_MATRIX_LABELS])
    # The pooled matrix holds each pair in both orders; the page folds it, so that a cell counts items.
    items = {(a, b): matrix[a][b] / (2 if a == b else 1) for a in shown for b in shown if a <= b}
    largest = {same: max(n for (a, b), n in items.items() if (a == b) == same) or 1 for same in (True, False)}

    def cell(a: int, b: int) -> dict[str, Any] | None:
        if a > b:
            return None
        return {"count": items[a, b], "same": a == b, "shade": ceil(SHADES * items[a, b] / largest[a == b])}

    estimates: dict[str, Any] = dict(result)
    return {
        "prompt": question.prompt or question.key,
        "paired_items": result["paired_items"],
        "left_out": count - len(shown),
        "rows": [
            {
                "name": question.labels[a].name,
                "cells": [cell(a, b) for b in shown],
                "agreement": result["label_agreement"][a],
                "prevalence": result["prevalence"][a],
            }
            for a in shown
        ],
        "coefficients": [
            {"name": name, **estimates[key]} for key, name in stats.COEFFICIENTS.items() if key in estimates
        ],
        "reading": stats.reading(result, question.names),
    }
