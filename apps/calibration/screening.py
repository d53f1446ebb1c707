"""Non-experts' reads. They fill no slot: each becomes a prediction, which triage may act on."""

from django.db.models import QuerySet

from apps.calibration.dealing import lease, open_to
from apps.projects.models import Member
from apps.reads.models import Read
from apps.suggestions.models import Assistance, Prediction, Predictor
from apps.tasks.dealing import BLOCK
from apps.tasks.models import Assignment, Kind, Round, State, Task

NAME = "Non-experts"


def _rounds(member: Member) -> QuerySet[Assistance]:
    """Paused ones too, so that screening can come before the experts."""
    running = [Round.State.OPEN, Round.State.PAUSED, Round.State.CLOSED]
    return Assistance.objects.filter(
        round__project=member.project_id, round__state__in=running, screening=True
    ).order_by("round__order")


def to_screen(member: Member, limit: int) -> int:
    return sum(
        Task.objects.filter(open_to(member), round=use.round_id, pk__gt=use.screened_to)[:limit].count()
        for use in _rounds(member)
    )


def deal_screening(member: Member) -> bool:
    """It needs the member's and the project's locks."""
    for use in _rounds(member):
        tasks = Task.objects.filter(open_to(member), round=use.round_id)
        returned = Assignment.objects.filter(kind=Kind.SCREEN, state=State.RETURNED)
        if block := list(tasks.filter(pk__in=returned.values("task"))[:BLOCK]):
            returned.filter(task__in=block).exclude(member=member).update(state=State.VOID)
        elif block := list(tasks.filter(pk__gt=use.screened_to).order_by("pk")[:BLOCK]):
            Assistance.objects.filter(pk=use.pk).update(screened_to=block[-1].pk)
        for task in block:
            lease(member, task, Kind.SCREEN)
        if block:
            return True
    return False


def as_prediction(read: Read) -> None:
    """One who is unsure clears nothing."""
    found, _ = Predictor.objects.get_or_create(
        project_id=read.member.project_id, kind=Predictor.Kind.NON_EXPERTS, name=NAME, version="(people)"
    )
    answers = {} if read.unsure else {key: answer for key, answer in read.values.items() if answer is not None}
    Prediction.objects.get_or_create(
        {"answers": answers, "guideline": read.guideline}, predictor=found, item_id=read.task.item_id
    )
