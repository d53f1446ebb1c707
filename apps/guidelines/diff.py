"""What differs between two wordings, for people to read."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from apps.guidelines import queries
from apps.guidelines.actions import Content
from apps.guidelines.changes import ANY
from apps.guidelines.examples import KINDS, WITH_A_LABEL, Example
from apps.guidelines.models import GuidelineVersion, Wording
from apps.guidelines.questions import Question
from apps.guidelines.questions.labels import Labelled

MOST_WORDS = 4000  # comparing more, word by word, takes long and helps nobody
Mark = Literal["same", "removed", "added"]


class Words(NamedTuple):
    mark: Mark
    text: str


def example_heading(example: Example, questions: Sequence[Question]) -> str:
    names = next((q.names for q in questions if q.key == example.question and isinstance(q, Labelled)), {})
    label = names.get(example.label or "", "what is asked")
    return f"{KINDS[example.kind]} {label}" if example.kind in WITH_A_LABEL else KINDS[example.kind]


def effect_in_words(version: GuidelineVersion) -> str:
    if version.effect is None:
        return "Editorial: every read carries forward." if version.number > 1 else "The first version."
    if version.effect.redo_all:
        return "Substantive: every earlier read is done again."
    before, after = (
        {q.key: q for q in one.questions} for one in (queries.version(version.project_id, version.number - 1), version)
    )
    said = []
    for key, labels in version.effect.affects.items():
        used = (
            f"answered “{before[key].prompt or key}”"
            if ANY in labels
            else f"used {' or '.join(_name(before[key], one) for one in labels)}"
        )
        said.append(f"Reads that {used} are done again.")
    for key, moved in version.effect.maps.items():
        said += [f"{_name(before[key], old)} becomes {_name(after[key], new)}." for old, new in moved.items()]
    return " ".join(
        [
            "Substantive.",
            *said,
            "The others carry forward." if version.effect.affects else "Every read carries forward.",
        ]
    )


def _name(question: Question, key: str) -> str:
    return f"“{question.names[key] if isinstance(question, Labelled) else key}”"


def _sections(text: str, questions: Sequence[Question], examples: Sequence[Example]) -> dict[str, list[str]]:
    asked, prompts = [], {question.key: question for question in questions}
    for question in questions:
        after = question.when and prompts[question.when.question]
        only = (
            f", only after {' or '.join(after.names[key] for key in question.when.answer)}"
            if question.when and isinstance(after, Labelled)
            else ""
        )
        asked.append(f"{question.prompt or question.key} ({question.described}{only})")
        for label in question.labels if isinstance(question, Labelled) else []:
            asked.append(
                f"  • {label.name}{': ' * bool(label.definition)}{label.definition} [key {label.hotkey or 'none'}]"
            )
    worked = [f"{example_heading(one, questions)}. “{one.text}” {one.explanation}".strip() + "\n" for one in examples]
    return {"Instructions": list(filter(str.strip, text.splitlines())), "Questions": asked, "Examples": worked}


def diff(old: Wording | Content, new: Wording | Content) -> dict[str, list[list[Words]]]:
    """For each section that differs, its changed passages, each after the line before it."""
    before, after = (_sections(one.text, one.questions, one.examples) for one in (old, new))
    return {name: passages for name in before if (passages := list(_passages(before[name], after[name])))}


def _passages(old: list[str], new: list[str]) -> Iterator[list[Words]]:
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            lead = [Words("same", f"{old[start - 1][:120]}{'…' * (len(old[start - 1]) > 120)}\n")] if start else []
            yield lead + _words("\n".join(old[start:end]), "\n".join(new[new_start:new_end]))


def _words(old: str, new: str) -> list[Words]:
    before, after = (re.findall(r"\s*\S+", text) for text in (old, new))
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    if len(before) + len(after) > MOST_WORDS or matcher.ratio() < 0.4:  # a rewrite reads better whole
        return [one for one in (Words("removed", old + "\n" * bool(old and new)), Words("added", new)) if one.text]
    found = []
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        found.append(Words("same" if tag == "equal" else "removed", "".join(before[start:end])))
        found.append(Words("added", "" if tag == "equal" else "".join(after[new_start:new_end])))
    return [one for one in found if one.text]
