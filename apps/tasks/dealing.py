"""Dealing blocks of tasks, at a cost that depends on neither the round's size nor the reader's past work."""

import random
from collections import defaultdict
from math import ceil

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from apps.audit.actions import record
from apps.core.db import locked
from apps.projects.models import Member
from apps.tasks.models import Assignment, Cursor, Kind, Round, State, Task
from apps.tasks.queries import ROLE_FOR, tasks_for
from apps.tasks.slots import first_free_slot, take_back

BLOCK = 20
LOOK_AHEAD = 10 * BLOCK


def deal(member: Member, kind: Kind, allowed: Q, *, after_place: int) -> bool:
    """Lease this person a block of the `allowed` tasks, if there is one. Hold the member's and project's locks."""
    tasks = tasks_for(member, kind).filter(allowed)
    team = Member.objects.filter((ROLE_FOR[kind], True), project=member.project_id).count()
    for round in Round.objects.filter(project=member.project_id):
        while block := _pick(member, kind, round, tasks.filter(round=round, open_slots__gt=0), team):
            if _lease(member, kind, tasks.filter(pk__in=block), after_place):
                return True
    return False


def _pick(member: Member, kind: Kind, round: Round, tasks: QuerySet[Task], team: int) -> list[int]:
    """The first open tasks in the draw's order, which are those that others have begun, so pairs complete early."""

    def share(queue: QuerySet[Task]) -> list[tuple[int, int]]:
        found = list(queue.order_by("position").values_list("pk", "position")[:LOOK_AHEAD])
        return found[: min(BLOCK, ceil(len(found) / min(team, LOOK_AHEAD // BLOCK)))]  # less when little is left

    # `priority=True` would compile to a bare column, with which SQLite does not use the index.
    block = share(tasks.filter(priority__in=[True]))
    if not block and kind == Kind.READ:
        cursor, _ = Cursor.objects.get_or_create(member=member, round=round)
        if cursor.position < round.size:
            block = share(tasks.filter(priority__in=[False], position__gt=cursor.position))
            cursor.position = block[-1][1] if block else round.size
            cursor.save(update_fields=["position"])
    return [pk for pk, _ in block]


def _lease(member: Member, kind: Kind, block: QuerySet[Task], after_place: int) -> bool:
    # Checked again under the tasks' locks: a late answer may just have taken a slot.
    tasks = list(locked(block.filter(open_slots__gt=0)))
    if not tasks:
        return False
    random.shuffle(tasks)
    earlier = defaultdict(list)
    for assignment in Assignment.objects.filter(task__in=tasks):
        earlier[assignment.task_id].append(assignment)
    now, leases = timezone.now(), []
    for place, task in enumerate(tasks, after_place + 1):
        # An assignment that was taken back keeps its id, so an answer still in an outbox finds it.
        wanted = (member.pk, kind, task.pass_number, State.RETURNED)
        returned = (old for old in earlier[task.pk] if (old.member_id, old.kind, old.pass_number, old.state) == wanted)
        lease = next(returned, None) or Assignment(task=task, member=member, kind=kind, pass_number=task.pass_number)
        lease.slot = first_free_slot(task, earlier[task.pk])
        lease.state, lease.dealt_at, lease.place = State.HELD, now, place
        leases.append(lease)
    changed = ["slot", "state", "dealt_at", "place"]
    Assignment.objects.bulk_create(leases, update_conflicts=True, unique_fields=["id"], update_fields=changed)
    Task.objects.filter(pk__in=[task.pk for task in tasks]).update(open_slots=F("open_slots") - 1)
    record("block.dealt", member.user_id, member.project_id, kind=kind, tasks=[task.pk for task in tasks])
    return True


def free_unsent(member: Member, kind: Kind, allowed: Q) -> bool:
    """Take back what others hold and have not been sent, so that nobody idles while a colleague is away."""
    others = Member.objects.filter(project=member.project_id).exclude(pk=member.pk)
    held = Assignment.objects.filter(member__in=others, state=State.HELD, kind=kind)
    wanted = tasks_for(member, kind).filter(allowed, pk__in=held.values("task"), open_slots=0)
    held = held.filter(task__in=list(wanted.values_list("pk", flat=True)[:BLOCK]))
    # Someone whose lock is taken is at work this instant, and keeps their block.
    away = list(locked(others.filter(pk__in=held.values("member")), skip_locked=True))
    return take_back(held.filter(member__in=away), member.project_id, reason="unsent") > 0
