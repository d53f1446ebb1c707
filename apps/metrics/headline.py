"""The headline figures, per guideline version. They follow the decisions within seconds."""

from collections import Counter
from itertools import chain
from typing import Any

import numpy as np
from django.db.models import QuerySet

from apps.adjudication.actions import NEEDS_A_CAUSE
from apps.adjudication.models import LabelOfRecord, Ruling
from apps.adjudication.queries import standing
from apps.guidelines.models import GuidelineVersion
from apps.guidelines.questions import Choice, Marks
from apps.metrics.pairs import abstained, agreement, compared, differing, on_marks
from apps.metrics.record import Record
from apps.metrics.table import Table, groups, pairs
from apps.reads.models import Channel
from apps.reads.queries import of_record
from apps.reads.visibility import Sight
from apps.tasks.models import Kind
from doubleread import stats


def summarise(sight: Sight) -> dict[str, Any]:
    record = Record(sight)
    every, rulings = record.every, sight.visible(Ruling.objects.all())
    # Neither settling a conflict nor sending a read back changes a count that a blind reader sees.
    counted = every[every.counts & every.among("kind", Kind.READ)]
    lone = counted[~np.isin(counted.task, record.tasks.id)]
    made = every[~every.among("channel", Channel.IMPORT) & ~every.among("kind", Kind.PRACTICE)]
    result: dict[str, Any] = {
        "reads": len(counted),
        "rounds": {round.slug: {"reads": int((counted.round == round.pk).sum())} for round in sight.rounds},
        "ahead": {
            record.rounds[pk].slug: {member: len(own) for member, own in groups(lone.member[rows])}
            for pk, rows in groups(lone.round)
        },
        "versions": [],
        # Apart, since nobody knows how their items were chosen or which guideline their readers had.
        "imported": [
            {"round": record.rounds[pk].slug, **_figures(reads, record.last[meaning])}
            for meaning, pk, reads in record.by_round()
            if record.rounds[pk].imported
        ],
    }
    for meaning, version in record.last.items():
        alike = [one for one in record.versions.values() if one.meaning == meaning]
        (first, across), (again, exposed) = record.first(meaning), record.reworked(meaning)
        figures = _figures(first, version) | {
            "includes": [one.number for one in alike],
            "pairs_left_out": across,
            "conflicts": _conflicts(first, version),
            "reworked": _figures(again, version)
            | {"items": len(np.unique(again.task)), "exposed_reads_left_out": exposed},
            **_work(
                made[made.meaning == meaning], rulings.filter(guideline__in=alike), past=meaning != max(record.last)
            ),
        }
        earlier = [one for one in result["versions"] if one["conflicts"]["items"]]
        figures["against_previous"] = _against(earlier[-1], figures) if earlier else {}
        result["versions"].append(figures)
    return result


def _figures(reads: Table, version: GuidelineVersion) -> dict[str, Any]:
    return {
        "version": version.meaning,
        "questions": {q.key: agreement(reads, q) for q in version.questions if isinstance(q, Choice)},
        "marks": {q.key: on_marks(reads, q) for q in compared(version) if isinstance(q, Marks)},
        "abstentions": {q.key: count for q in version.questions if (count := int(abstained(reads, q).sum()))},
    }


def _conflicts(reads: Table, version: GuidelineVersion) -> dict[str, int]:
    one, other = pairs(reads.task)
    tasks, differs = reads.task[one], differing(reads, one, other, {version.meaning: compared(version)})
    return {"items": len(np.unique(tasks)), "conflicts": len(np.unique(tasks[differs]))}


def _against(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """The two are of different items, so their intervals combine as independent ones."""
    changes = {}
    for key in before["questions"].keys() & after["questions"].keys():
        old, new = before["questions"][key], after["questions"][key]
        was, now = (dict(zip(one["labels"], one["label_agreement"], strict=True)) for one in (old, new))
        changes[key] = {
            "percent_agreement": stats.difference(new["percent_agreement"], old["percent_agreement"]),
            "krippendorff_alpha": stats.difference(new["krippendorff_alpha"], old["krippendorff_alpha"]),
            "labels": {label: stats.difference(now[label], was[label]) for label in now if label in was},
        }
    return changes


def _work(reads: Table, rulings: QuerySet[Ruling], *, past: bool) -> dict[str, Any]:
    settled, ruled = (
        standing(rulings),
        Table.load(rulings, ints={"supersedes": "supersedes"}, floats={"seconds": "seconds"}),
    )
    causes = dict(settled.filter(kind__in=NEEDS_A_CAUSE).values_list("pk", "cause"))
    if past:  # a ruling that a later version has overtaken still says why readers differed under this one
        cited = _cited(rulings)
        causes |= {pk: cause for pk, cause in of_record(rulings).values_list("pk", "cause") if cause and pk in cited}
    return {
        "seconds": {"read": _pace(reads), "ruling": _pace(ruled)},
        "causes": dict(Counter(causes.values())),
        "rechecks": _rechecks(settled.filter(kind=Kind.RECHECK)),
    }


def _cited(rulings: QuerySet[Ruling]) -> set[int]:
    labels = LabelOfRecord.objects.filter(task__in=rulings.values("task"))
    return set(chain.from_iterable(labels.values_list("rulings", flat=True).iterator()))


def _rechecks(rechecks: QuerySet[Ruling]) -> dict[str, Any]:
    """Only a label that a recheck overturned cites it."""
    made = set(rechecks.values_list("pk", flat=True))
    overturned = len(made & _cited(rechecks))
    return {"items": len(made), "overturned": overturned, "share": stats.share(overturned, len(made))}


def _pace(decisions: Table) -> dict[str, Any]:
    """A correction takes time but is not another decision."""
    seconds = np.nan_to_num(decisions.seconds)
    first = seconds[decisions.supersedes == 0]
    return {"decisions": len(first), "median": stats.median(first), "total": round(float(seconds.sum()), 1)}
