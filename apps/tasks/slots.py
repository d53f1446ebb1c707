"""Filling and reopening slots. A task's state and open slots change only here and in dealing, under its lock."""

from collections import Counter
from collections.abc import Iterable
from itertools import count
from uuid import UUID

from django.db import models
from django.db.models import Case, F, QuerySet, Value, When
from django.utils import timezone

from apps.audit.actions import record
from apps.core.db import locked
from apps.core.errors import NotFound
from apps.core.prepared import prepared, update
from apps.projects.models import Member
from apps.tasks.models import FILLS_A_SLOT, LEASED, Assignment, Kind, State, Task
from apps.tasks.queries import CHECKS, QUEUE_OF, READING, STATES_FOR, Queue, hand, recused


class Status(models.TextChoices):
    """How an answer stood when it arrived."""

    ON_TIME = "on_time"
    LATE = "late"  # its lease had lapsed, and it still filled a slot
    SURPLUS = "surplus"  # it filled no slot
    STALE = "stale"  # what it was made on had changed


COUNTED = [Status.ON_TIME, Status.LATE]


def first_free_slot(assignments: Iterable[Assignment]) -> int:
    live = (other for other in assignments if other.leased or other.state in (State.DONE, State.OWED))
    taken = {other.slot for other in live}
    return next(slot for slot in count(1) if slot not in taken)


def next_place(member_id: int) -> int:
    return (hand(member_id).values_list("place", flat=True).last() or 0) + 1


def send(assignments: list[Assignment], guideline_id: int) -> None:
    """Each is changed only if it is still held: without its task's lock, it can be taken back at any moment."""
    for assignment in assignments:
        update(assignment, only_if="state", state=State.SENT, sent_at=timezone.now(), guideline_id=guideline_id)


def _shown(assignment_id: UUID, member_id: int) -> QuerySet[Assignment]:
    return Assignment.objects.filter(pk=assignment_id, member=member_id, sent_at__isnull=False)


@prepared
def _locked_task(assignment_id: UUID, member_id: int) -> QuerySet[Task]:
    return locked(Task.objects.filter(pk__in=_shown(assignment_id, member_id).values("task")).select_related("round"))


@prepared
def _assignment(assignment_id: UUID, member_id: int) -> QuerySet[Assignment]:
    return (
        _shown(assignment_id, member_id)
        .select_related("guideline")
        .defer("guideline__text", "guideline__worked", "guideline__note")
    )


def lock_assignment(member: Member, assignment_id: UUID) -> Assignment:
    """One of this person's assignments, with its task locked."""
    for task in _locked_task(assignment_id, member.pk):
        (assignment,) = _assignment(assignment_id, member.pk)  # read after the lock, so that its state is current
        assignment.task, assignment.member = task, member
        return assignment
    raise NotFound


def fill(assignment: Assignment, *, eligible: bool) -> Status:
    """Mark a locked assignment answered, and say whether its answer counts."""
    task, member = assignment.task, assignment.member
    if assignment.state == State.VOID:
        status = Status.STALE
    elif assignment.kind in CHECKS or (assignment.kind == Kind.REVIEW and eligible):
        status = Status.ON_TIME if assignment.leased else Status.LATE
    elif assignment.kind == Kind.REWORK:
        return _fill_rework(assignment)
    elif not eligible or task.state not in STATES_FOR[QUEUE_OF[assignment.kind]]:
        status = Status.SURPLUS
        take_back(Assignment.objects.filter(pk=assignment.pk), member.project_id, reason="ineligible")
    elif assignment.leased:
        status = Status.ON_TIME
    elif Task.objects.filter(~recused(member), pk=task.pk).exists() and _retake_slot(assignment):
        status = Status.LATE
    else:
        status = Status.SURPLUS
    update(assignment, state=State.DONE if status in COUNTED else State.SPARE)
    return status


def _fill_rework(assignment: Assignment) -> Status:
    """Its slot has been kept for it, so it counts however late it is, unless its reader has recused since."""
    task, status = assignment.task, Status.ON_TIME if assignment.leased else Status.LATE
    if not assignment.leased and Task.objects.filter(recused(assignment.member), pk=task.pk).exists():
        update(assignment, state=State.SPARE)
        owe(task, assignment.slot, assignment.member_id)
        return Status.SURPLUS
    update(assignment, state=State.DONE)
    update(task, reworks=task.reworks - 1)
    return status


