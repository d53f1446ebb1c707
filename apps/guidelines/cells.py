"""Answers as tables hold them."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from apps.core.errors import Invalid
from apps.guidelines.questions import Question, clean_answers
from apps.guidelines.questions.labels import CANNOT_ASSESS
from doubleread.tables import fold
from doubleread.tables.columns import listed

Parts = tuple[str, ...]
Meanings = Mapping[str, Mapping[str, str | None]]  # by question, what other labels mean, folded; None is no answer


class _CannotAssess(Exception):
    pass


def parts_of(cell: Any) -> Parts | None:
    """None for an empty cell. Label Studio wraps answers, as in {"choices": ["a"]}, and writes that as text in CSV."""
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if isinstance(cell, dict):
        cell = next((cell[key] for key in ("choices", "rating", "number", "text") if key in cell), json.dumps(cell))
    if isinstance(cell, list):
        return tuple(part for element in cell for part in parts_of(element) or ())
    text = cell if isinstance(cell, str) else "" if cell is None else json.dumps(cell)
    return (text.strip(),) if text.strip() else None


def answers_in(questions: Sequence[Question], cells: Mapping[str, Parts], meanings: Meanings) -> dict[str, Any]:
    """A question that applies and has no cell is "cannot assess". Raises ValueError with the cause."""
    given: dict[str, Any] = {}
    for question in questions:
        if question.key in cells:
            try:
                label = partial(_label, question, meanings.get(question.key, {}))
                given[question.key] = question.from_cell(cells[question.key], label)
            except _CannotAssess:
                given[question.key] = None
        elif question.compared and question.applies(given):
            given[question.key] = None
    try:
        return clean_answers(questions, given, [key for key in given if given[key] is None])
    except Invalid as fault:
        raise ValueError(fault.detail.removesuffix(".")) from None


def _label(question: Any, meanings: Mapping[str, str | None], written: str) -> str:
    key = meanings.get(fold(written), question.key_for(written) or (None if fold(written) == CANNOT_ASSESS else ""))
    if key is None:
        raise _CannotAssess
    if not key:
        raise ValueError(f"the label {listed([written])} is none of {listed(list(question.names.values()))}")
    return key
