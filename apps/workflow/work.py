"""An expert's loop: take work, answer or pass, stop. The screen and the API both come through here."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Annotated, Any
from uuid import UUID

from pydantic import StringConstraints

from apps.adjudication.actions import store_ruling
from apps.adjudication.labels import cite_instead, pass_on_tie_breaks, settle
from apps.adjudication.queries import open_to
from apps.core.db import locked, write
from apps.core.errors import Refusal
from apps.core.shapes import Shape, Text
from apps.guidelines.queries import current_version
from apps.metrics.jobs import refresh_soon
from apps.projects.actions import lock_member, lock_project
from apps.projects.models import Member
from apps.projects.queries import require
from apps.reads.actions import MAX_RATIONALE, Answer, Stored, store_read
from apps.reads.models import Channel
from apps.scheduling.actions import current_session, end_session, lapsed_members, within_cap, work_in
from apps.scheduling.models import Session
from apps.tasks import dealing, flags, slots
from apps.tasks.models import Assignment, Flag, State, Task
from apps.tasks.queries import FRONT_OF_HAND, KINDS_IN, QUEUE_OF, ROLE_FOR, Queue, hand, recused, rounds_for
from apps.workflow.offers import Offer, offers


@dataclass
class Work:
    session: Session | None = None
    assignments: list[UUID] = field(default_factory=list)  # all that the person now has, in order
    offers: list[Offer] = field(default_factory=list)  # those of them that the caller lacked


def session_to_resume(member: Member) -> Session | None:
    """Refuses past a cap. With None, any old session has been ended and a new one may start."""
    session = current_session(member)
    if session is None:
        lock_project(member.project_id)
        end_session(member, reason="lapsed")
    return session


def withdrawn(member: Member, ids: Collection[UUID]) -> list[UUID]:
    """Those of this person's assignments whose items have been flagged or excluded."""
    own = Assignment.objects.filter(pk__in=ids, member=member)
    return list(own.exclude(task__aside=Task.Aside.NO).values_list("pk", flat=True))


@write()
def take(member: Member, queue: Queue, count: int, *, have: Collection[UUID] = ()) -> Work:
    """Up to `count` assignments, the same ones until they are answered. The first starts a session."""
    member = lock_member(member)
    require(member, ROLE_FOR[queue])
    session = session_to_resume(member)

    mine = FRONT_OF_HAND[queue](member.pk)
    if len(mine) < count and _deal(member, queue, idle=not mine):
        mine = FRONT_OF_HAND[queue](member.pk)
    if not mine:
        return Work(session)
    session = work_in(member, session)
    if session.max_decisions is not None:  # near the cap, all that may be sent can be what was put off to the back
        mine = list(hand(member.pk).filter(kind__in=KINDS_IN[queue]))
    mine = within_cap(session, mine, count)
    if unsent := [assignment for assignment in mine if assignment.state == State.HELD]:
        slots.send(unsent, current_version(member.project_id).pk)
    ids = [assignment.pk for assignment in mine]
    return Work(session, ids, offers(member, [pk for pk in ids if pk not in have]))


def _deal(member: Member, queue: Queue, *, idle: bool) -> bool:
    lock_project(member.project_id)
    for absent in locked(lapsed_members(member.project_id).exclude(pk=member.pk), skip_locked=True):
        end_session(absent, reason="lapsed")
    tasks = open_to(member, queue)
    if dealing.deal(member, queue, tasks):
        return True
    return idle and dealing.free_unsent(member, queue, tasks) and dealing.deal(member, queue, tasks)


@write()
def answer(member: Member, assignment_id: UUID, given: Answer, channel: Channel) -> Stored[Any]:
    """Store a read or a ruling, or a correction of one, and all that follows from it."""
    assignment = slots.lock_assignment(lock_member(member), assignment_id)
    if given.supersedes:  # a first answer may have waited in an outbox since before the role was taken away
        require(assignment.member, ROLE_FOR[QUEUE_OF[assignment.kind]])
        if Task.objects.filter(recused(member), pk=assignment.task_id).exists():
            raise Refusal("recused", "You have recused yourself from this item.")
    stored: Stored[Any]
    if QUEUE_OF[assignment.kind] == Queue.READ:
        read, created, replaced = stored = store_read(assignment, given, channel)
        if created and read.status in slots.COUNTED:
            keys = [question.key for question in read.guideline.questions if question.compared]
            if replaced and all(replaced.values.get(key, ...) == read.values.get(key, ...) for key in keys):
                cite_instead(replaced, read)
            else:
                settle(assignment.task, read.guideline)
    else:
        stored = store_ruling(assignment, given, channel)
    if stored.created:
        refresh_soon(member.project_id)
    return stored


@write()
def put_off(member: Member, assignment_id: UUID) -> None:
    slots.put_off(slots.lock_assignment(lock_member(member), assignment_id))


class Concern(Shape):
    reason: Flag.Reason
    note: Annotated[Text, StringConstraints(max_length=MAX_RATIONALE)] = ""


@write()
def flag(member: Member, assignment_id: UUID, concern: Concern) -> bool:
    """Flag an item or recuse from it. False if that was done already."""
    member = lock_member(member)
    lock_project(member.project_id)
    raised = flags.raise_flag(slots.lock_assignment(member, assignment_id), concern.reason, concern.note)
    pass_on_tie_breaks(member.project)
    return raised


@write()
def stop(member: Member) -> None:
    member = lock_member(member)
    lock_project(member.project_id)
    end_session(member, reason="stopped")


def waiting(member: Member, queue: Queue, limit: int) -> int:
    """How many tasks this person could work on, up to `limit`."""
    tasks = open_to(member, queue).filter(round__in=rounds_for(member, queue))
    return min(limit, hand(member.pk).filter(kind__in=KINDS_IN[queue]).count() + tasks[:limit].count())
