"""Checking and storing a decision: the steps that reads and rulings share, and the read itself."""

import json
import secrets
from collections.abc import Callable
from hashlib import sha256
from typing import Annotated, Any, Generic, Literal, NamedTuple

from django.utils import timezone
from pydantic import Field, StrictBool, StrictInt, StringConstraints

from apps.audit.actions import record
from apps.core.errors import Invalid, Refusal
from apps.core.prepared import insert, update
from apps.core.shapes import Name, Shape, Text
from apps.guidelines.models import GuidelineVersion
from apps.guidelines.queries import version
from apps.guidelines.questions import clean_answers
from apps.reads import visibility
from apps.reads.models import Cause, Channel, FreeText, Read
from apps.reads.queries import D
from apps.scheduling.actions import count_decision
from apps.suggestions.arms import is_assisted
from apps.tasks.marks import check_marks
from apps.tasks.models import Assignment, Kind, State, Task
from apps.tasks.slots import Status, fill

MAX_RATIONALE = 5000

Id = Annotated[StrictInt, Field(ge=1, lt=2**63)]
Seconds = Annotated[float, Field(ge=0, le=86_400, strict=True)]


class Answer(Shape):
    answers: dict[str, Any] = Field(
        {}, description="An answer for each question's key. In a ruling, null is no single right answer."
    )
    abstain: list[Name] = Field([], max_length=100, description="The questions that a reader cannot assess.")
    rationale: Annotated[Text, StringConstraints(max_length=MAX_RATIONALE)] | None = None
    unsure: StrictBool = False
    cause: Cause | None = Field(None, description="Why the readers differed. A ruling needs one.")
    key: Name | None = Field(None, description="An idempotency key.")
    guideline_version: Id | None = Field(None, description="The version shown. Default: the one sent with the item.")
    seconds: Seconds | None = Field(None, description="Active seconds.")
    waited: Seconds | None = Field(None, description="Seconds spent waiting for the item to appear.")
    device: Literal["computer", "tablet", "phone"] | None = None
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
    if assignment.kind == Kind.REWORK and guideline != assignment.guideline:
        overtaken = Read.objects.filter(
            task=assignment.task, assignment__slot=assignment.slot, assignment__state=State.REDONE
        )
        if assignment.state != State.REDONE and overtaken.filter(supersedes=None, guideline__gte=guideline.pk).exists():
            raise Invalid("invalid", "guideline_version: this item was sent to you under a later version.")
    answers = clean_answers(guideline.questions, answer.answers, answer.abstain)

    # Nobody is exposed to an item while they hold an ordinary read of it.
    ordinary = assignment.kind in (Kind.READ, Kind.TIE_BREAK)
    exposed = not (ordinary and assignment.leased) and visibility.is_exposed(assignment.member, assignment.task)

    def blind() -> bool:
        if exposed and answer.supersedes:
            raise Refusal("exposed", "You may have seen other reads of this item, so yours can no longer change.")
        return not exposed

    assisted = assignment.member.project.assisted and is_assisted(assignment, correction=bool(answer.supersedes))
    stamp = {"exposed": exposed, "assisted": assisted}
    return store(Read, assignment, answer, guideline, channel, answers, eligible=blind, stamp=stamp)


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
    answers: dict[str, Any],
    *,
    eligible: Callable[[], bool],
    stamp: dict[str, Any] | None = None,
    **content: Any,
) -> Stored[D]:
    """Store clean `answers` once, however often it is sent. `eligible` says whether this person's answer may count."""
    rationale, content["unsure"] = answer.rationale or "", answer.unsure
    _check_rationale(assignment.rationale_rule, rationale, hard=answer.unsure or None in answers.values())
    check_marks(assignment.member.project_id, lambda: assignment.task.item, guideline.questions, answers)
    replaced = None
    if assignment.state in (State.DONE, State.SPARE, State.REDONE):
        chain = list(model._default_manager.filter(task=assignment.task, assignment=assignment).order_by("pk"))
        if same := _already_stored(chain, answer, rationale, {"values": answers, **content}):
            return Stored(same, created=False)
        replaced = chain[-1]
    if answer.supersedes != (replaced.pk if replaced else None):
        detail = f"This assignment has an answer. To correct it, send supersedes={replaced.pk}." if replaced else ""
        raise Refusal("already_answered", detail) if replaced else Invalid("invalid", "supersedes: nothing to correct.")

    if replaced and assignment.kind in (Kind.FIRST_LOOK, Kind.CONSENSUS, Kind.PRACTICE, Kind.REVIEW, Kind.SCREEN):
        raise Refusal("final", "What you were shown next followed from this answer, so it cannot be corrected.")
    if replaced and (assignment.task.round.frozen_under_id or assignment.task.aside == Task.Aside.ERASED):
        raise Refusal(
            "final", "This item was erased, or its round was released under an earlier guideline, so it cannot change."
        )
    may_count = eligible()
    if replaced is None:
        status = fill(assignment, eligible=may_count)
    elif assignment.state == State.DONE:
        status = Status.ON_TIME
    else:
        status = Status.SURPLUS if replaced.status == Status.SURPLUS else Status.STALE

    assert assignment.sent_at
    task, member = assignment.task, assignment.member
    in_hand = min((timezone.now() - assignment.sent_at).total_seconds(), member.project.idle_minutes * 60)
    new = replaced is None and assignment.kind != Kind.FIRST_LOOK  # a first look and its ruling are one decision
    seconds = round(in_hand if answer.seconds is None else answer.seconds, 3)
    session = count_decision(member, timezone.now() if replaced else assignment.sent_at, seconds, new=new)
    text = insert(free_text(guideline, answers, rationale))
    decision = model(
        **content,
        **stamp or {},
        **referring_to(text, answers),
        kind=assignment.kind,
        assignment=assignment,
        task=task,
        round_id=task.round_id,
        supersedes=replaced,
        status=status,
        member=member,
        guideline=guideline,
        session=session,
        seconds=seconds,
        waited=answer.waited,
        into_session=session.worked,
        device=answer.device or "",
        channel=channel,
        key=answer.key or "",
    )
    insert(decision)
    if task.aside and task.item.erased:  # it was still in an outbox
        update(text, salt="", rationale="", answers={})
    action = f"{model._meta.model_name}.{'corrected' if replaced else 'stored'}"
    record(action, member.user_id, member.project_id, id=decision.pk, task=task.pk, status=status)
    return Stored(decision, created=True, replaced=replaced)


