import re
import unicodedata
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path
from typing import Any

from apps.audit.actions import record
from apps.core.db import batches, write
from apps.items.columns import Columns
from apps.items.evidence import as_text, passage
from apps.items.models import MAX_ID_LENGTH, Field, Item
from apps.projects.models import Project
from doubleread.errors import InputError
from doubleread.tables import Table, read_table

MAX_ITEMS = 5_000_000
INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")


def open_items(path: Path, name: str, columns: Columns, also: list[str | None]) -> Table:
    named = [*columns.named, *also]
    return read_table(path, required=list(dict.fromkeys(filter(None, named))), encoding=columns.encoding, name=name)


@write()
def import_items(project: Project, table: Table, columns: Columns, *, actor_id: int | None) -> int:
    fields = columns.fields()
    project.fields.add(*fields, bulk=False)
    count = sum(len(Item.objects.bulk_create(batch)) for batch in batches(_items(project, table, columns, fields), 500))
    record("items.imported", actor_id, project.pk, items=count)
    return count


def _items(project: Project, table: Table, columns: Columns, fields: list[Field]) -> Iterator[Item]:
    lines: dict[str, int] = {}
    located = [field for field in fields if field.offsets]
    for line, row in table:
        external_id, seen = (
            as_text(row[columns.id]).strip(),
            [_as_seen(row.get(name)) for name in columns.reader],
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
        try:
            for field in located:
                passage(field, row)
        except ValueError as error:
            fault = str(error)
        if fault:
            raise InputError(table.name, f"line {line}", fault)
        lines[external_id] = line
        # Case and spacing are ignored: tying two items by mistake costs little, and missing a tie breaks the seal.
        group = _as_seen(row.get(columns.group)).casefold() if columns.group else ""
        yield Item(
            project=project,
            external_id=external_id,
            group=_digest("group", group) if group else None,
            fingerprint=_digest("content", "\0".join(seen)),
            content=row,
        )


def _as_seen(value: Any) -> str:
    """What looks the same is the same."""
    text = as_text(value)
    return " ".join((text if text.isascii() else INVISIBLE.sub("", unicodedata.normalize("NFKC", text))).split())


def _digest(kind: str, text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8, person=kind.encode()).digest(), signed=True)
