from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.db.models import Count, QuerySet, Sum

from apps.adjudication.actions import NEEDS_A_CAUSE
from apps.adjudication.models import LabelOfRecord, Ruling
from apps.adjudication.queries import standing
from apps.guidelines.models import GuidelineVersion
from apps.metrics.pairs import Row, Sorted
from apps.reads.models import Channel, Read
from apps.reads.queries import of_record
from apps.reads.visibility import Sight
from apps.tasks.models import Exclusion, Kind
from doubleread import stats


def summarise(sight: Sight) -> dict[str, Any]:
    reads, rulings = sight.visible(Read.objects.all()), sight.visible(Ruling.objects.all())
    by_round = dict(_first_reads(reads, sight).values_list("round").annotate(count=Count("*")))
    versions = list(
        GuidelineVersion.objects.filter(project=sight.project_id).defer("text", "worked").order_by("number")
    )
    imported = {round.pk: round.slug for round in sight.rounds if round.imported}
    pairs, last = Sorted(_comparable(reads, sight), versions, set(imported)), {one.meaning: one for one in versions}
    result: dict[str, Any] = {
        "reads": sum(by_round.values()),
        "rounds": {round.slug: {"reads": by_round.get(round.pk, 0)} for round in sight.rounds},
        "versions": [],
        # Apart, since nobody knows how their items were chosen or which guideline their readers had.
        "imported": [
            {"round": imported[pk], **one.figures(last[meaning])} for (pk, meaning), one in pairs.imported.items()
        ],
    }
    for meaning, version in last.items():
        alike, first, again = (
            [one for one in versions if one.meaning == meaning],
            pairs.first[meaning],
            pairs.reworked[meaning],
        )
        figures = first.figures(version) | {
            "includes": [one.number for one in alike],
            "pairs_left_out": first.left_out,
            "conflicts": {"items": first.paired, "conflicts": first.differing},
            "reworked": again.figures(version) | {"items": again.paired, "exposed_reads_left_out": again.left_out},
            **_work(
                reads.filter(guideline__in=alike),
                rulings.filter(guideline__in=alike),
                past=meaning != versions[-1].meaning,
            ),
        }
        earlier = [one for one in result["versions"] if one["conflicts"]["items"]]
        figures["against_previous"] = _against(earlier[-1], figures) if earlier else {}
        result["versions"].append(figures)
    return result


def _first_reads(reads: QuerySet[Read], sight: Sight) -> QuerySet[Read]:
    """Neither settling a conflict nor sending a read back changes a count that a blind reader sees."""
    excluded = Exclusion.objects.values("task")
    return of_record(reads, sight.until).filter(kind=Kind.READ).exclude(task__in=excluded)


def _comparable(reads: QuerySet[Read], sight: Sight) -> Iterator[Row]:
    # A round with no second read has no pairs, and its mix of labels would only distort the chance correction.
    found = of_record(reads, sight.until).filter(round__in=[round for round in sight.rounds if round.first_reads > 1])
    found = found.filter(kind__in=[Kind.READ, Kind.REWORK]).exclude(task__in=Exclusion.objects.values("task"))
    found = found.filter(task__fully_read_at__lte=sight.until)  # a lone read would show through the prevalence
    return map(Row._make, found.order_by("task").values_list(*Row._fields).iterator())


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


def _work(reads: QuerySet[Read], rulings: QuerySet[Ruling], *, past: bool) -> dict[str, Any]:
    made, settled = reads.exclude(channel=Channel.IMPORT).exclude(kind=Kind.PRACTICE), standing(rulings)
    causes = dict(settled.filter(kind__in=NEEDS_A_CAUSE).values_list("pk", "cause"))
    if past:  # a ruling that a later version has overtaken still says why readers differed under this one
        cited = _cited(rulings)
        causes |= {pk: cause for pk, cause in of_record(rulings).values_list("pk", "cause") if cause and pk in cited}
    return {
        "seconds": {"read": _pace(made), "ruling": _pace(rulings)},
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


def _pace(decisions: QuerySet[Read] | QuerySet[Ruling]) -> dict[str, Any]:
    """A correction takes time but is not another decision."""
    seconds = [one or 0 for one in decisions.filter(supersedes=None).values_list("seconds", flat=True)]
    total = decisions.aggregate(total=Sum("seconds"))["total"] or 0
    return {"decisions": len(seconds), "median": stats.median(seconds), "total": round(total, 1)}
