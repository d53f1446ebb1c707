"""Finding items, and what a coordinator may be shown of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from json import dumps
from typing import Annotated, Any, Literal

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from pydantic import Field
from pydantic_core import from_json

from apps.adjudication.models import LabelOfRecord
from apps.core.db import batches
from apps.core.errors import Invalid
from apps.core.shapes import Name, Shape
from apps.guidelines.queries import latest_wording
from apps.guidelines.questions import Choice
from apps.items.fields import as_text, values
from apps.items.models import Item
from apps.items.queries import CONTENT_AS_TEXT, item_set, shown_fields
from apps.projects.models import Member
from apps.projects.queries import require
from apps.reads import visibility
from apps.reads.visibility import Blind
from apps.studies.queries import sight_if_any
from apps.tasks.models import Round, Task
from apps.tasks.seal import unsealed
from doubleread import identifiers

PAGE = 50
# One request looks at no more than this, and says where the next should go on. So none is slow, whatever the project.
MOST_ITEMS, MOST_CHARACTERS = 24_000, 20_000_000
NO_ROUND = "-"
STATES = {
    "reading": ("Waiting for reads", Q(state=Task.State.READING, fully_read_at=None, first_reads__gt=0)),
    "read": ("Fully read", Q(fully_read_at__isnull=False)),
    "conflict": ("Conflict", Q(state=Task.State.CONFLICT)),
    "resolved": ("Resolved", Q(state=Task.State.RESOLVED)),
    "flagged": ("Flagged", Q(aside=Task.Aside.FLAGGED)),
    "excluded": ("Excluded", Q(aside=Task.Aside.EXCLUDED)),
    "stale": ("Being read again", Q(state=Task.State.READING, fully_read_at__isnull=False, reworks__gt=0)),
    "erased": ("Erased", Q(aside=Task.Aside.ERASED)),
    "example": ("Worked example", Q(aside=Task.Aside.EXAMPLE)),
}


class Filters(Shape):
    q: Name | None = Field(None, description="Text that an item holds, in any case.")
    field: Name | None = Field(None, description="The field to look in. Default: all, and the id.")
    round: Name | None = Field(None, description=f"A round's slug, or {NO_ROUND} for none.")
    state: Literal["reading", "read", "conflict", "resolved", "flagged", "excluded", "stale", "example"] | None = None
    label: Name | None = Field(None, description="The label of record of the first question with one label.")
    seal: Literal["sealed", "unsealed"] | None = None
    identifier: identifiers.Kind | None = None
    sealed_labels: bool = Field(False, description="Show and filter by the labels of sealed items too. It is logged.")
    after: Annotated[int, Field(ge=0, lt=2**31)] = 0


@dataclass
class Found:
    items: list[dict[str, Any]]
    after: int | None  # where to go on, if there may be more
    total: int


class Browser:
    """A coordinator who reads sees what a reader sees, and of the reads only what their checkpoint covers."""

    def __init__(self, member: Member) -> None:
        require(member, "coordinator")
        self.member, self.sight, self.item_set = member, sight_if_any(member), item_set(member.project_id)
        self.rounds = {round.pk: round for round in member.project.rounds.all()}
        self._fields = shown_fields(member.project_id, adjudicator=not member.reader)
        self.names = [field.name for field in self._fields]
        if self.item_set and not member.reader:
            self.names += [name for name in self.item_set.names if name not in self.names]
        questions = latest_wording(member.project_id).questions
        self.question = next((question for question in questions if isinstance(question, Choice)), None)

    def fields(self, content: dict[str, Any]) -> dict[str, Any]:
        return values(self._fields, content) if self.member.reader else {name: content.get(name) for name in self.names}

    def find(self, filters: Filters) -> Found:
        if filters.field and filters.field not in self.names:
            raise Invalid("invalid", f"field: there is no field {filters.field!r}.")
        if filters.round == NO_ROUND and (filters.state or filters.label):
            return Found([], None, self.item_set.count if self.item_set else 0)
        if filters.sealed_labels and self.sight:
            visibility.log_sealed_look(self.member, self.sight.rounds)
        total = self.item_set.count if self.item_set else 0
        items = Item.objects.filter(project=self.member.project_id)
        named = list[int]()
        if not self.member.reader and filters.model_dump(exclude_defaults=True, exclude={"after"}).keys() == {"q"}:
            # The item with this very id comes at once, wherever it stands.
            named = list(items.filter(external_id=filters.q, number__lte=total).values_list("number", flat=True))
        if filters.seal:
            free = unsealed(self.member.project_id)
            items = items.filter(free if filters.seal == "unsealed" else ~free)
        matching, after = self._scan(items, filters, total)
        numbers = set(matching) - set(named) if filters.after else {*matching, *named}
        return Found(self.described(items.filter(number__in=numbers), filters), after if after < total else None, total)

    def _scan(self, items: QuerySet[Item], filters: Filters, total: int) -> tuple[list[int], int]:
        """The numbers of the items that match, and the last number that was looked at."""
        numbers, looked, characters = list[int](), 0, 0
        content = [CONTENT_AS_TEXT] if filters.q or filters.identifier else []
        for window, last, size in self._windows(items, filters, total):
            for number, external_id, *text in (
                window.order_by("number").values_list("number", "external_id", *content).iterator(200)
            ):
                if not text or self._matches(filters, external_id, text[0]):
                    numbers.append(number)
                characters += sum(map(len, text)) * (10 if filters.identifier else 1)
                if len(numbers) == PAGE or characters > MOST_CHARACTERS:
                    return numbers, number
            if (looked := looked + size) >= MOST_ITEMS:
                return numbers, last
        return numbers, total

    def _windows(
        self, items: QuerySet[Item], filters: Filters, total: int
    ) -> Iterator[tuple[QuerySet[Item], int, int]]:
        """Stretches of the items that pass the filters on tasks, each with its last number and its length."""
        tasks = Task.objects.filter(round__in=self.rounds) if filters.round == NO_ROUND else self._tasks(filters)
        if filters.round == NO_ROUND:
            items = items.filter(~Exists(tasks.filter(item=OuterRef("pk"))))
        elif filters.round or filters.state or filters.label:
            if tasks[: MOST_ITEMS // 2].count() < MOST_ITEMS // 2:  # few, so go straight to them
                numbers = sorted(set(tasks.values_list("item__number", flat=True)))
                for some in batches((number for number in numbers if number > filters.after), 500):
                    yield items.filter(number__in=some), some[-1], len(some)
                return
            items = items.filter(Exists(tasks.filter(item=OuterRef("pk"))))
        for start in range(filters.after, total, 4000):
            last = min(start + 4000, total)
            yield items.filter(number__gt=start, number__lte=last), last, last - start

    def _tasks(self, filters: Filters) -> QuerySet[Task]:
        rounds, which = list(self.rounds.values()), STATES[filters.state][1] if filters.state else Q()
        if filters.label or filters.state:
            if self.sight is None:
                raise Blind
            rounds, which = self.sight.rounds, which & self.sight.covers
        if filters.label:
            rounds = self._labelled(filters)
            which &= Q(Exists(self._labels().filter(pk=self._latest_label(), label=filters.label)))
            which &= Q(state=Task.State.RESOLVED, aside=Task.Aside.NO)
        return Task.objects.filter(which, round__in=[one for one in rounds if filters.round in (None, one.slug)])

    def _labelled(self, filters: Filters) -> list[Round]:
        return [round for round in self.sight.rounds if filters.sealed_labels or not round.sealed] if self.sight else []

    def _labels(self) -> QuerySet[LabelOfRecord]:
        return LabelOfRecord.objects.filter(task=OuterRef("pk"), question=self.question.key if self.question else "")

    def _latest_label(self) -> Subquery:
        same = LabelOfRecord.objects.filter(task=OuterRef("task"), question=OuterRef("question"))
        return Subquery(same.order_by("-pk").values("pk")[:1])

    def _matches(self, filters: Filters, external_id: str, text: str) -> bool:
        wanted = (filters.q or "").casefold()
        in_id = not (self.member.reader or filters.field) and wanted in external_id.casefold()
        if not in_id and dumps(wanted, ensure_ascii=False)[1:-1] not in text.casefold():
            return False  # as most do, without being parsed
        fields = self.fields(from_json(text))
        texts = {name: as_text(value) for name, value in fields.items() if filters.field in (None, name)}
        shown = (texts[field.name] for field in self._fields if field.name in texts)
        kinds = (kind for one in shown for kind, *_ in identifiers.find(one))
        holds = in_id or any(wanted in one.casefold() for one in texts.values())
        return holds and (not filters.identifier or filters.identifier in kinds)

    def described(self, items: QuerySet[Item], filters: Filters) -> list[dict[str, Any]]:
        page = list(items.annotate(free=unsealed(self.member.project_id)).order_by("number"))
        label = Subquery(self._labels().order_by("-pk").values("label")[:1])
        tasks = Task.objects.filter(item__in=page).annotate(label=label)
        by_item = {task.item_id: task for task in tasks.order_by("pk") if task.round_id in self.rounds}
        return [
            {
                "number": item.number,
                "item_id": None if self.member.reader else item.external_id,
                "fields": self.fields(item.content),
                "sealed": not item.free,
                **self._standing(by_item.get(item.pk), filters),
            }
            for item in page
        ]

    def _standing(self, task: Any, filters: Filters) -> dict[str, Any]:
        if task is None:
            return {"round": None, "state": None, "label": None}
        round, state = self.rounds[task.round_id], None
        if (
            self.sight and self.sight.shows(task) and not round.for_reference
        ):  # even that it is fully read would give away a tie-break
            state = ("stale" if task.reworks else "read") if task.fully_read_at else "reading"
            state = task.aside or (task.state if task.state in ("conflict", "resolved") else state)
        shown = state == "resolved" and round in self._labelled(filters)
        return {"round": round.slug, "state": state, "label": task.label if shown else None}
