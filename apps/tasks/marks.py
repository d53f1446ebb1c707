"""Marks must lie on the item that they are about."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from apps.core.errors import Invalid
from apps.guidelines.questions import Marks, Question
from apps.items import media
from apps.items.fields import Field, as_text
from apps.items.models import Item
from apps.items.queries import shown_fields


def field_for(question: Marks, fields: Sequence[Field]) -> Field | None:
    display = Field.Display.TEXT if question.type == "spans" else Field.Display.MEDIA
    fitting = (one for one in fields if one.audience == Field.Audience.READER and one.display == display)
    return next((one for one in fitting if (question.field or one.name).lower() == one.name.lower()), None)


def check_fields(project_id: int, questions: Sequence[Question]) -> None:
    for question in (one for one in questions if isinstance(one, Marks)):
        if not field_for(question, shown_fields(project_id, adjudicator=False)):
            what = "plain text field" if question.type == "spans" else "media field"
            what += f" {question.field!r}" if question.field else ""
            raise Invalid(
                "invalid", f"The question {question.key!r} asks for {question.type}, and readers see no {what}."
            )


def check_marks(
    project_id: int, load: Callable[[], Item], questions: Sequence[Question], answers: Mapping[str, Any]
) -> None:
    for question in (one for one in questions if isinstance(one, Marks) and answers.get(one.key)):
        field = field_for(question, shown_fields(project_id, adjudicator=False))
        item, given = load(), answers[question.key]
        if item.erased or field is None:
            continue
        about = media.medium(item.content, field.name) or {}
        if question.type == "spans":
            length = len(as_text(item.content.get(field.name)))
            fault = any(mark["end"] > length for mark in given) and f"{field.name} has {length:,} characters"
        elif about.get("kind") != "picture":
            fault = f"{field.name} is no picture in this item"
        else:
            size = width, height, frames = about["width"], about["height"], about["frames"]
            outside = (
                m["x"] + m["width"] > width or m["y"] + m["height"] > height or m.get("slice", 1) > frames
                for m in given
            )
            fault = any(outside) and "{} is {} by {} pixels, in {} slice(s)".format(field.name, *size)
        if fault:
            raise Invalid("invalid", f"answers.{question.key}: a mark lies outside the item: {fault}.")
