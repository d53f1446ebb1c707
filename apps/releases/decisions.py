"""The `reads` and `rulings` exports."""

from collections.abc import Iterator

from apps.adjudication.models import Ruling
from apps.projects.models import Member
from apps.reads.models import Read
from apps.reads.visibility import Sight
from apps.releases.pages import Row, Table, Texts, guideline_at, pages, version_numbers
from apps.tasks.models import State, Task
from apps.tasks.queries import CHECKS
from apps.tasks.slots import COUNTED, Status


def reads(sight: Sight, history: bool) -> Table:
    return _decisions(sight, history, Read, "reader", ["exposed"])


def rulings(sight: Sight, history: bool) -> Table:
    return _decisions(sight, history, Ruling, "adjudicator", ["cause"])


def _decisions(sight: Sight, history: bool, model: type[Read | Ruling], person: str, extra: list[str]) -> Table:
    names = ["item_id", "round", person, "question", "label", "rationale", "guideline_version", "assisted"]
    stamp = ["seconds", "created_at", "unsure", "kind", "channel", "session", "status", "id", "supersedes", *extra]

    def rows() -> Iterator[Row]:
        emails = dict(Member.objects.filter(project=sight.project_id).values_list("pk", "user__email"))
        numbers = version_numbers(sight)
        for tasks in pages(sight, Task.objects.all()):
            page = model.objects.filter(task__in=tasks, created_at__lte=sight.until).order_by("task", "pk")
            columns = ["task", "member", "answers", "text__rationale", "guideline", *stamp]
            found = list(page.values_list(*columns, named=True))
            guideline = guideline_at(sight)
            texts = Texts(answer for decision in found for answer in decision.answers.values())
            past = {decision.supersedes for decision in found}
            # First looks, countered proposals, and whatever a correction or a guideline change has overtaken.
            ended = dict(page.exclude(assignment__state=State.DONE).values_list("pk", "assignment__state"))
            for decision in found:
                task = tasks[decision.task]
                counts = decision.status in COUNTED and decision.kind not in CHECKS and not task.excluded_because
                current = counts and decision.id not in past and decision.id not in ended
                decision = (
                    decision._replace(status=Status.STALE) if ended.get(decision.id) == State.REDONE else decision
                )
                now = guideline.carry(decision.answers, decision.guideline) or {}
                if current or history:
                    who = (task.item_id, task.round, emails[decision.member])
                    how = (decision.text__rationale, numbers[decision.guideline], False, *decision[5:], current)
                    for question, answer in decision.answers.items():
                        yield (
                            *who,
                            question,
                            texts.reveal(question, answer),
                            *how,
                            texts.reveal(question, now.get(question)),
                        )

    return [*names, *stamp, "current", "label_now"], rows()
