"""Checking and storing a decision: the steps that reads and rulings share, and the read itself."""

import secrets
from collections.abc import Callable
from hashlib import sha256
from typing import Annotated, Any, Generic, Literal, NamedTuple

from django.utils import timezone
from pydantic import Field, StrictBool, StrictInt, StringConstraints

from apps.audit.actions import record
from apps.core.errors import Invalid, Refusal
from apps.core.shapes import Name, Shape, Text
from apps.guidelines.models import GuidelineVersion
from apps.guidelines.queries import version
from apps.guidelines.questions import clean_answers
from apps.reads import visibility
from apps.reads.models import Channel, FreeText, Read
from apps.reads.queries import D
from apps.scheduling.actions import count_decision
from apps.tasks.models import Assignment, State
from apps.tasks.slots import Status, fill

MAX_RATIONALE = 5000
IDLE_SECONDS = 300

Cause = Literal["ambiguity", "guideline", "carelessness", "missing_information"]
Id = Annotated[StrictInt, Field(ge=1, lt=2**63)]


class Answer(Shape):
    answers: dict[str, Any] = Field(
        description="Question key to label key. In a ruling, null is no single right answer."
    )
    rationale: Annotated[Text, StringConstraints(max_length=MAX_RATIONALE)] | None = None
    unsure: StrictBool = False
    cause: Cause | None = Field(None, description="Why the readers differed. A ruling needs one.")
    key: Name | None = Field(None, description="An idempotency key.")
    guideline_version: Id | None = Field(None, description="The version shown. Default: the one sent with the item.")
    seconds: Annotated[float, Field(ge=0, le=86_400, strict=True)] | None = Field(None, description="Active seconds.")
    supersedes: Id | None = Field(None, description="For a correction: the id of the decision that it replaces.")


class Stored(NamedTuple, Generic[D]):
    decision: D
    created: bool
    replaced: D | None = None


def store_read(assignment: Assignment, answer: Answer, channel: Channel) -> Stored[Read]:
    """Store a read on a locked assignment."""
    if answer.cause:
        raise Invalid("invalid", "cause: only a ruling has one.")
    guideline = shown_guideline(assignment, answer)
    answers = clean_answers(guideline.questions, answer.answers, nullable=False)

    def blind() -> bool:
        if assignment.state in (State.HELD, State.SENT):  # nobody is exposed to an item while they owe it a read
            return True
        exposed = visibility.is_exposed(assignment.member, assignment.task)
        if exposed and answer.supersedes:
            raise Refusal("exposed", "You may have seen other reads of this item, so yours can no longer change.")
        return not exposed

    return store(Read, assignment, answer, guideline, channel, eligible=blind, answers=answers)


def shown_guideline(assignment: Assignment, answer: Answer) -> GuidelineVersion:
    assert assignment.guideline, "an assignment is stamped when it is sent"
    if answer.guideline_version in (None, assignment.guideline.number):
        return assignment.guideline
    return version(assignment.member.project_id, answer.guideline_version or 0)


def store(
    model: type[D],
    assignment: Assignment,
    answer: Answer,
    guideline: GuidelineVersion,
    channel: Channel,
    *,
    eligible: Callable[[], bool],
    **content: Any,
) -> Stored[D]:
    """Store `content` once, however often it is sent. `eligible` says whether this person's answer may count."""
    rationale, content["unsure"] = answer.rationale or "", answer.unsure
    _check_rationale(assignment.task.round.rationale, rationale, hard=answer.unsure or None in answer.answers.values())
    replaced = None
    if assignment.state in (State.DONE, State.SPARE):
        chain = list(model._default_manager.filter(task=assignment.task, assignment=assignment).order_by("pk"))
        if same := _already_stored(chain, answer, rationale, content):
            return Stored(same, created=False)
        replaced = chain[-1]
    if answer.supersedes != (replaced.pk if replaced else None):
        detail = f"This assignment has an answer. To correct it, send supersedes={replaced.pk}." if replaced else ""
        raise Refusal("already_answered", detail) if replaced else Invalid("invalid", "supersedes: nothing to correct.")

    may_count = eligible()
    if replaced is None:
        status = fill(assignment, eligible=may_count)
    elif assignment.state == State.DONE:
        status = Status.ON_TIME
    else:
        status = Status.SURPLUS if replaced.status == Status.SURPLUS else Status.STALE

    assert assignment.sent_at
    waited = min((timezone.now() - assignment.sent_at).total_seconds(), IDLE_SECONDS)
    text = FreeText.objects.create(salt=secrets.token_hex(16), rationale=rationale)
    task, member = assignment.task, assignment.member
    decision = model._default_manager.create(
        **content,
        assignment=assignment,
        task=task,
        round_id=task.round_id,
        pass_number=assignment.pass_number,
        supersedes=replaced,
        status=status,
        text=text,
        text_digest=sha256(f"{text.salt}{rationale}".encode()).hexdigest(),
        member=member,
        guideline=guideline,
        session=count_decision(member, assignment.sent_at, new=replaced is None),
        seconds=round(waited if answer.seconds is None else answer.seconds, 3),
        channel=channel,
        key=answer.key or "",
    )
    action = f"{model._meta.model_name}.{'corrected' if replaced else 'stored'}"
    record(action, member.user_id, member.project_id, id=decision.pk, task=task.pk, status=status)
    return Stored(decision, created=True, replaced=replaced)


def _check_rationale(rule: str, rationale: str, *, hard: bool) -> None:
    visible = any(character.isprintable() and not character.isspace() for character in rationale)
    if not visible and (rule == "always" or (rule == "hard" and hard)):
        raise Invalid("rationale_required", "Say why, in one line.")


def _already_stored(chain: list[D], answer: Answer, rationale: str, content: dict[str, Any]) -> D | None:
    for decision in chain:
        same = all(getattr(decision, name) == value for name, value in content.items())
        same = same and decision.text.rationale == rationale
        if same and (decision.supersedes_id == answer.supersedes or decision is chain[-1]):
            return decision
        if answer.key and decision.key == answer.key:
            raise Refusal("key_reused", "This key was sent before with another answer.")
    return None
