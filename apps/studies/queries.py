"""What the overview shows, for the page and the API alike."""

from typing import Any

from django.db.models import Count, QuerySet

from apps.metrics.queries import reads_by_round
from apps.projects.models import Member, Project
from apps.projects.queries import members
from apps.reads import visibility
from apps.reads.visibility import Blind, Reason, Sight
from apps.tasks.models import Task
from apps.tasks.queries import ROLE_FOR
from apps.workflow.work import KINDS, waiting

COUNT_UP_TO = 1000


def own_work(member: Member) -> dict[str, int]:
    return {name: waiting(member, kind, COUNT_UP_TO) for name, kind in KINDS.items() if ROLE_FOR[kind] in member.roles}


def sight_if_any(member: Member) -> Sight | None:
    try:
        return visibility.look(member, Reason.STATISTICS) if member.coordinator else None
    except Blind:
        return None


def _by_state(tasks: QuerySet[Task]) -> dict[tuple[int, str], int]:
    return {(round, state): count for round, state, count in tasks.values_list("round", "state").annotate(Count("pk"))}


def progress(project: Project, sight: Sight | None) -> list[dict[str, Any]]:
    """Each round's progress. Whether a task is resolved tells whether its readers agreed, so that needs a sight."""
    reads, seen = reads_by_round(project.pk), _by_state(sight.tasks()) if sight else None
    rounds = []
    for round in project.rounds.all():
        figures = {
            "slug": round.slug,
            "purpose": round.purpose,
            "sealed": round.sealed,
            "tasks": round.size,
            "reads_per_task": round.reads,
            "reads_wanted": round.size * round.reads,
            "reads": reads.get(round.slug, 0),
            "fully_read": round.size - round.tasks.filter(state=Task.State.READING).count(),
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
    for round in project.rounds.all():
        free_to_rule = (member.adjudicator and (not member.reader or readers > round.reads) for member in team)
        if readers < round.reads:
            found.append(
                f"Round {round.slug} needs {round.reads} reads of each item, and the readers number {readers}."
            )
        elif round.reads > 1 and not any(free_to_rule):
            found.append(f"Conflicts in round {round.slug} will wait for an adjudicator who has not read their items.")
    return found
