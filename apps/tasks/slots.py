"""Filling and reopening slots. A task's state and open slots change only here and in dealing, under its lock."""

from collections import Counter
from collections.abc import Iterable
from itertools import count
from uuid import UUID

from django.db import models
from django.db.models import F, QuerySet
from django.utils import timezone

from apps.audit.actions import record
from apps.core.db import locked
from apps.core.errors import NotFound
from apps.guidelines.models import GuidelineVersion
from apps.projects.models import Member
from apps.tasks.models import LEASED, Assignment, Kind, State, Task
from apps.tasks.queries import TASK_STATE_FOR


class Status(models.TextChoices):
    """How an answer stood when it arrived."""

    ON_TIME = "on_time"
    LATE = "late"  # its lease had lapsed, and it still filled a slot
    SURPLUS = "surplus"  # it filled no slot
    STALE = "stale"  # what it was made on had changed


COUNTED = [Status.ON_TIME, Status.LATE]


def first_free_slot(task: Task, assignments: Iterable[Assignment]) -> int:
    live = (State.HELD, State.SENT, State.DONE)
    taken = {other.slot for other in assignments if other.state in live and other.pass_number == task.pass_number}
    return next(slot for slot in count(1) if slot not in taken)


def send(assignments: list[Assignment], guideline: GuidelineVersion) -> None:
    sent = {"state": State.SENT, "sent_at": timezone.now(), "guideline": guideline}
    Assignment.objects.filter(pk__in=[assignment.pk for assignment in assignments], state=State.HELD).update(**sent)


def lock_assignment(member: Member, assignment_id: UUID) -> Assignment:
    """One of this person's assignments, with its task locked."""
    own = Assignment.objects.filter(pk=assignment_id, member=member, sent_at__isnull=False)
    task = next(iter(locked(Task.objects.filter(pk__in=own.values("task")).select_related("round"))), None)
    if task is None:
        raise NotFound
    assignment = own.select_related("guideline").get()  # read after the lock, so that its state is current
    assignment.task, assignment.member = task, member
    return assignment


def fill(assignment: Assignment, *, eligible: bool) -> Status:
    """Mark a locked assignment answered, and say whether its answer counts."""
    task, leased = assignment.task, assignment.state in (State.HELD, State.SENT)
    if assignment.state == State.VOID or assignment.pass_number != task.pass_number:
        status = Status.STALE
    elif not eligible or task.state != TASK_STATE_FOR[assignment.kind]:
        status = Status.SURPLUS
        if leased:
            take_back(Assignment.objects.filter(pk=assignment.pk), assignment.member.project_id, reason="ineligible")
    elif leased:
        status = Status.ON_TIME
    else:
        status = Status.LATE
        _retake_slot(assignment)
    assignment.state = State.DONE if status in COUNTED else State.SPARE
    assignment.save(update_fields=["state", "slot"])
    return status


def _retake_slot(assignment: Assignment) -> None:
    """A late answer is work already done, so it goes before a lease that has no answer yet."""
    task = assignment.task
    if not task.open_slots:
        least_begun = task.assignments.filter(LEASED).order_by("state", "-dealt_at")[0]  # "held" sorts before "sent"
        take_back(Assignment.objects.filter(pk=least_begun.pk), assignment.member.project_id, reason="late_answer")
    assignment.slot = first_free_slot(task, task.assignments.all())
    Task.objects.filter(pk=task.pk).update(open_slots=F("open_slots") - 1)


def take_back(assignments: QuerySet[Assignment], project_id: int, *, reason: str) -> int:
    """Return unanswered assignments to the pool. Hold the project's lock, unless they are all on one task."""
    leased = assignments.filter(LEASED)
    list(locked(Task.objects.filter(pk__in=leased.values("task"))).values("pk"))
    tasks = dict(leased.values_list("pk", "task"))
    if tasks:
        Assignment.objects.filter(pk__in=tasks).update(state=State.RETURNED)
        freed = Counter(tasks.values())
        for slots in set(freed.values()):
            reopened = Task.objects.filter(pk__in=[task for task in freed if freed[task] == slots])
            reopened.update(open_slots=F("open_slots") + slots, priority=True)
        record("block.returned", None, project_id, reason=reason, tasks=list(freed))
    return len(tasks)


def move_on(task: Task, *, conflict: bool) -> None:
    """A locked task has all its reads: it now waits for a ruling, or is resolved."""
    task.state = Task.State.CONFLICT if conflict else Task.State.RESOLVED
    task.open_slots, task.priority = int(conflict), conflict
    task.fully_read_at = task.fully_read_at or timezone.now()
    task.save(update_fields=["state", "open_slots", "priority", "fully_read_at"])


def void_rulings(task: Task) -> None:
    """The reads of a locked task have changed, so no ruling made or begun on the old ones may stand."""
    rulings = task.assignments.filter(kind=Kind.RULING)
    rulings.filter(state=State.DONE).update(state=State.SPARE)
    rulings.exclude(state=State.SPARE).update(state=State.VOID)
