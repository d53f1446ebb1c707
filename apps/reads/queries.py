from datetime import datetime
from typing import TypeVar

from django.db.models import Exists, OuterRef, QuerySet

from apps.core.prepared import prepared
from apps.reads.models import Decision, Read
from apps.tasks.models import Task
from apps.tasks.slots import COUNTED

D = TypeVar("D", bound=Decision)


def of_record(decisions: QuerySet[D], until: datetime | None = None) -> QuerySet[D]:
    """The decisions that fill a slot and that no correction supersedes, now or at a past moment."""
    corrections = decisions.model._default_manager.filter(supersedes=OuterRef("pk"))
    if until:
        decisions, corrections = decisions.filter(created_at__lte=until), corrections.filter(created_at__lte=until)
    return decisions.filter(~Exists(corrections), status__in=COUNTED)


@prepared
def _reads_of(task_id: int, pass_number: int) -> QuerySet[Read]:
    reads = of_record(Read.objects.filter(task=task_id, pass_number=pass_number))
    return reads.only("answers", "kind", "member", "text", "guideline").order_by("pk")


def reads_of(task: Task) -> list[Read]:
    return _reads_of(task.pk, task.pass_number)
