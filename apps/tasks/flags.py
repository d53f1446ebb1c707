"""Flags, recusals and exclusions."""

from collections.abc import Collection

from django.utils import timezone

from apps.audit.actions import record
from apps.core.db import locked, write
from apps.core.errors import Refusal
from apps.projects.actions import lock_member
from apps.projects.models import Member
from apps.projects.queries import require
from apps.tasks.models import Assignment, Cursor, Exclusion, Flag, Task
from apps.tasks.queries import hand, recused
from apps.tasks.slots import take_back

TWIN_OF_AN_EXAMPLE = "Its text is a worked example in the guideline."
ERASED = "Its content was erased."
RECUSALS = [Flag.Reason.RECUSED, Flag.Reason.RECUSED_GROUP]


def raise_flag(assignment: Assignment, reason: str, note: str) -> bool:
    """False if this flag is raised already. It needs the locks of the member, the project and the task."""
    member, task = assignment.member, assignment.task
    if Flag.objects.filter(assignment=assignment, reason=reason, closed_at=None).exists():
        return False
    note = "" if task.item.erased else note
    flag = Flag.objects.create(project_id=member.project_id, assignment=assignment, reason=reason, note=note)
    if reason in RECUSALS:
        group = task.item.group if reason == Flag.Reason.RECUSED_GROUP else None
        member.recusals.create(flag=flag, item=task.item, group=group)
        barred = Task.objects.filter(recused(member), pk__in=hand(member.pk).values("task"))
        take_back(hand(member.pk).filter(task__in=barred), member.project_id, reason="recused")
    elif not task.aside:
        # At once and from everyone: the next reader should not see the identifiers too.
        _set_aside(task, Task.Aside.FLAGGED, member.project_id)
    record("flag.raised", member.user_id, member.project_id, flag=flag.pk, task=task.pk, reason=reason)
    return True


@write()
def decide_flag(coordinator: Member, flag: Flag, *, exclude_because: str | None) -> None:
    """Exclude the flagged item for a reason, which closes all its flags. With none, close this flag and keep it."""
    require(coordinator, "coordinator")
    task = locked(Task.objects.filter(pk=flag.assignment.task_id)).get()
    # An early close has left it out for good, or a release and a later guideline have fixed it.
    if (
        task.position > task.round.size
        or (task.round.frozen_under_id and task.aside == Task.Aside.EXCLUDED)
        or task.item.erased
    ):
        Flag.objects.filter(assignment__task=task, closed_at=None).update(closed_at=timezone.now())
        record("flag.closed", coordinator.user_id, flag.project_id, flag=flag.pk, task=task.pk)
        return
    still_open = Flag.objects.filter(assignment__task=task, closed_at=None)
    (still_open if exclude_because else still_open.filter(pk=flag.pk)).update(closed_at=timezone.now())
    if exclude_because:
        Exclusion.objects.update_or_create(task=task, defaults={"reason": exclude_because})
        _set_aside(task, Task.Aside.EXCLUDED, flag.project_id)
    # Taking note of a recusal changes nothing for the item, and a worked example is never read again.
    elif (flag.closed_at or flag.reason not in RECUSALS) and not _out_for_good(task):
        Exclusion.objects.filter(task=task).delete()
        _set_aside(
            task, Task.Aside.FLAGGED if still_open.exclude(reason__in=RECUSALS) else Task.Aside.NO, flag.project_id
        )
    action = "task.excluded" if exclude_because else "task.kept"
    record(action, coordinator.user_id, flag.project_id, flag=flag.pk, task=task.pk)


@write()
def lift_recusal(coordinator: Member, flag: Flag) -> None:
    """For one made by mistake."""
    require(coordinator, "coordinator")
    member = lock_member(flag.assignment.member)
    if not member.recusals.filter(flag=flag).delete()[0]:
        raise Refusal("no_recusal", "This flag holds no recusal.")
    Flag.objects.filter(pk=flag.pk).update(closed_at=timezone.now())
    Cursor.objects.filter(member=member).update(turn=0)  # they have passed the items that the recusal barred
    record("recusal.lifted", coordinator.user_id, flag.project_id, flag=flag.pk)


def _out_for_good(task: Task) -> bool:
    return (
        task.aside in Task.RETIRED
        or Exclusion.objects.filter(task=task, reason__in=[TWIN_OF_AN_EXAMPLE, ERASED]).exists()
    )


def take_out_of_reading(project_id: int, item_ids: Collection[int], *, erased: bool = False) -> None:
    """Items whose text now stands in the guideline, or is gone. Hold the project's lock.

    One that is fully read keeps its reads and its label: leaving out the hard cases would flatter the agreement.
    """
    aside, reason = (Task.Aside.ERASED, ERASED) if erased else (Task.Aside.EXAMPLE, TWIN_OF_AN_EXAMPLE)
    found = Task.objects.filter(item__in=item_ids).exclude(aside__in=[aside, Task.Aside.ERASED, Task.Aside.EXCLUDED])
    if read := dict(locked(found.order_by("pk")).values_list("pk", "fully_read_at")):
        unread = [pk for pk, at in read.items() if at is None]
        take_back(Assignment.objects.filter(task__in=read), project_id, reason=aside)
        Task.objects.filter(pk__in=read).update(aside=aside)
        Task.objects.filter(pk__in=unread).update(aside=Task.Aside.EXCLUDED)
        Exclusion.objects.bulk_create(Exclusion(task_id=pk, reason=reason) for pk in unread)
        record("task.erased" if erased else "task.made_example", None, project_id, tasks=list(read))


def _set_aside(task: Task, aside: Task.Aside, project_id: int) -> None:
    if aside:
        take_back(task.assignments.all(), project_id, reason=aside)
    Task.objects.filter(pk=task.pk).update(aside=aside, priority=True)  # the cursors may pass it meanwhile