def free_text(guideline: GuidelineVersion, answers: dict[str, Any], rationale: str) -> FreeText:
    words = {q.key: answers[q.key] for q in guideline.questions if q.free_text and answers.get(q.key)}
    return FreeText(salt=secrets.token_hex(16), rationale=rationale, answers=words)


def referring_to(text: FreeText, answers: dict[str, Any]) -> dict[str, Any]:
    """The fields of a decision that stand in for its stored words."""
    return {
        "answers": answers | {key: {"text": text.pk} for key in text.answers},
        "text": text,
        "text_digest": digest_of(text.salt, text.rationale, text.answers),
    }


def digest_of(salt: str, rationale: str, answers: dict[str, str]) -> str:
    return sha256(json.dumps([salt, rationale, answers], sort_keys=True).encode()).hexdigest()


def _check_rationale(rule: str, rationale: str, *, hard: bool) -> None:
    visible = any(character.isprintable() and not character.isspace() for character in rationale)
    if not visible and (rule == "always" or (rule == "hard" and hard)):
        raise Invalid("rationale_required", "Say why, in one line.")


def _already_stored(chain: list[D], answer: Answer, rationale: str, content: dict[str, Any]) -> D | None:
    for decision in chain:
        same = all(getattr(decision, name) == value for name, value in content.items())
        same = same and (decision.text.rationale == rationale or not decision.text.salt)
        if same and (decision.supersedes_id == answer.supersedes or decision is chain[-1]):
            return decision
        if answer.key and decision.key == answer.key:
            raise Refusal("key_reused", "This key was sent before with another answer.")
    return None