def owe(task: Task, slot: int | None, member_id: int) -> None:
    now = timezone.now()
    task.assignments.create(member_id=member_id, kind=Kind.REWORK, slot=slot, state=State.OWED, dealt_at=now, place=0)


def _retake_slot(assignment: Assignment) -> bool:
    """A late answer is work already done, so it goes before a lease that has no answer yet."""
    task = assignment.task
    if assignment.slot is None:
        return True
    if task.assignments.filter(FILLS_A_SLOT, member=assignment.member_id).exists():  # rework has been passed to them
        return False
    if not task.open_slots:
        rivals = task.assignments.filter(LEASED, slot__isnull=False).exclude(kind=Kind.REWORK)
        least_begun = rivals.order_by("state", "-dealt_at").first()  # "held" sorts before "sent"
        if least_begun is None:
            return False
        take_back(rivals.filter(pk=least_begun.pk), assignment.member.project_id, reason="late_answer")
    kind = task.kind_of_read if QUEUE_OF[assignment.kind] == Queue.READ else assignment.kind
    update(assignment, kind=kind, slot=first_free_slot(task.assignments.all()))
    Task.objects.filter(pk=task.pk).update(open_slots=F("open_slots") - 1)
    return True


def take_back(assignments: QuerySet[Assignment], project_id: int, *, reason: str) -> int:
    """Return unanswered assignments to the pool. Hold the project's lock, unless they are all on one task."""
    leased = assignments.filter(LEASED)
    list(locked(Task.objects.filter(pk__in=leased.values("task"))).values("pk"))
    rows = list(leased.values_list("pk", "task", "slot", "kind"))
    if rows:
        state = Case(When(kind=Kind.REWORK, then=Value(State.OWED.value)), default=Value(State.RETURNED.value))
        Assignment.objects.filter(pk__in=[pk for pk, *_ in rows]).update(state=state)
        freed = Counter(task for _, task, slot, kind in rows if slot and kind != Kind.REWORK)
        for slots in set(freed.values()):
            reopened = Task.objects.filter(pk__in=[task for task in freed if freed[task] == slots])
            reopened.update(open_slots=F("open_slots") + slots, priority=True)
        record("block.returned", None, project_id, reason=reason, tasks=[task for _, task, *_ in rows])
    return len(rows)


def send_afresh(member: Member) -> None:
    """What they were sent and have not answered is stamped anew when it is next sent."""
    hand(member.pk).filter(state=State.SENT).update(state=State.HELD)


def put_off(assignment: Assignment) -> None:
    """Move a locked assignment to the back of its holder's hand."""
    if assignment.leased:
        update(assignment, state=State.HELD, put_off=True, place=next_place(assignment.member_id))
        record("assignment.put_off", assignment.member.user_id, assignment.member.project_id, task=assignment.task_id)


def follow_first_look(look: Assignment) -> None:
    """The slot passes to a ruling by the same person, which is next in their hand."""
    update(look, state=State.SPARE)
    kept = {name: getattr(look, name) for name in ("task", "member", "slot", "dealt_at", "sent_at", "guideline")}
    Assignment.objects.create(**kept, kind=Kind.RULING, place=0)


def move_on(task: Task, state: Task.State, *, reads: int, slots: int = 0, topic: int = 0) -> None:
    """A locked task has all its round's reads, and nobody holds a slot. Say what it waits for now."""
    update(
        task,
        state=state,
        open_slots=slots,
        priority=slots > 0,
        topic=topic,
        reads_wanted=reads,
        fully_read_at=task.fully_read_at or timezone.now(),
    )


def withdraw(task: Task, *, rulings_too: bool) -> None:
    """Call off the unanswered work on a locked task. When its reads have changed, no ruling made on them stands."""
    called_off = task.assignments.filter(LEASED & READING if rulings_too else LEASED)
    called_off.exclude(kind__in=[*CHECKS, Kind.REWORK]).update(state=State.RETURNED)
    if rulings_too:
        rulings = task.assignments.exclude(READING)
        rulings.filter(state=State.DONE).update(state=State.SPARE)
        rulings.exclude(state=State.SPARE).update(state=State.VOID)
