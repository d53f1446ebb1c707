from typing import Any

from apps.metrics.models import Summary
from apps.reads.visibility import Sight


def _latest(sight: Sight, topic: str, nothing: dict[str, Any], key: str = "") -> dict[str, Any]:
    """The last job's result. Nothing is computed here, so until a job has run there are no figures."""
    summary = Summary.objects.filter(
        project=sight.project_id, checkpoint=sight.checkpoint, topic=topic, key=key
    ).first()
    return {**summary.result, "computed_at": summary.computed_at} if summary else nothing | {"computed_at": None}


def latest(sight: Sight) -> dict[str, Any]:
    return _latest(sight, Summary.Topic.AGREEMENT, {"reads": 0, "rounds": {}, "versions": [], "imported": []})


def latest_pace(sight: Sight) -> dict[str, Any]:
    return _latest(sight, Summary.Topic.PACE, {"sessions": [], "readers": [], "versions": [], "labels": []})


def latest_analysis(sight: Sight, key: str = "") -> dict[str, Any]:
    nothing: dict[str, Any] = {"scopes": [], "audits": [], "least_certain": {}, "questionable": [], "checks": {}}
    return _latest(sight, Summary.Topic.ANALYSIS, nothing, key)


def latest_assistance(sight: Sight, key: str = "") -> dict[str, Any]:
    return _latest(sight, Summary.Topic.ASSISTANCE, {}, key)


def reads_ahead(project_id: int) -> dict[str, dict[str, int]]:
    """By round and member id: their reads of the tasks that still lack another."""
    summary = Summary.objects.filter(project=project_id, checkpoint=None, topic=Summary.Topic.AGREEMENT)
    return summary.values_list("result__ahead", flat=True).first() or {}


def reads_by_round(project_id: int) -> dict[str, int]:
    """How much has been read, which anyone in the project may know."""
    rounds = Summary.objects.filter(project=project_id, checkpoint=None, topic=Summary.Topic.AGREEMENT).values_list(
        "result__rounds", flat=True
    )
    return {slug: figures["reads"] for slug, figures in (rounds.first() or {}).items()}
