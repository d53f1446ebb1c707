import json
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path
from typing import Any, Self

from pydantic import Field as Rule
from pydantic import model_validator

from apps.audit.actions import record
from apps.core.db import batches, write
from apps.core.shapes import Name, Shape
from apps.items.models import MAX_ID_LENGTH, Field, Item
from apps.projects.models import Project
from doubleread.errors import InputError
from doubleread.tables import Table, fold, read_table

MAX_ITEMS = 5_000_000


class Columns(Shape):
    """What each column of an items file is for."""

    id: Name = "item_id"
    reader: list[Name] = Rule(min_length=1)
    adjudicator: list[Name] = []
    group: Name | None = None
    encoding: Name | None = None

    @model_validator(mode="after")
    def _one_audience(self) -> Self:
        shown = [fold(name) for name in self.reader + self.adjudicator]
        for name in shown:
            if shown.count(name) > 1:
                raise ValueError(f"{name!r} is named twice; adjudicators see the readers' fields already")
        return self


def open_items(path: Path, name: str, columns: Columns, also: list[str | None]) -> Table:
    named = [*columns.reader, *columns.adjudicator, columns.id, columns.group, *also]
    return read_table(path, required=list(dict.fromkeys(filter(None, named))), encoding=columns.encoding, name=name)


@write()
def import_items(project: Project, table: Table, columns: Columns, *, actor_id: int | None) -> int:
    Field.objects.bulk_create(
        Field(project=project, name=name, audience=audience)
        for audience, names in (
            (Field.Audience.READER, columns.reader),
            (Field.Audience.ADJUDICATOR, columns.adjudicator),
        )
        for name in names
    )
    count = sum(len(Item.objects.bulk_create(batch)) for batch in batches(_items(project, table, columns), 500))
    record("items.imported", actor_id, project.pk, items=count)
    return count


def _items(project: Project, table: Table, columns: Columns) -> Iterator[Item]:
    lines: dict[str, int] = {}
    for line, row in table:
        external_id, seen = (
            as_text(row[columns.id]).strip(),
            [as_text(row.get(name)).split() for name in columns.reader],
        )
        fault = None
        if not external_id:
            fault = f"the id ({columns.id}) is empty"
        elif len(external_id) > MAX_ID_LENGTH:
            fault = f"the id ({columns.id}) is longer than {MAX_ID_LENGTH} characters"
        elif external_id in lines:
            fault = f"the id {external_id!r} is already on line {lines[external_id]}"
        elif not any(seen):
            fault = f"a reader would see nothing: {', '.join(columns.reader)} is empty"
        elif len(lines) == MAX_ITEMS:
            fault = f"a project holds at most {MAX_ITEMS:,} items"
        if fault:
            raise InputError(table.name, f"line {line}", fault)
        lines[external_id] = line
        # Case and spacing are ignored: tying two items by mistake costs little, and missing a tie breaks the seal.
        group = fold(as_text(row.get(columns.group))) if columns.group else ""
        yield Item(
            project=project,
            external_id=external_id,
            group=_digest("group", group) if group else None,
            fingerprint=_digest("content", "\0".join(" ".join(words) for words in seen)),
            content=row,
        )


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _digest(kind: str, text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8, person=kind.encode()).digest(), signed=True)
