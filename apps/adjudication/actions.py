"""From reads to labels of record. Every function here needs the task's lock."""

from collections.abc import Sequence
from typing import Any

from apps.adjudication.models import LabelOfRecord, Ruling
from apps.adjudication.queries import in_conflict, votes
from apps.core.errors import Invalid
from apps.guidelines.models import GuidelineVersion
from apps.guidelines.questions import clean_answers
from apps.reads.actions import Answer, Stored, shown_guideline, store
from apps.reads.models import Channel, Read
from apps.reads.queries import reads_of
from apps.tasks.models import Assignment, State, Task
from apps.tasks.queries import has_read
from apps.tasks.slots import COUNTED, move_on, void_rulings

Method = LabelOfRecord.Method


def settle(task: Task, guideline: GuidelineVersion) -> None:
    """Once a task has all its reads, resolve what they agree on and queue the rest. Again after a correction."""
    reads = reads_of(task)
    if len(reads) < task.reads_wanted:
        return
    if task.state != Task.State.READING:
        void_rulings(task)
    differing = in_conflict(guideline.questions, reads)
    agreed = Method.UNANIMOUS if len(reads) > 1 else Method.SINGLE
    outcomes = {
        question.key: (None, Method.OPEN) if question in differing else (reads[0].answers[question.key], agreed)
        for question in guideline.questions
    }
    _record_labels(task, outcomes, reads, guideline)
    move_on(task, conflict=bool(differing))


def store_ruling(assignment: Assignment, answer: Answer, channel: Channel) -> Stored[Ruling]:
    if answer.cause is None:
        raise Invalid("invalid", f"cause: say why the readers differed: {', '.join(Ruling.Cause.values)}.")
    task, guideline = assignment.task, shown_guideline(assignment, answer)
    reads = reads_of(task)
    if assignment.state in (State.VOID, State.SPARE):  # it may have been made on reads that have changed since
        asked = [question for question in guideline.questions if question.key in answer.answers]
    else:
        asked = in_conflict(guideline.questions, reads)
    # Repeating what the readers agreed on is harmless; overruling it is not this ruling's to do.
    keys = {question.key for question in asked}
    given = {
        key: value
        for key, value in answer.answers.items()
        if key in keys or (key, value) not in reads[0].answers.items()
    }
    answers = clean_answers(asked or guideline.questions, given, nullable=True)

    def independent() -> bool:
        return not Task.objects.filter(has_read(assignment.member), pk=task.pk).exists()

    stored = store(
        Ruling, assignment, answer, guideline, channel, eligible=independent, answers=answers, cause=answer.cause
    )
    if stored.created and stored.decision.status in COUNTED:
        outcomes = {
            key: (label, Method.UNRESOLVED if label is None else Method.ADJUDICATED) for key, label in answers.items()
        }
        _record_labels(task, outcomes, reads, guideline, stored.decision)
        move_on(task, conflict=False)
    return stored


def _record_labels(
    task: Task,
    outcomes: dict[str, tuple[Any, Method]],
    reads: Sequence[Read],
    guideline: GuidelineVersion,
    ruling: Ruling | None = None,
) -> None:
    LabelOfRecord.objects.bulk_create(
        LabelOfRecord(
            task=task,
            pass_number=task.pass_number,
            question=key,
            label=label,
            method=method,
            votes=votes(key, reads),
            reads=[read.pk for read in reads],
            ruling=ruling,
            guideline=guideline,
        )
        for key, (label, method) in outcomes.items()
    )
