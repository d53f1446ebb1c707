from collections import Counter
from itertools import chain
from typing import Any

from django.db.models import Count, QuerySet, Sum

from apps.adjudication.actions import NEEDS_A_CAUSE
from apps.adjudication.models import LabelOfRecord, Ruling
from apps.adjudication.queries import standing
from apps.core.db import write
from apps.guidelines.models import GuidelineVersion
from apps.guidelines.questions import Choice
from apps.metrics.models import Summary
from apps.reads.models import Channel, Read
from apps.reads.queries import of_record
from apps.reads.visibility import Sight
from apps.tasks.models import Exclusion, Kind, Round, Task
from doubleread import stats


def summarise(sight: Sight) -> None:
    reads, rulings = sight.visible(Read.objects.all()), sight.visible(Ruling.objects.all())
    by_round = dict(_first_reads(reads, sight).values_list("round").annotate(count=Count("*")))
    versions = GuidelineVersion.objects.filter(project=sight.project_id).order_by("number")
    result = {
        "reads": sum(by_round.values()),
        "rounds": {round.slug: {"reads": by_round.get(round.pk, 0)} for round in sight.rounds},
        "versions": [
            _version(version, sight, reads.filter(guideline=version), rulings.filter(guideline=version))
            for version in versions
        ],
        # Apart, since nobody knows how their items were chosen or which guideline their readers had.
        "imported": [
            {"round": round.slug, **_agreement(version, sight, reads.filter(guideline=version), [round])}
            for round in sight.rounds
            for version in (versions if round.imported else [])
            if reads.filter(guideline=version, round=round).exists()
        ],
    }
    with write():
        Summary.objects.update_or_create(
            project_id=sight.project_id,
            checkpoint=sight.checkpoint,
            defaults={"result": result, "computed_at": sight.until},
        )


def _first_reads(reads: QuerySet[Read], sight: Sight) -> QuerySet[Read]:
    """Without tie-breaks: settling a conflict changes no agreement, and no count that a blind reader sees."""
    excluded = Exclusion.objects.values("task")
    return of_record(reads, sight.until).filter(kind=Kind.READ, pass_number=1).exclude(task__in=excluded)


def _version(
    version: GuidelineVersion, sight: Sight, reads: QuerySet[Read], rulings: QuerySet[Ruling]
) -> dict[str, Any]:
    drawn, settled = [round for round in sight.rounds if not round.imported], standing(rulings)
    return {
        **_agreement(version, sight, reads.filter(task__reason=Task.Reason.RANDOM), drawn),
        "seconds": {"read": _pace(reads.exclude(channel=Channel.IMPORT)), "ruling": _pace(rulings)},
        "causes": dict(Counter(settled.filter(kind__in=NEEDS_A_CAUSE).values_list("cause", flat=True))),
        "rechecks": _rechecks(settled.filter(kind=Kind.RECHECK)),
    }


def _agreement(version: GuidelineVersion, sight: Sight, reads: QuerySet[Read], rounds: list[Round]) -> dict[str, Any]:
    # A round with no second read has no pairs, and its mix of labels would only distort the chance correction.
    counted = _first_reads(reads, sight).filter(round__in=[round for round in rounds if round.first_reads > 1])
    counted = counted.filter(task__fully_read_at__lte=sight.until)  # a lone read would show through the prevalence
    questions = [question for question in version.questions if isinstance(question, Choice)]
    columns: dict[str, tuple[list[int], list[int], list[str]]] = {question.key: ([], [], []) for question in questions}
    abstentions, reads_of_task = Counter[str](), Counter[int]()
    for task, reader, answers in counted.values_list("task", "member", "answers").iterator():
        reads_of_task[task] += 1
        for key, label in answers.items():
            if label is None:
                abstentions[key] += 1
            elif key in columns:
                tasks, readers, labels = columns[key]
                tasks.append(task)
                readers.append(reader)
                labels.append(label)
    left_open = LabelOfRecord.objects.filter(task__in=counted.values("task"), method=LabelOfRecord.Method.OPEN)
    paired = {task for task, count in reads_of_task.items() if count > 1}
    return {
        "version": version.number,
        "questions": {
            q.key: stats.agreement(*columns[q.key], categories=list(q.names), ordered=q.type == "ordinal")
            for q in questions
        },
        "abstentions": dict(abstentions),
        "conflicts": {"items": len(paired), "conflicts": len(paired & set(left_open.values_list("task", flat=True)))},
    }


def _rechecks(rechecks: QuerySet[Ruling]) -> dict[str, Any]:
    """Only a label that a recheck overturned cites it."""
    made = set(rechecks.values_list("pk", flat=True))
    cited = LabelOfRecord.objects.filter(task__in=rechecks.values("task")).values_list("rulings", flat=True)
    overturned = len(made.intersection(chain.from_iterable(cited.iterator())))
    return {"items": len(made), "overturned": overturned, "share": stats.share(overturned, len(made))}


def _pace(decisions: QuerySet[Read] | QuerySet[Ruling]) -> dict[str, Any]:
    """A correction takes time but is not another decision."""
    seconds = [one or 0 for one in decisions.filter(supersedes=None).values_list("seconds", flat=True)]
    total = decisions.aggregate(total=Sum("seconds"))["total"] or 0
    return {"decisions": len(seconds), "median": stats.median(seconds), "total": round(total, 1)}
