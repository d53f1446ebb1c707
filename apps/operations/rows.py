"""A table's rows in a form that either database can take. It works on the models of any migration."""

from base64 import urlsafe_b64decode
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.db import connection, models
from pydantic_core import from_json, to_json

from apps.core.bulk import copy_rows, raw_rows

PAGE = 1000


@contextmanager
def one_moment() -> Iterator[None]:
    """Everything is read as it was at the start, and no writer waits. Django's own transaction would lock SQLite."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            cursor.execute("SELECT COUNT(*) FROM django_migrations")  # the moment is that of the first read
            yield
        finally:
            cursor.execute("ROLLBACK")


def names(model: type[models.Model]) -> list[str]:
    return [field.name for field in model._meta.concrete_fields]


def dump(model: type[models.Model]) -> Iterator[bytes]:
    """Lines of JSON, each a list of rows. Times are UTC, bytes are base64, and JSON stays text."""
    every, key = model._base_manager.order_by("pk").values_list(*names(model)), names(model).index(model._meta.pk.name)
    rows = raw_rows(every[:PAGE])
    while rows:
        yield to_json(rows, bytes_mode="base64", inf_nan_mode="constants") + b"\n"
        rows = raw_rows(every.filter(pk__gt=rows[-1][key])[:PAGE])


def _reviver(field: Any) -> Callable[[str], Any] | None:
    """Both connections are in UTC, and PostgreSQL takes a UUID as SQLite stores it."""
    field = getattr(field, "target_field", field)
    if isinstance(field, models.DateTimeField):
        return lambda text: str(datetime.fromisoformat(text).replace(tzinfo=None))
    if isinstance(field, models.UUIDField):
        return lambda text: text.replace("-", "")
    return urlsafe_b64decode if isinstance(field, models.BinaryField) else None


def load(model: type[models.Model], fields: list[str], lines: Iterable[bytes]) -> None:
    revivers = [(at, revive) for at, name in enumerate(fields) if (revive := _reviver(model._meta.get_field(name)))]
    for rows in map(from_json, lines):
        for at, revive in revivers:
            for row in rows:
                row[at] = row[at] if row[at] is None else revive(row[at])
        copy_rows(model, fields, rows)
