"""What models are judged by. A target that is chosen after a look is no test, so the first look fixes them."""

from typing import Annotated, Literal

from django.utils import timezone
from pydantic import Field, StrictInt

from apps.audit.actions import record
from apps.core.db import write
from apps.core.errors import Invalid, Refusal
from apps.core.shapes import Name, Shape
from apps.guidelines.models import GuidelineVersion
from apps.guidelines.queries import current_version
from apps.guidelines.questions import Choice
from apps.projects.actions import lock_project
from apps.projects.models import Member
from apps.projects.queries import require
from apps.releases.models import Scoring, Terms
from apps.tasks.models import Round

Share = Annotated[float, Field(ge=0, le=1)]


class Target(Shape):
    measure: Literal["accuracy", "sensitivity", "specificity", "ppv"] = "accuracy"
    question: Name | None = Field(None, description="Default: the first that has one label as its answer.")
    label: Name | None = None
    at_least: Share


class Declared(Shape):
    """A key that is left out stays as it is."""

    targets: list[Target] = Field([], max_length=50)
    smallest_gain: Share = Field(0, description="In accuracy, below which one model is not called better than another.")
    looks: Annotated[StrictInt, Field(ge=0, le=200)] = 10


def terms_of(round: Round) -> Declared:
    return Declared.model_validate(Terms.objects.filter(round=round).values_list("declared", flat=True).first() or {})


def looks_spent(round: Round) -> int:
    return Scoring.objects.filter(release__round=round).count()


def question_in(guideline: GuidelineVersion, key: str | None) -> Choice:
    for question in guideline.questions:
        if isinstance(question, Choice) and key in (None, question.key):
            return question
    raise Invalid("invalid", f"The guideline has no question{f' {key!r}' if key else ''} with one label as its answer.")


@write()
def declare(coordinator: Member, round: Round, wanted: Declared) -> None:
    require(coordinator, "coordinator")
    lock_project(round.project_id)
    before, guideline = terms_of(round), round.frozen_under or current_version(round.project_id)
    for target in wanted.targets:
        question = question_in(guideline, target.question)
        target.question, target.label = (
            question.key,
            None if target.measure == "accuracy" else question.key_for(target.label or ""),
        )
        if target.measure != "accuracy" and not target.label:
            raise Invalid("invalid", f"targets: {target.measure} needs one of the labels {', '.join(question.names)}.")
    after = before.model_copy(update={name: getattr(wanted, name) for name in wanted.model_fields_set})
    if looks_spent(round) and (after.targets, after.smallest_gain) != (before.targets, before.smallest_gain):
        raise Refusal("declared", "A model has been scored on this round, so its targets can no longer change.")
    Terms.objects.update_or_create(
        round=round, defaults={"declared": after.model_dump(), "declared_at": timezone.now()}
    )
    record(
        "round.terms_declared",
        coordinator.user_id,
        round.project_id,
        round=round.pk,
        looks=after.looks,
        targets=len(after.targets),
    )
