"""The `labels` and `training` exports."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from apps.adjudication.models import LabelOfRecord
from apps.adjudication.tally import Method, votes
from apps.items.fields import as_text, values
from apps.items.queries import shown_fields
from apps.reads.models import Read
from apps.reads.queries import carried, of_record
from apps.reads.visibility import Sight
from apps.releases.pages import Row, Table, TaskRow, Texts, guideline_at, pages, version_numbers
from apps.tasks.models import Task
from apps.tasks.queries import CHECKS
from apps.tasks.seal import unsealed_tasks

COLUMNS = ["item_id", "round", "question", "label", "method", "votes", "guideline_version", "source"]
ABSTAINED = "(cannot assess)"


class Label(NamedTuple):
    label: Any
    method: str
    votes: Any
    guideline: int | None
    source: str | None
    reads: list[int]
    rulings: list[int]
    created_at: Any


def _histories(sight: Sight, tasks: dict[int, TaskRow]) -> Iterator[tuple[TaskRow, str, list[Label]]]:
    """Each question of each task, with its labels from first to last. One still being read has one, open."""
    history: dict[tuple[int, str], list[Label]] = defaultdict(list)
    recorded = LabelOfRecord.objects.filter(task__in=tasks, created_at__lte=sight.until).order_by("pk")
    for task_id, key, *label in recorded.values_list("task", "question", *Label._fields):
        history[task_id, key].append(Label(*label))
    so_far: dict[int, list[Read]] = {task_id: [] for task_id in set(tasks) - {task_id for task_id, _ in history}}
    guideline = guideline_at(sight)
    reads = of_record(Read.objects.filter(task__in=so_far).exclude(kind__in=CHECKS), sight.until)
    for read in carried(reads.select_related("text").order_by("pk"), guideline)[0]:
        so_far[read.task_id].append(read)
    questions = [question for question in guideline.questions if question.compared]
    for task_id, question in product(tasks, questions):
        if (task_id, question.key) not in history:  # it has no label yet, or the question is newer than its last
            held, method = so_far.get(task_id, []), Method.OPEN if task_id in so_far else Method.STALE
            version, ids = held[-1].guideline_id if held else None, [read.pk for read in held]
            history[task_id, question.key] = [Label(None, method, votes(question, held), version, None, ids, [], None)]

    every = [label for labels in history.values() for label in labels]
    texts = Texts(answer for label in every for answer in (label.label, *(vote for vote, _ in label.votes)))
    numbers = version_numbers(sight)

    def for_export(key: str, label: Label) -> Label:
        counted = {ABSTAINED if vote is None else as_text(texts.reveal(key, vote)): n for vote, n in label.votes}
        return Label(
            texts.reveal(key, label.label), label.method, counted, numbers.get(label.guideline or 0), *label[4:]
        )

    for task in tasks.values():
        for question in questions:
            yield task, question.key, [for_export(question.key, label) for label in history[task.id, question.key]]


def labels(sight: Sight, history: bool) -> Table:
    def rows() -> Iterator[Row]:
        for tasks in pages(sight, Task.objects.filter(first_reads__gt=0)):
            for task, question, past in _histories(sight, tasks):
                if task.excluded_because:
                    past.append(past[-1]._replace(label=None, method="excluded", created_at=None))
                for label in past if history else past[-1:]:
                    if history or label.method != Method.NOT_ASKED:
                        about = (task.stratum, task.probability, task.excluded_because, label is past[-1])
                        yield (task.item_id, task.round, question, *label, *about)

    return [*COLUMNS, "reads", "rulings", "created_at", "stratum", "probability", "excluded_because", "current"], rows()


def training(sight: Sight, history: bool) -> Table:
    shown = shown_fields(sight.project_id, adjudicator=False)
    fields = [field.name for field in shown]
    columns = list(COLUMNS)
    for field in fields:
        name = field
        while name.lower() in map(str.lower, columns) or (name != field and name in fields):
            name = f"item_{name}"  # a field called "question" or "label" must not hide our column, or be hidden
        columns.append(name)

    def rows() -> Iterator[Row]:
        resolved = Task.objects.filter(state=Task.State.RESOLVED, aside=Task.Aside.NO)
        for tasks in pages(sight, unsealed_tasks(sight.project_id, resolved), content=True):
            for task, question, (*_, label) in _histories(sight, tasks):
                if label.label is not None and task.content is not None:
                    yield (task.item_id, task.round, question, *label[:5], *values(shown, task.content).values())

    return columns, rows()
