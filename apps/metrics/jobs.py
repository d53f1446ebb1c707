from collections.abc import Callable, Iterable
from datetime import timedelta
from time import thread_time
from typing import Any

from django.db.models import Q
from django.utils import timezone

from apps.adjudication import triage
from apps.core.db import write
from apps.jobs.actions import enqueue
from apps.metrics.analysis import analyse
from apps.metrics.headline import summarise
from apps.metrics.models import Summary, Tally
from apps.metrics.predictors import assess
from apps.metrics.sessions import pace
from apps.projects.actions import wait_for_decisions
from apps.projects.models import Project
from apps.reads import visibility
from apps.reads.models import Exposure
from apps.suggestions.queries import predictors

Topic = Summary.Topic
DEBOUNCE = timedelta(seconds=2)
COMPUTE: dict[Topic, Callable[[visibility.Sight], Iterable[tuple[str, dict[str, Any]]]]] = {
    Topic.AGREEMENT: lambda sight: [("", summarise(sight))],
    Topic.PACE: lambda sight: [("", pace(sight))],
    Topic.ANALYSIS: analyse,
    Topic.ASSISTANCE: assess,
}
# A job rests so many times as long as it worked, which leaves the readers most of the machine in a large study.
RESTS = {Topic.AGREEMENT: 3, Topic.PACE: 15, Topic.ANALYSIS: 8, Topic.ASSISTANCE: 15}
QUICK = 1  # second: such a job needs no rest


def refresh_soon(project_id: int) -> None:
    enqueue(summarise_project, project_id, delay=DEBOUNCE)


def summarise_project(project_id: int) -> None:
    if _run(summarise_project, project_id, Topic.AGREEMENT):
        enqueue(analyse_project, project_id)
        enqueue(pace_project, project_id)
        if predictors(project_id).exists():
            enqueue(assess_project, project_id)


def analyse_project(project_id: int) -> None:
    _run(analyse_project, project_id, Topic.ANALYSIS)


def assess_project(project_id: int) -> None:
    triage.review(project_id)
    _run(assess_project, project_id, Topic.ASSISTANCE)


def pace_project(project_id: int) -> None:
    _run(pace_project, project_id, Topic.PACE)


def _run(job: Callable[[int], None], project_id: int, topic: Topic) -> bool:
    last = Summary.objects.filter(project=project_id, checkpoint=None, topic=topic, key="")
    for computed_at, seconds in last.filter(seconds__gt=QUICK).values_list("computed_at", "seconds"):
        if (rest := computed_at + timedelta(seconds=seconds * (1 + RESTS[topic])) - timezone.now()) > timedelta():
            enqueue(job, project_id, delay=rest)
            return False
    # A decision that found this job waiting queued no other, so it must be counted by this run.
    wait_for_decisions(project_id)
    compute(visibility.everything(Project.objects.get(pk=project_id)), topic)
    return True


def summarise_checkpoint(exposure_id: int) -> None:
    checkpoint = Exposure.objects.get(pk=exposure_id)
    compute(visibility.sight_at(checkpoint), *Topic)
    for model in (Summary, Tally):  # only their last checkpoint is ever shown
        model.objects.filter(
            project=checkpoint.member.project_id, checkpoint__member=checkpoint.member, checkpoint__lt=checkpoint
        ).delete()


def compute(sight: visibility.Sight, *topics: Topic) -> None:
    for topic in topics:
        began, keys = thread_time(), []
        kept: dict[str, Any] = {"project_id": sight.project_id, "checkpoint": sight.checkpoint, "topic": topic}
        for key, result in COMPUTE[topic](sight):
            keys.append(key)
            with write():
                figures = {"result": result, "computed_at": sight.until, "seconds": thread_time() - began}
                Summary.objects.update_or_create(figures, **kept, key=key)
        Summary.objects.filter(~Q(key__in=keys), **kept).delete()
