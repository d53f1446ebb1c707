"""The rows of each export. They are read a page of tasks at a time, so memory stays flat and no lock is held."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from django.db.models import QuerySet

from apps.adjudication.models import LabelOfRecord, Ruling
from apps.adjudication.queries import votes
from apps.guidelines.models import GuidelineVersion
from apps.guidelines.queries import current_version
from apps.items.queries import shown_fields
from apps.projects.models import Member
from apps.reads.models import Read
from apps.reads.queries import of_record
from apps.reads.visibility import Sight
from apps.tasks.models import Task
from apps.tasks.seal import unsealed_tasks
from apps.tasks.slots import COUNTED

PAGE = 2000

Row = tuple[Any, ...]
Table = tuple[list[str], Iterator[Row]]


class TaskRow(NamedTuple):
    id: int
    item_id: str
    round: str
    pass_number: int
    stratum: str
    probability: float
    content: dict[str, Any]


def _pages(sight: Sight, tasks: QuerySet[Task], *, content: bool = False) -> Iterator[dict[int, TaskRow]]:
    columns = ["pk", "item__external_id", "pass_number", "stratum", "probability", *["item__content"] * content]
    for round in sight.rounds:
        after = 0
        while page := list(tasks.filter(round=round, pk__gt=after).order_by("pk").values_list(*columns)[:PAGE]):
            yield {
                pk: TaskRow(pk, item, round.slug, pass_number, round.strata[stratum]["name"], chance, (*rest, {})[0])
                for pk, item, pass_number, stratum, chance, *rest in page
            }
            after = page[-1][0]


def _version_numbers(sight: Sight) -> dict[int, int]:
    return dict(GuidelineVersion.objects.filter(project=sight.project_id).values_list("pk", "number"))


def _decisions(sight: Sight, history: bool, model: type[Read | Ruling], person: str, extra: list[str]) -> Table:
    stamp = ["seconds", "created_at", "unsure", "channel", "session_id", "status", "id", "supersedes", *extra]
    names = ["item_id", "round", person, "question", "label", "rationale", "guideline_version", "assisted"]

    def rows() -> Iterator[Row]:
        emails = dict(Member.objects.filter(project=sight.project_id).values_list("pk", "user__email"))
        numbers = _version_numbers(sight)
        for tasks in _pages(sight, sight.tasks()):
            page = model._default_manager.filter(task__in=tasks, created_at__lte=sight.until).order_by("task", "pk")
            found = list(
                page.values_list("task", "member", "answers", "text__rationale", "guideline", *stamp, named=True)
            )
            replaced = {decision.supersedes for decision in found}
            standing = _standing_rulings(sight, tasks) if model is Ruling else None
            for decision in found:
                current = decision.status in COUNTED and decision.id not in replaced
                current = current and (standing is None or decision.id in standing)
                if current or history:
                    task = tasks[decision.task]
                    who = (task.item_id, task.round, emails[decision.member])
                    how = (decision.text__rationale, numbers[decision.guideline], False, *decision[5:], current)
                    yield from ((*who, question, label, *how) for question, label in decision.answers.items())

    return [*names, *(name.removesuffix("_id") for name in stamp), "current"], rows()


def reads(sight: Sight, history: bool) -> Table:
    return _decisions(sight, history, Read, "reader", [])


def rulings(sight: Sight, history: bool) -> Table:
    return _decisions(sight, history, Ruling, "adjudicator", ["cause"])


def _label_history(sight: Sight, tasks: dict[int, TaskRow]) -> dict[tuple[int, str], list[Any]]:
    labels = LabelOfRecord.objects.filter(task__in=tasks, created_at__lte=sight.until).order_by("pk")
    columns = ["task", "question", "label", "method", "votes", "guideline", "source", "reads", "ruling", "created_at"]
    history = defaultdict(list)
    for label in labels.values_list(*columns, named=True):
        history[label.task, label.question].append(label)
    return history


def _standing_rulings(sight: Sight, tasks: dict[int, TaskRow]) -> set[int]:
    """A ruling stands until a corrected read has the task looked at again."""
    return {labels[-1].ruling for labels in _label_history(sight, tasks).values()}


LABEL_COLUMNS = ["item_id", "round", "question", "label", "method", "votes", "guideline_version"]


def labels(sight: Sight, history: bool) -> Table:
    def rows() -> Iterator[Row]:
        numbers, questions = _version_numbers(sight), current_version(sight.project_id).questions
        for tasks in _pages(sight, sight.tasks()):
            recorded = _label_history(sight, tasks)
            begun = Read.objects.filter(task__in=set(tasks) - {task for task, _ in recorded}).order_by("task", "pk")
            so_far = {task: list(own) for task, own in groupby(of_record(begun, sight.until), lambda r: r.task_id)}
            for task in tasks.values():
                for question in questions:
                    where, draw = (task.item_id, task.round, question.key), (task.stratum, task.probability)
                    past = recorded.get((task.id, question.key), [])
                    for label in past if history else past[-1:]:
                        outcome = (label.label, label.method, label.votes, numbers[label.guideline])
                        basis = (label.source, label.reads, label.ruling, label.created_at, label is past[-1])
                        yield (*where, *outcome, *draw, *basis)
                    if not past:
                        own = so_far.get(task.id, [])
                        version = numbers[own[-1].guideline_id] if own else None
                        still_open = (None, LabelOfRecord.Method.OPEN, votes(question.key, own), version)
                        yield (*where, *still_open, *draw, None, [read.pk for read in own], None, None, True)

    return [*LABEL_COLUMNS, "stratum", "probability", "source", "reads", "ruling", "created_at", "current"], rows()


def training(sight: Sight, history: bool) -> Table:
    fields = [field.name for field in shown_fields(sight.project_id)]
    columns = [*LABEL_COLUMNS, "source"]
    for field in fields:
        name = field
        while name.lower() in map(str.lower, columns) or (name != field and name in fields):
            name = f"item_{name}"  # a field called "question" or "label" must not hide our column, or be hidden
        columns.append(name)

    def rows() -> Iterator[Row]:
        numbers = _version_numbers(sight)
        resolved = unsealed_tasks(sight.project_id, sight.tasks().filter(state=Task.State.RESOLVED))
        for tasks in _pages(sight, resolved, content=True):
            for (task_id, question), (*_, label) in sorted(_label_history(sight, tasks).items()):
                if label.label is not None:
                    task = tasks[task_id]
                    outcome = (label.label, label.method, label.votes, numbers[label.guideline], label.source)
                    yield (task.item_id, task.round, question, *outcome, *map(task.content.get, fields))

    return columns, rows()


TABLES: dict[str, Callable[[Sight, bool], Table]] = {
    "reads": reads,
    "rulings": rulings,
    "labels": labels,
    "training": training,
}
