"""Reference answers that the readers agree against."""

from collections import Counter
from typing import Any

import numpy as np

from apps.calibration.models import Reference
from apps.guidelines.questions import Choice, Multi
from apps.guidelines.questions.labels import CANNOT_ASSESS
from apps.metrics.record import Record
from apps.metrics.table import groups
from apps.projects.models import Member
from apps.tasks.models import Kind
from doubleread.stats.references import doubt


def questionable(record: Record) -> list[dict[str, Any]]:
    """From gold reads, and the practice of readers who qualified. Neither had any part in the reference."""
    every, version = record.every, record.current
    team = Member.objects.filter(project=record.sight.project_id)
    qualified = team.exclude(qualified_at=None, project__practice_cases__gt=0).values_list("pk", flat=True)
    checks = every.among("kind", Kind.GOLD) | (
        every.among("kind", Kind.PRACTICE) & np.isin(every.member, list(qualified))
    )
    reads = record.carried(every[checks & every.counts & ~every.exposed], version)
    references = dict(
        Reference.objects.filter(project=record.sight.project_id, retired=False).values_list("task", "answers")
    )
    found = []
    for task, rows in groups(reads.task):
        given = [reads.texts["answers"][code] for code in reads.answers[rows]]
        for question in version.questions:
            if (
                isinstance(question, Choice | Multi)
                and (reference := references.get(task, {}).get(question.key)) is not None
            ):
                said = [answers[question.key] for answers in given if question.key in answers]
                figures = doubt(repr(question.in_order(reference)), list(map(repr, said)))
                if figures["questionable"]:
                    votes = Counter(CANNOT_ASSESS if one is None else question.display(one) for one in said)
                    about = {"task": task, "question": question.key, "reference": question.display(reference)}
                    found.append({**about, "votes": dict(votes.most_common()), **figures})
    return found
