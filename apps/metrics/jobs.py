from datetime import timedelta

from apps.core.db import write
from apps.jobs.actions import enqueue
from apps.metrics.actions import summarise
from apps.metrics.models import Summary
from apps.metrics.sessions import pace
from apps.projects.actions import wait_for_decisions
from apps.projects.models import Project
from apps.reads import visibility
from apps.reads.models import Exposure

DEBOUNCE = timedelta(seconds=2)


def refresh_soon(project_id: int) -> None:
    enqueue(summarise_project, project_id, delay=DEBOUNCE)


def summarise_project(project_id: int) -> None:
    # A decision that found this job waiting queued no other, so it must be counted by this run.
    wait_for_decisions(project_id)
    _store(visibility.everything(Project.objects.get(pk=project_id)))


def summarise_checkpoint(exposure_id: int) -> None:
    _store(visibility.sight_at(Exposure.objects.get(pk=exposure_id)))


def _store(sight: visibility.Sight) -> None:
    for topic, compute in {Summary.Topic.AGREEMENT: summarise, Summary.Topic.PACE: pace}.items():
        figures = {"result": compute(sight), "computed_at": sight.until}
        with write():
            Summary.objects.update_or_create(
                figures, project_id=sight.project_id, checkpoint=sight.checkpoint, topic=topic
            )
