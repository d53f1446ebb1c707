"""The `reads` and `rulings` exports."""

from collections.abc import Iterator, Mapping
from typing import Any

from apps.adjudication.models import Ruling
from apps.core.bulk import raw_rows
from apps.guidelines.models import GuidelineVersion
from apps.projects.models import Member, Project
from apps.reads.models import Read
from apps.reads.visibility import Sight
from apps.releases.pages import (
    Row,
    Table,
    TaskRow,
    Texts,
    guideline_of,
    in_utc,
    of_page,
    pages,
    parsed,
    round_of,
    version_numbers,
)
from apps.suggestions.models import Arm
from apps.tasks.models import Assignment, State, Task
from apps.tasks.queries import CHECKS
from apps.tasks.slots import COUNTED, Status

People = Mapping[int, str] | None  # what to call each member; by default, their address
STAMP = ["seconds", "created_at", "unsure", "kind", "channel", "session", "status", "id", "supersedes"]


def reads(sight: Sight, history: bool, people: People = None) -> Table:
    return [*_columns("reader", "exposed"), "suggestion", "model"], _rows(sight, history, people, Read, "exposed")


def rulings(sight: Sight, history: bool, people: People = None) -> Table:
    return _columns("adjudicator", "cause"), _rows(sight, history, people, Ruling, "cause")


def _columns(person: str, extra: str) -> list[str]:
    names = ["item_id", "round", person, "question", "label", "rationale", "guideline_version", "assisted"]
    return [*names, *STAMP, extra, "current", "label_now"]


def _answers(given: set[tuple[int, str]], guideline: GuidelineVersion) -> dict[tuple[int, str], list[tuple[Any, ...]]]:
    """For each different version and answers: each question, with its label then and now."""
    texts, found = Texts(answer for _, text in given for answer in parsed(text).values()), {}
    order = {question.key: at for at, question in enumerate(guideline.questions)}  # PostgreSQL stores keys in its own
    for version_id, text in given:
        now = guideline.carry(parsed(text), version_id) or {}
        found[version_id, text] = [
            (key, texts.reveal(key, one), texts.reveal(key, now.get(key)))
            for key, one in sorted(parsed(text).items(), key=lambda pair: (order.get(pair[0], len(order)), pair[0]))
        ]
    return found


def _suggestions(tasks: dict[int, TaskRow]) -> dict[int, tuple[dict[str, Any], str]]:
    """For each assisted read, what its reader had been shown, and by which model."""
    arms = Arm.objects.filter(assignment__task__in=list(tasks), control=False).select_related(
        "assignment", "prediction__predictor"
    )
    shown = {(arm.assignment.task_id, arm.assignment.member_id): arm.prediction for arm in arms}
    reads = Read.objects.filter(task__in=list(tasks), assisted=True).values_list("pk", "task", "member")
    return {pk: (shown[task, member].answers, str(shown[task, member].predictor)) for pk, task, member in reads}


def _rows(sight: Sight, history: bool, people: People, model: type[Read | Ruling], extra: str) -> Iterator[Row]:
    people = people or dict(Member.objects.filter(project=sight.project_id).values_list("pk", "user__email"))
    numbers, counted, checks = version_numbers(sight), set(map(str, COUNTED)), set(map(str, CHECKS))
    columns = ["task", "guideline", "answers", "assignment", "member", "text__rationale", *STAMP, extra]
    assisted, nothing = Project.objects.get(pk=sight.project_id).assisted, (None, None) * (model is Read)
    for tasks in pages(sight, Task.objects.all()):
        found = raw_rows(of_page(model.objects.filter(created_at__lte=sight.until), tasks).values_list(*columns))
        answers = _answers({(row[1], row[2]) for row in found}, guideline_of(sight, round_of(tasks)))
        past, slug = {row[-2] for row in found}, round_of(tasks).slug
        # First looks, countered proposals, and whatever a correction or a guideline change has overtaken.
        ended = dict(
            raw_rows(of_page(Assignment.objects.exclude(state=State.DONE), tasks).order_by().values_list("pk", "state"))
        )
        helped = _suggestions(tasks) if model is Read and assisted else {}
        for task_id, version, text, assignment, member, rationale, seconds, at, unsure, *rest in found:
            (kind, channel, session, status, pk, supersedes, more), task = rest, tasks.get(task_id)
            if task is None:
                continue
            current = status in counted and kind not in checks and not task.excluded_because
            current = current and pk not in past and assignment not in ended
            if current or history:
                status = Status.STALE.value if ended.get(assignment) == State.REDONE else status
                stamp = (seconds, in_utc(at), bool(unsure), kind, channel, session, status, pk, supersedes)
                how = (
                    rationale,
                    numbers[version],
                    pk in helped,
                    *stamp,
                    bool(more) if model is Read else more,
                    current,
                )
                for question, label, now in answers[version, text]:
                    shown = (helped[pk][0].get(question), helped[pk][1]) if pk in helped else nothing
                    yield (task.item_id, slug, people[member], question, label, *how, now, *shown)
