from collections import Counter
from typing import Any

from django.db.models import Count, QuerySet, Sum

from apps.adjudication.models import Ruling
from apps.core.db import write
from apps.guidelines.models import GuidelineVersion
from apps.metrics.models import Summary
from apps.reads.models import Read
from apps.reads.queries import of_record
from apps.reads.visibility import Sight
from apps.tasks.models import Task
from doubleread import stats


def summarise(sight: Sight) -> None:
    reads, rulings = sight.visible(Read.objects.all()), sight.visible(Ruling.objects.all())
    by_round = dict(of_record(reads, sight.until).values_list("round").annotate(Count("pk")))
    result = {
        "reads": sum(by_round.values()),
        "rounds": {round.slug: {"reads": by_round.get(round.pk, 0)} for round in sight.rounds},
        "versions": [
            _version(version, sight, reads.filter(guideline=version), rulings.filter(guideline=version))
            for version in GuidelineVersion.objects.filter(project=sight.project_id).order_by("number")
        ],
    }
    with write():
        Summary.objects.update_or_create(
            project_id=sight.project_id,
            checkpoint=sight.checkpoint,
            defaults={"result": result, "computed_at": sight.until},
        )


def _version(
    version: GuidelineVersion, sight: Sight, reads: QuerySet[Read], rulings: QuerySet[Ruling]
) -> dict[str, Any]:
    # A single-read round has no pairs, and its mix of labels would only distort the chance correction.
    paired = [round for round in sight.rounds if round.reads > 1]
    drawn = of_record(reads, sight.until).filter(round__in=paired, pass_number=1, task__reason=Task.Reason.RANDOM)
    tasks, readers = list[int](), list[int]()
    labels: dict[str, list[str]] = {question.key: [] for question in version.questions}
    for task, reader, answers in drawn.values_list("task", "member", "answers").iterator():
        tasks.append(task)
        readers.append(reader)
        for key, column in labels.items():
            column.append(answers[key])
    return {
        "version": version.number,
        "questions": {
            question.key: stats.agreement(
                tasks,
                readers,
                labels[question.key],
                categories=list(question.names),
                ordered=question.type == "ordinal",
            )
            for question in version.questions
        },
        "seconds": {"read": _pace(reads), "ruling": _pace(rulings)},
        "causes": dict(Counter(of_record(rulings, sight.until).values_list("cause", flat=True))),
    }


def _pace(decisions: QuerySet[Read] | QuerySet[Ruling]) -> dict[str, Any]:
    """A correction takes time but is not another decision."""
    seconds = list(decisions.filter(supersedes=None).values_list("seconds", flat=True))
    total = decisions.aggregate(total=Sum("seconds"))["total"] or 0
    return {"decisions": len(seconds), "median": stats.median(seconds), "total": round(total, 1)}
