from collections.abc import Iterable
from datetime import datetime
from typing import TypeVar

from django.db.models import Exists, OuterRef, QuerySet

from apps.core.prepared import prepared
from apps.guidelines.models import GuidelineVersion
from apps.reads.models import Decision, Read
from apps.tasks.models import State, Task
from apps.tasks.queries import CHECKS
from apps.tasks.slots import COUNTED

D = TypeVar("D", bound=Decision)


def of_record(decisions: QuerySet[D], until: datetime | None = None) -> QuerySet[D]:
    """The decisions that fill a slot and that no correction supersedes, now or at a past moment."""
    corrections = decisions.model._default_manager.filter(supersedes=OuterRef("pk"))
    if until:
        decisions, corrections = decisions.filter(created_at__lte=until), corrections.filter(created_at__lte=until)
    return decisions.filter(~Exists(corrections), status__in=COUNTED)


def counted(reads: QuerySet[Read]) -> QuerySet[Read]:
    """Those that stand behind a label now: no checks, and none that a guideline change has overtaken."""
    return of_record(reads).filter(assignment__state=State.DONE).exclude(kind__in=CHECKS)


def carried(decisions: Iterable[D], guideline: GuidelineVersion) -> tuple[list[D], list[D]]:
    """Those that hold under this version, with their answers in its terms; and those that do not."""
    holding, stale = list[D](), list[D]()
    for decision in decisions:
        answers = guideline.carry(decision.answers, decision.guideline_id)
        (stale if answers is None else holding).append(decision)
        decision.answers = decision.answers if answers is None else answers  # never stored: the table refuses updates
    return holding, stale


@prepared
def counted_of(task_id: int) -> QuerySet[Read]:
    reads = counted(Read.objects.filter(task=task_id))
    return reads.only("answers", "kind", "member", "text", "guideline", "assignment").order_by("pk")


def reads_of(task: Task, guideline: GuidelineVersion) -> list[Read]:
    return carried(counted_of(task.pk), guideline)[0]
