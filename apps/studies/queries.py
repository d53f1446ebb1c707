"""What the overview shows, for the page and the API alike."""

from collections import Counter
from typing import Any

from django.db.models import Count, Exists, OuterRef, QuerySet

from apps.adjudication.queries import always_free_to_rule, free_to_read, readers_meet
from apps.metrics.queries import reads_by_round
from apps.projects.models import Member, Project
from apps.projects.queries import members
from apps.reads import visibility
from apps.reads.models import Exposure
from apps.reads.visibility import Blind, Reason, Sight
from apps.tasks.models import Recusal, Round, Task
from apps.tasks.queries import ROLE_FOR, Queue, has_read
from apps.workflow.work import waiting

COUNT_UP_TO = 1000


def own_work(member: Member) -> dict[str, int]:
    queues = [queue for queue in Queue if queue != Queue.CONSENSUS or readers_meet(member.project)]
    return {queue: waiting(member, queue, COUNT_UP_TO) for queue in queues if ROLE_FOR[queue] in member.roles}


def sight_if_any(member: Member) -> Sight | None:
    try:
        return visibility.look(member, Reason.STATISTICS) if member.coordinator else None
    except Blind:
        return None


def _by_state(tasks: QuerySet[Task]) -> dict[tuple[int, str], int]:
    counts = tasks.exclude(aside=Task.Aside.EXCLUDED).values_list("round", "state").annotate(count=Count("*"))
    return {(round, state): count for round, state, count in counts}


def progress(project: Project, sight: Sight | None) -> list[dict[str, Any]]:
    """Each round's progress. Whether a task is resolved tells whether its readers agreed, so that needs a sight."""
    reads, seen = reads_by_round(project.pk), _by_state(sight.tasks()) if sight else None
    rounds = []
    for round in project.rounds.all():
        counts = round.tasks.exclude(aside=Task.Aside.EXCLUDED).aggregate(all=Count("*"), read=Count("fully_read_at"))
        figures = {
            "slug": round.slug,
            "purpose": round.purpose,
            "sealed": round.sealed,
            "tasks": counts["all"],
            "excluded": round.size - counts["all"],
            "reads_per_task": round.reads,
            "reads_wanted": counts["all"] * round.reads,
            "reads": reads.get(round.slug, 0),
            "fully_read": counts["read"],
        }
        if seen is not None:
            figures["resolved"] = seen.get((round.pk, Task.State.RESOLVED), 0)
            figures["conflicts"] = seen.get((round.pk, Task.State.CONFLICT), 0)
        rounds.append(figures)
    return rounds


def gaps(project: Project) -> list[str]:
    """Why this team cannot finish these rounds."""
    team = list(members(project))
    readers = sum(member.reader for member in team)
    found = [] if any(member.coordinator for member in team) else ["Nobody is a coordinator."]
    cannot_meet = Recusal.objects.filter(member__project=project, member__reader=True, group__isnull=False).exists()
    for round in project.rounds.all():
        by_ruling = round.reads > 1 and round.settle in (Round.Settle.ADJUDICATOR, Round.Settle.BLIND_FIRST)
        adjudicators = (
            round.panel if by_ruling or round.panel > 1 else int(round.recheck > 0 or (round.reads > 1 and cannot_meet))
        )
        if readers < round.most_reads:
            found.append(f"Round {round.slug} needs {round.most_reads} readers, and has {readers}.")
        elif always_free_to_rule(team, round) < adjudicators:
            people = "an adjudicator who has" if adjudicators == 1 else f"{adjudicators} adjudicators who have"
            found.append(f"Some items of round {round.slug} will wait for {people} not read them or recused.")
    if stuck := _lacking_readers([member for member in team if member.reader], project):
        found.append(f"Too few readers are free to read {stuck:,} of the items, having seen their reads or recused.")
    return found


def _lacking_readers(readers: list[Member], project: Project) -> int:
    unread = Task.objects.filter(
        round__in=list(project.rounds.filter(reads__lte=len(readers))), state=Task.State.READING, fully_read_at=None
    ).exclude(aside=Task.Aside.EXCLUDED)
    barring = Exposure.objects.exclude(reason__in=[Reason.ADJUDICATION, *visibility.ONLY_FULLY_READ])
    # Few readers are ever barred from an item that lacks a read, so few are looked at.
    suspects = Member.objects.filter(
        Exists(barring.filter(member=OuterRef("pk"))) | Exists(Recusal.objects.filter(member=OuterRef("pk"))),
        project=project,
        reader=True,
    )
    barred = Counter[tuple[int, int]]()
    for reader in suspects:
        closed = unread.filter(~free_to_read(reader), ~has_read(reader))
        barred.update(closed.values_list("pk", "reads_wanted")[:COUNT_UP_TO])
    return sum(len(readers) - count < wanted for (_, wanted), count in barred.items())
