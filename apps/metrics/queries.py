from typing import Any

from apps.metrics.models import Summary
from apps.reads.visibility import Sight


def latest(sight: Sight) -> dict[str, Any]:
    """The last job's result. Nothing is computed here, so until a job has run there are no figures."""
    summary = Summary.objects.filter(project=sight.project_id, checkpoint=sight.checkpoint).first()
    if summary is None:
        return {"reads": 0, "rounds": {}, "versions": [], "imported": [], "computed_at": None}
    return {**summary.result, "computed_at": summary.computed_at}


def reads_by_round(project_id: int) -> dict[str, int]:
    """How much has been read, which anyone in the project may know."""
    rounds = Summary.objects.filter(project=project_id, checkpoint=None).values_list("result__rounds", flat=True)
    return {slug: figures["reads"] for slug, figures in (rounds.first() or {}).items()}
