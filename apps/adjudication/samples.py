"""A round's labels as a yardstick for a model: a random sample, labelled by experts who had no help."""

from typing import NamedTuple

from django.db.models import Min, Q

from apps.adjudication.models import LabelOfRecord
from apps.guidelines.models import GuidelineVersion
from apps.guidelines.questions import Choice
from apps.reads.models import Read
from apps.reads.visibility import Sight
from apps.tasks.models import Round, Task


class Case(NamedTuple):
    item: int
    unit: int  # its group, or else its content
    stratum: int
    label: str
    weight: float


def unfit(round: Round) -> str | None:
    if round.imported or round.for_reference:
        return "was not drawn for reading"
    if round.steered or Read.objects.filter(round=round, assisted=True).exists():
        return "was labelled with a model's help"
    return None


def sample_of(sight: Sight, round: Round, guideline: GuidelineVersion, question: Choice) -> list[Case]:
    """As far along the draw's order as all is settled, since what settles first is easier.

    It is empty while a stratum has no label.
    """
    tasks = round.tasks.filter(position__lte=round.size, aside__in=[Task.Aside.NO, Task.Aside.FLAGGED])
    unsettled = tasks.filter(
        ~Q(state=Task.State.RESOLVED) | ~sight.covers if sight.checkpoint else ~Q(state=Task.State.RESOLVED)
    )
    end = unsettled.aggregate(first=Min("position"))["first"] or round.size + 1
    labels = LabelOfRecord.objects.filter(
        task__in=tasks.filter(position__lt=end), question=question.key, created_at__lte=sight.until
    )
    columns = "task__item", "task__item__group", "task__item__fingerprint", "task__stratum", "label", "guideline"
    last = {row[0]: row for row in labels.order_by("pk").values_list(*columns).iterator(5000)}
    found = [
        (item, group or fingerprint, stratum, now)
        for item, group, fingerprint, stratum, label, version in last.values()
        if (now := (guideline.carry({question.key: label}, version) or {}).get(question.key))
    ]
    sizes = [0] * len(round.strata)
    for _, _, stratum, _ in found:
        sizes[stratum] += 1
    if any(one["population"] and not size for one, size in zip(round.strata, sizes, strict=True)):
        return []
    return [Case(*row, round.strata[row[2]]["population"] / sizes[row[2]]) for row in found]
