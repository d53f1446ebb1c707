"""Dealing blocks of tasks, at a cost that depends on neither the round's size nor the reader's past work."""

import random
from collections import defaultdict
from collections.abc import Iterator
from math import ceil

from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from apps.audit.actions import record
from apps.core.db import locked
from apps.projects.models import Member
from apps.tasks.models import Assignment, Cursor, Kind, Round, State, Task
from apps.tasks.queries import CHECKS, KINDS_IN, ROLE_FOR, STATES_FOR, Queue, owed, rounds_for
from apps.tasks.slots import first_free_slot, next_place, take_back

BLOCK = 20
LARGE_TEAM = 10  # beyond it, a block shrinks no sooner


def deal(member: Member, queue: Queue, tasks: QuerySet[Task], first: int | None) -> list[Assignment]:
    """Lease this person a block of these tasks, by preference from round `first`.

    Hold the member's and the project's locks.
    """
    if queue == Queue.READ and (rework := _rework(member)):
        return rework
    if queue != Queue.CONSENSUS:  # a meeting is for everyone who read the task, so it has no slots
        tasks = tasks.filter(open_slots__gt=0)
    team = Member.objects.filter((ROLE_FOR[queue], True), project=member.project_id).count()
    for round in sorted(rounds_for(member, queue), key=lambda round: round.pk != first):
        for block in _blocks(member, queue, round, tasks.filter(round=round), min(team, LARGE_TEAM)):
            # Checked again under the tasks' locks: a late answer may just have taken a slot.
            if still_open := list(locked(tasks.filter(pk__in=block))):
                return _lease(member, queue, round, still_open)
    return []


def _rework(member: Member) -> list[Assignment]:
    """It comes first: until it is done, labels that were paid for are stale."""
    if not Assignment.objects.filter(member=member, kind=Kind.REWORK, state=State.OWED).exists():
        return []
    block = list(owed(member).select_related("task__round")[:BLOCK])
    random.shuffle(block)
    for place, assignment in enumerate(block, next_place(member.pk)):
        assignment.state, assignment.dealt_at, assignment.place = State.HELD, timezone.now(), place
    if block:
        Assignment.objects.bulk_update(block, ["state", "dealt_at", "place"])
        record("block.dealt", member.user_id, member.project_id, queue=Queue.READ, tasks=[one.task_id for one in block])
    return block


def _blocks(member: Member, queue: Queue, round: Round, tasks: QuerySet[Task], team: int) -> Iterator[list[int]]:
    """The first open tasks in the draw's order, which are those that others have begun, so pairs complete early."""

    def share(waiting: QuerySet[Task]) -> dict[int, int]:
        found = list(waiting.order_by("topic", "turn").values_list("pk", "turn")[: BLOCK * team])
        return dict(found[: ceil(len(found) / team)])  # less when little is left

    seen = Assignment.objects.filter(task=OuterRef("pk"), member=member, state=State.RETURNED, sent_at__isnull=False)
    for state in STATES_FOR[queue]:
        # `priority=True` would compile to a bare column, with which SQLite does not use the index.
        urgent = tasks.filter(state=state, priority__in=[True])
        while block := share(urgent):
            # What they were sent before goes first: it may have a draft, and has already counted toward their cap.
            yield list(urgent.filter(Exists(seen)).values_list("pk", flat=True)[:BLOCK]) or list(block)
    if queue == Queue.READ:
        cursor, _ = Cursor.objects.get_or_create(member=member, round=round)
        while cursor.turn < round.drawn:
            block = share(tasks.filter(priority__in=[False], topic=0, turn__gt=cursor.turn))
            cursor.turn = max(block.values(), default=round.drawn)
            cursor.save(update_fields=["turn"])
            yield list(block)


def _lease(member: Member, queue: Queue, round: Round, tasks: list[Task]) -> list[Assignment]:
    if queue == Queue.READ:
        random.shuffle(tasks)
        tasks.sort(key=lambda task: task.batch)
    else:  # like conflicts together, and in one order for two people who meet
        tasks.sort(key=lambda task: (task.topic, task.turn))
    earlier = defaultdict(list)
    for assignment in Assignment.objects.filter(task__in=tasks):
        earlier[assignment.task_id].append(assignment)
    now, leases = timezone.now(), []
    for place, task in enumerate(tasks, next_place(member.pk)):
        own = [old for old in earlier[task.pk] if old.member_id == member.pk and old.kind not in CHECKS]
        kind = _kind(queue, round, task, own)
        # An assignment that was taken back keeps its id, so an answer still in an outbox finds it.
        returned = (old for old in own if old.state == State.RETURNED and old.kind in KINDS_IN[queue])
        lease = next(returned, None) or Assignment(task=task, member=member)
        lease.slot = None if queue == Queue.CONSENSUS else first_free_slot(earlier[task.pk])
        lease.kind, lease.state, lease.dealt_at, lease.place = kind, State.HELD, now, place
        leases.append(lease)
    changed, ids = ["kind", "slot", "state", "dealt_at", "place"], [task.pk for task in tasks]
    Assignment.objects.bulk_create(leases, update_conflicts=True, unique_fields=["id"], update_fields=changed)
    if queue != Queue.CONSENSUS:
        Task.objects.filter(pk__in=ids).update(open_slots=F("open_slots") - 1)
    record("block.dealt", member.user_id, member.project_id, queue=queue, tasks=ids)
    return leases


def _kind(queue: Queue, round: Round, task: Task, own: list[Assignment]) -> Kind:
    if queue == Queue.READ:
        return task.kind_of_read
    if queue == Queue.CONSENSUS:
        return Kind.CONSENSUS
    if task.state == Task.State.RECHECK:
        return Kind.RECHECK
    has_looked = any(old.state == State.SPARE for old in own)
    return Kind.FIRST_LOOK if round.settle == Round.Settle.BLIND_FIRST and not has_looked else Kind.RULING


def free_unsent(member: Member, queue: Queue, tasks: QuerySet[Task]) -> bool:
    """Take back what others hold and have not been sent, so that nobody idles while a colleague is away."""
    others = Member.objects.filter(project=member.project_id).exclude(pk=member.pk)
    held = Assignment.objects.filter(member__in=others, state=State.HELD, kind__in=KINDS_IN[queue], slot__isnull=False)
    held = held.exclude(kind=Kind.REWORK)
    wanted = tasks.filter(pk__in=held.values("task"), open_slots=0).values_list("pk", "round")
    rounds = {round.pk for round in rounds_for(member, queue)}
    held = held.filter(task__in=[pk for pk, round in wanted if round in rounds][:BLOCK])
    # Someone whose lock is taken is at work this instant, and keeps their block.
    away = list(locked(others.filter(pk__in=held.values("member")), skip_locked=True))
    return take_back(held.filter(member__in=away), member.project_id, reason="unsent") > 0
