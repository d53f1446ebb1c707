from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, Field, TypeAdapter

from apps.core.errors import Invalid
from apps.guidelines.questions.base import Question
from apps.guidelines.questions.choice import Choice, refuse_repeats

__all__ = ["QUESTIONS", "Choice", "Question", "Questions", "clean_answers"]


def _distinct(questions: list[Choice]) -> list[Choice]:
    refuse_repeats("question", [question.key for question in questions])
    return questions


Questions = Annotated[list[Choice], Field(min_length=1, max_length=100), AfterValidator(_distinct)]
QUESTIONS: TypeAdapter[list[Choice]] = TypeAdapter(Questions)


def clean_answers(questions: Sequence[Question], answers: Mapping[str, Any], *, nullable: bool) -> dict[str, Any]:
    """One valid answer for each question, and nothing else."""
    keys = [question.key for question in questions]
    for key in answers:
        if key not in keys:
            raise Invalid("invalid", f"answers: {key!r} is not asked here. The questions are: {', '.join(keys)}.")
    cleaned = {}
    for question in questions:
        if question.key not in answers:
            raise Invalid("invalid", f"answers.{question.key}: this question needs an answer.")
        value = answers[question.key]
        try:
            cleaned[question.key] = None if value is None and nullable else question.clean(value)
        except ValueError as error:
            raise Invalid("invalid", f"answers.{question.key}: {error}.") from None
    return cleaned
