"""The guideline editor's form, as plain values: they must survive being shown again with a fault in them."""

from typing import Any

from django.http import QueryDict
from django.utils.text import slugify

from apps.guidelines.questions import Question
from apps.guidelines.questions.labels import CANNOT_ASSESS
from apps.guidelines.questions.number import LARGEST
from doubleread.tables import fold

TYPES = {
    "choice": "One label",
    "ordinal": "One label, on an ordered scale",
    "multi": "Any number of labels",
    "number": "A number",
    "text": "A line of text",
}
LABELLED = ("choice", "ordinal", "multi")
LABEL = ("key", "was", "name", "definition", "hotkey")
Typed = dict[str, Any]


def from_questions(questions: list[Question]) -> list[Typed]:
    typed = [question.model_dump() for question in questions]
    for question in typed:
        when = question["when"]
        question["when"] = [f"{when['question']}:{key}" for key in when["answer"]] if when else []
        question["was"] = question["key"]
        question["labels"] = [label | {"was": label["name"]} for label in question.get("labels", [])]
        for name in ("min", "max", "tolerance"):
            number = question.get(name, LARGEST)
            question[name] = f"{number:.15g}" if abs(number) < LARGEST else ""
    return typed


def from_form(form: QueryDict) -> list[Typed]:
    """With the question that a button has added, and without the one that a button has removed."""
    typed = []
    for prefix in form.getlist("question"):
        names = ("key", "was", "prompt", "type", "min", "max", "tolerance", "unit")
        question: Typed = {name: form.get(f"{prefix}-{name}", "").strip() for name in names}
        rows = zip(*(map(str.strip, form.getlist(f"{prefix}-label-{name}")) for name in LABEL), strict=False)
        labels = [dict(zip(LABEL, row, strict=True)) for row in rows]
        for line in form.get(f"{prefix}-more", "").splitlines():
            name, _, definition = line.partition(": ")
            labels.append(dict.fromkeys(LABEL, "") | {"name": name.strip(), "definition": definition.strip()})
        question["labels"] = [label for label in labels if label["name"]]
        question |= {"when": form.getlist(f"{prefix}-when"), "remark": f"{prefix}-remark" in form}
        if form.get("remove") != prefix:
            typed.append(question)
    return typed + [{"type": "choice", "key": "", "prompt": "", "was": "", "labels": [], "when": []}] * ("add" in form)


def conditions(typed: list[Typed]) -> list[Typed]:
    """Give each question the earlier answers that it could depend on."""
    earlier: list[tuple[str, str]] = []
    for question in typed:
        question["conditions"] = list(earlier)
        if question["was"] and question["type"] in LABELLED:
            earlier += [
                (f"{question['was']}:{label['key']}", f"{question['prompt'] or question['key']} {label['name']}")
                for label in question["labels"]
                if label["key"]
            ]
    return typed


def to_questions(typed: list[Typed]) -> list[dict[str, Any]]:
    """For `Edit` to check. Raises ValueError with words for the coordinator."""
    questions, answers = [], dict[str, tuple[str, str]]()
    for number, one in enumerate(typed, 1):
        key = one["key"] or slugify(one["prompt"]).replace("-", "_")[:40] or f"question_{number}"
        question = {"key": key, "prompt": one["prompt"], "type": one["type"]}
        if one["when"]:
            earlier = [answers[answer] for answer in one["when"] if answer in answers]
            if len({key for key, _ in earlier}) != 1:
                raise ValueError(f"Question {number} must depend on answers to one earlier question, or on none.")
            question["when"] = {"question": earlier[0][0], "answer": [label for _, label in earlier]}
        if one["type"] in LABELLED:
            if len(one["labels"]) < 2:
                raise ValueError(f"Question {number} needs at least two labels.")
            if any(fold(label["name"]) == CANNOT_ASSESS for label in one["labels"]):
                raise ValueError(
                    f"Question {number} needs no label for “Cannot assess”: readers always have that answer."
                )
            question["labels"] = []
            for label in one["labels"]:
                # A label that is renamed before anyone has used it takes its new name into the exports too.
                label_key = label["key"] if label["name"] == label["was"] else label["name"]
                answers[f"{one['was']}:{label['key']}"] = key, label_key
                question["labels"].append({name: label[name] for name in LABEL[2:]} | {"key": label_key})
        elif one["type"] == "number":
            question |= {name: one[name] for name in ("min", "max", "tolerance", "unit") if one[name]}
        else:
            question["remark"] = one["remark"]
        questions.append(question)
    return questions
