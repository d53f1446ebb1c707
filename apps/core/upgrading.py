"""Bringing the database up to this version's schema: once, however many processes start together."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone
from filelock import FileLock

from apps.core import triggers
from apps.core.errors import Refusal

LOCK = 0x646F75626C65  # any number that no other program in the database uses


def earlier_copies() -> list[Path]:
    return sorted(settings.DATA_DIR.glob("before-upgrade-*.sqlite3"))


def refuse_unknown(what: str, migrations: Collection[tuple[str, str]], loader: MigrationLoader) -> None:
    replaced = {key for one in loader.replacements.values() for key in one.replaces}
    if set(migrations) - set(loader.disk_migrations) - replaced:
        raise Refusal("newer_format", f"{what} comes from a newer Doubleread than this one. Upgrade it first.")


@contextmanager
def alone() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [LOCK])


def _copy() -> Path:
    copy = settings.DATA_DIR / f"before-upgrade-{timezone.now():%Y%m%dT%H%M%S}.sqlite3"
    partial = copy.with_name("before-upgrade.partial")
    try:
        with closing(sqlite3.connect(partial)) as target:
            connection.connection.backup(target)
        return partial.replace(copy)
    except sqlite3.Error as error:
        partial.unlink(missing_ok=True)
        raise Refusal(
            "no_copy", f"The database cannot be copied before its upgrade, and is unchanged: {error}."
        ) from None


def upgrade(*, copy_first: bool = True) -> Path | None:
    """Gives the copy that it made first, if it changed an embedded database."""
    with alone():
        executor, copy = MigrationExecutor(connection), None
        refuse_unknown("The database", executor.loader.applied_migrations, executor.loader)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            earlier = earlier_copies()
            if copy_first and executor.loader.applied_migrations and connection.vendor == "sqlite":
                copy = _copy()
            call_command("migrate", verbosity=0, skip_checks=True)
            for old in set(earlier) - {copy} if copy else ():  # only now: a failed upgrade must keep its first
                old.unlink()
        triggers.install()
        return copy
