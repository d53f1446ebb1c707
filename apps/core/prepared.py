"""The statements of every decision, compiled once. Building their SQL costs several times more than running it."""

from collections.abc import Callable, Sequence
from functools import cache
from inspect import signature
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, Model, QuerySet
from django.db.models.query import get_related_populators  # type: ignore[attr-defined]

M = TypeVar("M", bound=Model)


class Argument(Expression):
    """Stands in the SQL for an argument that is not known yet."""

    def __init__(self, position: int) -> None:
        super().__init__(output_field=Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


class prepared(Generic[M]):
    """Decorates a function that builds a queryset from its arguments, and makes it return the instances.

    The function runs only once, on stand-ins, so it must not branch on its arguments. Each is a number, text or a UUID.
    """

    def __init__(self, build: Callable[..., QuerySet[M]]) -> None:
        self._build, self._compiled = build, cache(self._compile)

    def _compile(self) -> tuple[str, Sequence[Any], Callable[[list[Any]], list[M]]]:
        queryset = self._build(*map(Argument, range(len(signature(self._build).parameters))))
        compiler: Any = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        columns = [column for column, *_ in compiler.select]
        names = [columns[position].target.attname for position in compiler.klass_info["select_fields"]]
        converters = compiler.get_converters(columns)
        related = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)

        def instances(rows: list[Any]) -> list[M]:
            found = []
            for row in compiler.apply_converters(rows, converters):
                found.append(queryset.model.from_db(DEFAULT_DB_ALIAS, names, row[: len(names)]))
                for relation in related:
                    relation.populate(row, found[-1])
            return found

        return sql, parameters, instances

    def __call__(self, *arguments: Any) -> list[M]:
        sql, parameters, instances = self._compiled()
        connection = connections[DEFAULT_DB_ALIAS]
        if not connection.features.has_native_uuid_field:
            arguments = tuple(value.hex if isinstance(value, UUID) else value for value in arguments)
        with connection.cursor() as cursor:
            cursor.execute(sql, [arguments[one.position] if isinstance(one, Argument) else one for one in parameters])
            return instances(cursor.fetchall())

    def first(self, *arguments: Any) -> M | None:
        return next(iter(self(*arguments)), None)


def insert(row: M, *, unless_there: bool = False) -> M:
    """As `row.save()` for a new row with a generated id. `unless_there` drops one that would be a duplicate."""
    sql, fields = _insert_sql(type(row), unless_there)
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, _values(row, fields))
        (row.pk,) = cursor.fetchone() or (None,)
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(row: Model, *, only_if: str = "id", **changes: Any) -> None:
    """Set these fields of a row, if the database's `only_if` field still holds what this instance's does."""
    sql, changed, matched = _update_sql(type(row), tuple(changes), only_if)
    expected = _values(row, matched)
    for name, value in changes.items():
        setattr(row, name, value)
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, _values(row, changed) + expected)


def _values(row: Model, fields: list[Any]) -> list[Any]:
    connection = connections[DEFAULT_DB_ALIAS]
    return [field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields]


@cache
def _insert_sql(model: type[Model], unless_there: bool) -> tuple[str, list[Any]]:
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    columns, marks = ", ".join(f'"{field.column}"' for field in fields), ", ".join("%s" for _ in fields)
    conflict = "ON CONFLICT DO NOTHING" if unless_there else ""
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({marks}) {conflict} RETURNING "id"', fields


@cache
def _update_sql(model: type[Model], names: tuple[str, ...], only_if: str) -> tuple[str, list[Any], list[Any]]:
    changed, matched = ([model._meta.get_field(name) for name in some] for some in (names, {"id", only_if}))

    def equal(fields: list[Any], separator: str) -> str:
        return separator.join(f'"{field.column}" = %s' for field in fields)

    return (
        f'UPDATE "{model._meta.db_table}" SET {equal(changed, ", ")} WHERE {equal(matched, " AND ")}',
        changed,
        matched,
    )
