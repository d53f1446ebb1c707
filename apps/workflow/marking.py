"""What a card needs for its questions with marks."""

from collections.abc import Sequence
from typing import Any

from apps.guidelines.questions import Marks, Question
from apps.guidelines.questions.labels import KEYS
from apps.items.fields import Field, as_text
from apps.reads.models import Read
from apps.tasks.marks import field_for
from apps.tasks.models import Kind
from apps.workflow.keys import taken_keys
from apps.workflow.offers import Offer
from doubleread import marks


def _conflict(question: Marks, sets: Sequence[list[marks.Mark]]) -> dict[str, Any]:
    """Marks that touch stand in one row, so that the choice is between two versions of one thing."""
    rows = marks.lined_up(sets, question.overlap)
    rest = [[row[side] for row in rows if row[side] and not question.agreed(row)] for side in range(len(sets))]
    agreed = [marks.merged(row) for row in rows if question.agreed(row)]  # type: ignore[arg-type]
    return {"agreed": agreed, "disputes": marks.lined_up(rest, 1e-9)}  # type: ignore[arg-type]


def for_card(offer: Offer) -> dict[str, Any] | None:
    """The sides stand in the order of the reads on the card, which says nothing of who made them."""
    found: dict[str, Any] = {}
    for question in (one for one in offer.guideline.questions if isinstance(one, Marks)):
        field = field_for(question, offer.shown)
        sets = [read.values.get(question.key) or [] for read in offer.reads]
        others = [*(one.values for one in offer.earlier if one.kind == Kind.FIRST_LOOK), offer.reference]
        sets += [answers[question.key] or [] for answers in others if question.key in answers and sets]
        found[question.key] = {"field": field and field.place, "names": question.names}
        if offer.suggestion:
            found[question.key]["suggested"] = offer.suggestion["answers"].get(question.key, [])
        if sets and question in offer.questions:
            proposal = next(
                (
                    one.values[question.key]
                    for one in offer.earlier
                    if one.kind == Kind.CONSENSUS and one.values.get(question.key)
                ),
                None,
            )
            found[question.key] |= {"agreed": proposal, "disputes": []} if proposal else _conflict(question, sets)
    if not found:
        return None
    taken = taken_keys(offer.guideline.questions)
    return {
        "questions": found,
        "keys": [key for key in KEYS if key.isalpha() and key not in taken][: len(offer.reads) + 1],
    }


def overlay(questions: Sequence[Question], fields: Sequence[Field], *sides: dict[str, Any]) -> list[dict[str, Any]]:
    """Each side's answers, to be drawn and not edited."""
    return [
        {"type": question.type, "place": field.place, "sides": [answers.get(question.key) or [] for answers in sides]}
        for question in questions
        if isinstance(question, Marks) and (field := field_for(question, fields))
    ]


def quoted(offer: Offer, read: Read, shown: Sequence[Question]) -> list[tuple[Question, str]]:
    """The words that a reader gave as evidence for a choice."""
    return [
        (question, f"“{as_text(offer.fields[field.name])[mark['start'] : mark['end']]}”")
        for question in shown
        if isinstance(question, Marks) and question.type == "spans" and question.supports
        if (field := field_for(question, offer.shown))
        for mark in read.values.get(question.key) or []
    ]
