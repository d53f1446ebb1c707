"""A job's result, laid out for a page."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from apps.guidelines.models import GuidelineVersion
from apps.guidelines.questions import Choice, Marks
from apps.metrics import drawing
from apps.metrics.analysis_charts import coefficients, mark_matrix
from apps.reads.models import Cause
from doubleread import stats

HEADLINE = {  # by whether the labels are ordered
    False: ("percent_agreement", "fleiss_kappa", "krippendorff_alpha", "gwet_ac1"),
    True: ("percent_agreement", "fleiss_kappa", "krippendorff_alpha_ordinal", "gwet_ac2"),
}


def named(figures: dict[str, Any]) -> str:
    """Versions that differ only editorially count as one."""
    first, *others = figures.get("includes", [figures["version"]])
    return f"{first}–{others[-1]}" if others else str(first)


def agreement_panel(figures: dict[str, Any], version: GuidelineVersion) -> dict[str, Any]:
    abstentions, scope = (
        figures["abstentions"],
        {name: figures[name] for name in ("version", "round") if name in figures},
    )
    return {
        "number": named(figures),
        "imported": figures.get("round"),
        "questions": [
            (
                _question(question, figures["questions"][question.key])
                if isinstance(question, Choice)
                else _marks(question, figures["marks"][question.key])
            )
            | {"abstentions": abstentions.get(question.key), "kept": urlencode(scope | {"question": question.key})}
            for question in version.questions
            if isinstance(question, Choice) or (isinstance(question, Marks) and question.compared)
        ],
    }


def version_panel(figures: dict[str, Any], version: GuidelineVersion) -> dict[str, Any]:
    causes = figures["causes"]
    return {
        **agreement_panel(figures, version),
        "pairs_left_out": figures["pairs_left_out"],
        "rechecks": figures["rechecks"],
        "seconds": figures["seconds"],
        "paces": [(kind, figures["seconds"][kind]) for kind in ("read", "ruling")],
        "causes": [(cause.label, causes.get(cause, 0)) for cause in Cause] if causes else [],
        "rulings": sum(causes.values()),
    }


def _question(question: Choice, result: stats.Agreement) -> dict[str, Any]:
    prompt, paired = question.prompt or question.key, result["paired_items"]
    matrix = drawing.matrix("", prompt, list(question.names.values()), result["matrix"])
    for row in matrix.layout["rows"]:
        row |= {"agreement": result["label_agreement"][row["place"]], "prevalence": result["prevalence"][row["place"]]}
    return {
        "key": question.key,
        "prompt": prompt,
        "paired_items": paired,
        "groups": result.get("groups"),
        "matrix": matrix,
        "coefficients": coefficients(result, prompt, HEADLINE[question.type == "ordinal"]),
        "reading": stats.reading(result, question.names),
    }


def _marks(question: Marks, result: dict[str, Any]) -> dict[str, Any]:
    prompt = question.prompt or question.key
    return {
        "key": question.key,
        "prompt": prompt,
        "marks": True,
        "paired_items": result["paired_items"],
        "groups": result.get("groups"),
        "matrix": mark_matrix(question, result, prompt),
        "coefficients": coefficients(result, prompt),
        "reading": stats.mark_reading(result),
    }


def comparison(summary: dict[str, Any], versions: Iterable[GuidelineVersion]) -> list[dict[str, Any]]:
    """For each question, a table of fresh pairs with a column for each meaning, and one of the reworked pairs."""
    last = {version.meaning: version for version in versions}
    asked = [q for one in summary["versions"] for q in last[one["version"]].questions if isinstance(q, Choice)]
    tables = []
    for key, prompt in {question.key: question.prompt or question.key for question in asked}.items():
        names = {
            one["version"]: q.names
            for one in summary["versions"]
            for q in last[one["version"]].questions
            if q.key == key and isinstance(q, Choice)
        }
        every = [one for one in summary["versions"] if key in one["questions"]]
        fresh = [one for one in every if one["conflicts"]["items"] or one["pairs_left_out"] or one is every[-1]]
        again = [
            one | one["reworked"]
            for one in every
            if one["reworked"]["items"] or one["reworked"]["exposed_reads_left_out"]
        ]
        change = next((one["against_previous"].get(key) for one in reversed(fresh) if one["conflicts"]["items"]), None)
        tables.append({"prompt": prompt, "fresh": _side_by_side(key, names, fresh, change), "change": change})
        tables[-1]["reworked"] = _side_by_side(key, names, again, None) if again else None
    return tables


def _side_by_side(key: str, names: dict[int, dict[str, str]], columns: list[Any], change: Any) -> dict[str, Any]:
    results = [column["questions"][key] for column in columns]
    rows = [
        {
            "name": stats.COEFFICIENTS[figure],
            "cells": [one[figure] for one in results],
            "change": change and change[figure],
        }
        for figure in ("percent_agreement", "krippendorff_alpha")
    ]
    newest = {label: name for column in columns for label, name in names[column["version"]].items()}
    for label, name in newest.items():
        places = [(one, one["labels"].index(label) if label in one["labels"] else None) for one in results]
        cells = [
            None if at is None else one["label_agreement"][at] | {"share": one["prevalence"][at]} for one, at in places
        ]
        for column, cell in zip(columns, cells, strict=True):
            if cell and names[column["version"]][label] != name:
                cell["called"] = names[column["version"]][label]
        rows.append({"name": name, "label": True, "cells": cells, "change": change and change["labels"].get(label)})
    heads = [
        column | {"name": named(column), "paired": one["paired_items"]}
        for column, one in zip(columns, results, strict=True)
    ]
    return {"heads": heads, "rows": rows}
