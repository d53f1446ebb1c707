"""Queries that are compiled once. Building a queryset's SQL costs several times more than running it."""

from collections.abc import Callable
from copy import copy
from functools import cache
from inspect import signature
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, QuerySet

Row = TypeVar("Row")


class Argument(Expression):
    """Stands in the SQL for an argument that is not known yet."""

    def __init__(self, position: int) -> None:
        super().__init__(output_field=Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


class prepared(Generic[Row]):
    """Decorates a function that builds a queryset from its arguments, and makes it return the rows.

    The function runs only once, on stand-ins, so it must not branch on its arguments. Each is a number, text or a UUID.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, Row]]) -> None:
        self._build, self._compiled = build, cache(self._compile)

    def _compile(self) -> tuple[Any, Any, str, tuple[Any, ...]]:
        queryset = self._build(*map(Argument, range(len(signature(self._build).parameters))))
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        return queryset, compiler, sql, tuple(parameters)

    def __call__(self, *arguments: Any) -> list[Row]:
        template, compiled, sql, parameters = self._compiled()
        connection = connections[DEFAULT_DB_ALIAS]
        if not connection.features.has_native_uuid_field:
            arguments = tuple(value.hex if isinstance(value, UUID) else value for value in arguments)
        values = [arguments[one.position] if isinstance(one, Argument) else one for one in parameters]
        # Django still runs the query and builds the rows; only its compiler is told that the SQL is ready.
        compiler, queryset = copy(compiled), object.__new__(type(template))
        compiler.connection, compiler.as_sql = connection, lambda: (sql, values)
        queryset.__dict__ = {**template.__dict__, "_query": copy(template.query)}
        queryset.query.get_compiler = lambda *_, **__: compiler
        return list(queryset)
