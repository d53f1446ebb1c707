"""An expert's loop: take work, answer, stop. The screen and the API both come through here."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db.models import Q

from apps.adjudication.actions import settle, store_ruling
from apps.adjudication.queries import in_conflict
from apps.core.db import locked, write
from apps.guidelines.models import GuidelineVersion
from apps.guidelines.queries import current_version
from apps.guidelines.questions import Choice
from apps.items.models import Field
from apps.items.queries import shown_fields
from apps.metrics.jobs import refresh_soon
from apps.projects.actions import lock_member, lock_project
from apps.projects.models import Member
from apps.projects.queries import require
from apps.reads import visibility
from apps.reads.actions import Answer, Stored, store_read
from apps.reads.models import Channel, Read
from apps.scheduling.actions import Capped, current_session, end_session, lapsed_members, work_in
from apps.scheduling.models import Session
from apps.tasks import dealing, slots
from apps.tasks.models import Assignment, Kind, State
from apps.tasks.queries import ROLE_FOR, hand, tasks_for

KINDS = {"read": Kind.READ, "adjudication": Kind.RULING}


@dataclass
class Offer:
    """All that one assignment shows, and nothing else: this is the evidence boundary."""

    assignment: UUID
    guideline: GuidelineVersion
    rationale: str
    questions: list[Choice]
    evidence: list[tuple[Field, Any]]
    reads: list[Read]  # only for a ruling


@dataclass
class Work:
    session: Session | None = None
    assignments: list[UUID] = field(default_factory=list)  # all that the person now has, in order
    offers: list[Offer] = field(default_factory=list)  # those of them that the caller lacked


@write()
def take(member: Member, kind: Kind, count: int, *, have: Collection[UUID] = ()) -> Work:
    """Up to `count` assignments, the same ones until they are answered. The first starts a session."""
    member = lock_member(member)
    require(member, ROLE_FOR[kind])
    session = current_session(member)
    if session is None:
        lock_project(member.project_id)
        end_session(member, reason="lapsed")
    held = list(hand(member))
    count = _within_cap(member, session, count, [other for other in held if other.kind != kind])
    mine = [assignment for assignment in held if assignment.kind == kind]
    if len(mine) < count and _deal(member, kind, held, idle=not mine):
        mine = list(hand(member).filter(kind=kind))
    if not mine:
        return Work(session)
    mine, session = mine[:count], work_in(member, session)
    if unsent := [assignment for assignment in mine if assignment.state == State.HELD]:
        slots.send(unsent, current_version(member.project_id))
    ids = [assignment.pk for assignment in mine]
    return Work(session, ids, _offers(member, kind, [pk for pk in ids if pk not in have]))


def _within_cap(member: Member, session: Session | None, count: int, elsewhere: list[Assignment]) -> int:
    left = session.decisions_left if session else member.project.max_decisions
    if left is None:
        return count
    left -= sum(assignment.state == State.SENT for assignment in elsewhere)
    if left <= 0:
        raise Capped("The items open on your other screen use up this session. Finish them, or end the session there.")
    return min(count, left)


def _allowed(member: Member, kind: Kind) -> Q:
    return visibility.unexposed(member) if kind == Kind.READ else Q()


def _deal(member: Member, kind: Kind, held: list[Assignment], *, idle: bool) -> bool:
    lock_project(member.project_id)
    for absent in locked(lapsed_members(member.project_id).exclude(pk=member.pk), skip_locked=True):
        end_session(absent, reason="lapsed")
    allowed, after = _allowed(member, kind), held[-1].place if held else 0
    if dealing.deal(member, kind, allowed, after_place=after):
        return True
    return (
        idle and dealing.free_unsent(member, kind, allowed) and dealing.deal(member, kind, allowed, after_place=after)
    )


def _offers(member: Member, kind: Kind, ids: list[UUID]) -> list[Offer]:
    if not ids:
        return []
    sent = Assignment.objects.filter(pk__in=ids, state=State.SENT).order_by("place")
    assignments = list(sent.select_related("task__item", "task__round", "guideline"))
    ruling = kind == Kind.RULING
    fields = shown_fields(member.project_id, adjudicator=ruling)
    reads = visibility.reads_to_rule_on(member, assignments) if ruling else {}
    offers = []
    for assignment in assignments:
        task, guideline, shown = assignment.task, assignment.guideline, reads.get(assignment.task_id, [])
        assert guideline
        questions = in_conflict(guideline.questions, shown) if ruling else guideline.questions
        evidence = [(field, task.item.content.get(field.name)) for field in fields]
        offers.append(Offer(assignment.pk, guideline, task.round.rationale, questions, evidence, shown))
    return offers


@write()
def answer(member: Member, assignment_id: UUID, given: Answer, channel: Channel) -> Stored[Any]:
    """Store a read or a ruling, or a correction of one, and all that follows from it."""
    assignment = slots.lock_assignment(lock_member(member), assignment_id)
    stored: Stored[Any]
    if assignment.kind == Kind.RULING:
        stored = store_ruling(assignment, given, channel)
    else:
        read, created, replaced = stored = store_read(assignment, given, channel)
        if created and read.status in slots.COUNTED and (replaced is None or replaced.answers != read.answers):
            settle(assignment.task, read.guideline)
    if stored.created:
        refresh_soon(member.project_id)
    return stored


@write()
def stop(member: Member) -> None:
    member = lock_member(member)
    lock_project(member.project_id)
    end_session(member, reason="stopped")


def waiting(member: Member, kind: Kind, limit: int) -> int:
    """How many tasks this person could work on, up to `limit`."""
    tasks = tasks_for(member, kind).filter(_allowed(member, kind), round__in=member.project.rounds.all())
    return min(limit, hand(member).filter(kind=kind).count() + tasks[:limit].count())
