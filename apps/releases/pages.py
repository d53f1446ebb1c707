"""Reading a project a page of tasks at a time, so that an export's memory stays flat and it holds no lock."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from django.db.models import QuerySet

from apps.core.bulk import spans
from apps.guidelines.models import GuidelineVersion
from apps.reads.models import FreeText, is_text
from apps.reads.visibility import Sight
from apps.tasks.models import Round, Task

PAGE = 2000

Row = tuple[Any, ...]
Table = tuple[list[str], Iterator[Row]]


class TaskRow(NamedTuple):
    id: int
    item_id: str
    round: str
    stratum: str
    probability: float | None
    excluded_because: str | None
    content: dict[str, Any] | None = None


def pages(sight: Sight, tasks: QuerySet[Task], *, content: bool = False) -> Iterator[dict[int, TaskRow]]:
    """Those of these tasks that the sight covers."""
    tasks = tasks.filter(sight.covers)
    columns = ["pk", "item__external_id", "stratum", "position", "exclusion__reason", *["item__content"] * content]
    for round in sight.rounds:
        # A round's tasks are stored together. With the round in the query, SQLite would scan it for every page.
        for span in spans(round.tasks.all(), size=PAGE):
            page = tasks.filter(**span).order_by("pk").values_list("round", *columns)
            if rows := [row[1:] for row in page if row[0] == round.pk]:
                yield {
                    pk: TaskRow(pk, item, round.slug, *_draw(round, stratum, position), *rest)
                    for pk, item, stratum, position, *rest in rows
                }


def _draw(round: Round, stratum: int, position: int) -> tuple[str, float | None]:
    """A task's stratum and its probability of inclusion, which an extension or an early close changes."""
    counts, sampled = round.strata[stratum], not round.imported and position <= round.size
    return counts["name"], counts["size"] / counts["population"] if sampled else None


def guideline_at(sight: Sight) -> GuidelineVersion:
    """An export shows one moment, even if a version is published while it is being read."""
    versions = GuidelineVersion.objects.filter(project=sight.project_id).defer("text", "worked").order_by("number")
    return versions.filter(published_at__lte=sight.until).last() or versions[0]


def version_numbers(sight: Sight) -> dict[int, int]:
    return dict(GuidelineVersion.objects.filter(project=sight.project_id).values_list("pk", "number"))


class Texts:
    """The words behind the text answers among some stored answers."""

    def __init__(self, answers: Iterable[Any]) -> None:
        ids = {answer["text"] for answer in answers if is_text(answer)}
        self._texts = FreeText.objects.only("answers").in_bulk(ids)

    def reveal(self, question: str, answer: Any) -> Any:
        return self._texts[answer["text"]].answers.get(question, "") if is_text(answer) else answer
