"""The demo's earlier work, done by simulated people through the real actions.

They answer from hidden columns of `clauses.csv`, whose labels and rationales are model-labelled.
"""

import random
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path

import time_machine
from django.utils import timezone

from apps.core.db import write
from apps.metrics.jobs import summarise_project
from apps.projects.models import Member, Project
from apps.reads.actions import Answer
from apps.reads.models import Channel
from apps.studies.loading import load_study
from apps.tasks.models import Assignment
from apps.tasks.queries import Queue
from apps.workflow import work

Clause = dict[str, str]


def _reader(clause: Clause, chance: random.Random, *, lean: float) -> Answer:
    """`lean` is how often they take the other side of a borderline clause."""
    borderline = bool(clause["other_label"])
    side = "other_" if borderline and chance.random() < lean else ""
    return Answer(
        answers={"label": clause[f"{side}label"]},
        rationale=clause[f"{side}why"],
        seconds=chance.lognormvariate(3.9 if borderline else 3.4, 0.35),
    )


def _adjudicator(clause: Clause, chance: random.Random) -> Answer:
    ruling = {"answers": {"label": clause["label"]}, "rationale": clause["why"], "cause": clause["cause"]}
    return Answer.model_validate({**ruling, "seconds": chance.lognormvariate(4.3, 0.3)})


@write()
def demo_project() -> Project:
    if existing := Project.objects.filter(simulated=True).first():
        return existing
    with time_machine.travel(timezone.now() - timedelta(days=4)) as clock:
        project = load_study(Path(__file__).with_name("study.toml"), simulated=True)

        def session(
            email: str, queue: Queue, decisions: int, decide: Callable[[Clause, random.Random], Answer]
        ) -> None:
            member = Member.objects.select_related("project").get(project=project, user__email=email)
            for _ in range(decisions):
                for pk in work.take(member, queue, 1).assignments:
                    item = Assignment.objects.select_related("task__item").get(pk=pk).task.item
                    answer = decide(item.content, random.Random(f"{email} {item.external_id}"))
                    clock.shift(answer.seconds or 0)
                    work.answer(member, pk, answer, Channel.SIMULATION)
            work.stop(member)
            clock.shift(timedelta(hours=20))

        session("reader-a@example.org", Queue.READ, 108, partial(_reader, lean=0.15))
        session("reader-b@example.org", Queue.READ, 100, partial(_reader, lean=0.85))
        reader = Member.objects.select_related("project").get(project=project, user__email="reader-a@example.org")
        (doubtful,) = work.take(reader, Queue.READ, 1).assignments
        work.flag(reader, doubtful, work.Concern(reason="wrong", note="Simulated: is this from the signed version?"))
        work.stop(reader)
        session("adjudicator@example.org", Queue.ADJUDICATION, 8, _adjudicator)
    summarise_project(project.pk)
    return project
