from datetime import timedelta

from apps.jobs.actions import enqueue
from apps.metrics.actions import summarise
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
    summarise(visibility.everything(Project.objects.get(pk=project_id)))


def summarise_checkpoint(exposure_id: int) -> None:
    summarise(visibility.sight_at(Exposure.objects.get(pk=exposure_id)))
