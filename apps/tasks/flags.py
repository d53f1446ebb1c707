"""Flags, recusals and exclusions."""

from django.utils import timezone

from apps.audit.actions import record
from apps.core.db import locked, write
from apps.core.errors import NotFound, Refusal
from apps.projects.models import Member
from apps.projects.queries import require
from apps.tasks.models import Assignment, Exclusion, Flag, State, Task
from apps.tasks.queries import hand, not_recused
from apps.tasks.slots import take_back

RECUSALS = [Flag.Reason.RECUSED, Flag.Reason.RECUSED_GROUP]


def raise_flag(assignment: Assignment, reason: str, note: str) -> bool:
    """False if this flag is raised already. It needs the locks of the member, the project and the task."""
    member, task = assignment.member, assignment.task
    if Flag.objects.filter(assignment=assignment, reason=reason, closed_at=None).exists():
        return False
    if assignment.state in (State.DONE, State.SPARE):
        raise Refusal("already_answered", "You have answered this item already.")
    flag = Flag.objects.create(project_id=member.project_id, assignment=assignment, reason=reason, note=note)
    if reason in RECUSALS:
        member.recusals.create(item=task.item, group=task.item.group if reason == Flag.Reason.RECUSED_GROUP else None)
        barred = Task.objects.filter(~not_recused(member), pk__in=hand(member.pk).values("task"))
        take_back(hand(member.pk).filter(task__in=barred), member.project_id, reason="recused")
    elif not task.aside:
        # At once and from everyone: the next reader should not see the identifiers too.
        _set_aside(task, Task.Aside.FLAGGED, member.project_id)
    record("flag.raised", member.user_id, member.project_id, flag=flag.pk, task=task.pk, reason=reason)
    return True


@write()
def decide_flag(coordinator: Member, flag: Flag, *, exclude_because: str | None) -> None:
    """Exclude the flagged item for a reason or, with none, put it back. That closes every flag on it."""
    require(coordinator, "coordinator")
    task = locked(Task.objects.filter(pk=flag.assignment.task_id, round__project=coordinator.project_id)).first()
    if task is None:
        raise NotFound
    if exclude_because:
        Exclusion.objects.update_or_create(task=task, defaults={"reason": exclude_because})
    else:
        Exclusion.objects.filter(task=task).delete()
    _set_aside(task, Task.Aside.EXCLUDED if exclude_because else Task.Aside.NO, coordinator.project_id)
    Flag.objects.filter(assignment__task=task, closed_at=None).update(closed_at=timezone.now())
    action = "task.excluded" if exclude_because else "task.put_back"
    record(action, coordinator.user_id, coordinator.project_id, flag=flag.pk, task=task.pk)


def _set_aside(task: Task, aside: Task.Aside, project_id: int) -> None:
    if aside:
        take_back(task.assignments.all(), project_id, reason=aside)
    Task.objects.filter(pk=task.pk).update(aside=aside, priority=True)  # the cursors may pass it meanwhile
