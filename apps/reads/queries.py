from datetime import datetime
from typing import TypeVar

from django.db.models import Exists, OuterRef, QuerySet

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


def reads_of(task: Task) -> list[Read]:
    return list(of_record(Read.objects.filter(task=task, pass_number=task.pass_number)).order_by("pk"))
