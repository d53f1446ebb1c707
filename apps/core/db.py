import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import TypeVar

from django.db import connection, models, transaction

T = TypeVar("T")
M = TypeVar("M", bound=models.Model)

# SQLite's waiting writers poll with growing sleeps, so some starve; threads queue here instead.
_sqlite_writer = threading.RLock()


@contextmanager
def write() -> Iterator[None]:
    """One transaction, or part of the caller's. Use it as `with write():` or `@write()`."""
    with _sqlite_writer if connection.vendor == "sqlite" else nullcontext(), transaction.atomic(savepoint=False):
        yield


def locked(rows: models.QuerySet[M], *, skip_locked: bool = False) -> models.QuerySet[M]:
    """Lock these rows until the transaction ends, without holding up rows that only refer to them.

    Locks are taken in one order, so that they cannot deadlock: member, project, task, assignment.
    On SQLite the transaction itself is the lock.
    """
    return rows.select_for_update(no_key=True, of=["self"], skip_locked=skip_locked)


def batches(values: Iterable[T], size: int = 2000) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch
