"""Triggers that keep history from being rewritten, on both databases."""

from typing import Any

from django.apps import apps
from django.db import connection

from apps.core.models import AppendOnly

POSTGRES_FUNCTION = """
CREATE OR REPLACE FUNCTION append_only() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE integrity_constraint_violation USING MESSAGE = TG_TABLE_NAME || ' is append-only'; END $$
"""


def tables() -> list[str]:
    existing = connection.introspection.table_names()
    names = (model._meta.db_table for model in apps.get_models() if issubclass(model, AppendOnly))
    return [name for name in names if name in existing]


def install(**_: Any) -> None:
    with connection.cursor() as cursor:
        for table in tables():
            if connection.vendor == "sqlite":
                for change in ("update", "delete"):
                    cursor.execute(
                        f"CREATE TRIGGER IF NOT EXISTS {table}_no_{change} BEFORE {change} ON {table} "
                        f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
                    )
                continue
            # Replacing a trigger would lock the table against readers' decisions.
            cursor.execute("SELECT 1 FROM pg_trigger WHERE tgname = 'append_only' AND tgrelid = %s::regclass", [table])
            if not cursor.fetchone():
                cursor.execute(POSTGRES_FUNCTION)
                cursor.execute(
                    f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
                    "FOR EACH STATEMENT EXECUTE FUNCTION append_only()"
                )
