from collections.abc import Iterator
from typing import Literal, cast

from apps.audit.actions import record
from apps.core.db import write
from apps.core.errors import NotFound
from apps.guidelines.queries import refuse_while_pending
from apps.projects.models import Member, Project
from apps.reads import visibility
from apps.releases import decisions, labels
from doubleread.tables import write_table

Format = Literal["csv", "jsonl"]
TABLES = {"reads": decisions.reads, "rulings": decisions.rulings, "labels": labels.labels, "training": labels.training}
CONTENT_TYPES = {"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl; charset=utf-8"}


def export(project: Project, member: Member | None, table: str, format: str, *, history: bool) -> Iterator[str]:
    """The text of an export, for a member or, with none, for a command. It is logged before any of it is read."""
    if table not in TABLES or format not in CONTENT_TYPES:
        raise NotFound(f"The exports are {', '.join(TABLES)}, as csv or jsonl.")
    sealed = table != "training"
    sight = (
        visibility.look(member, visibility.Reason.EXPORT, sealed=sealed) if member else visibility.everything(project)
    )
    with write():
        refuse_while_pending(project.pk)
        sealed_rounds = [round.pk for round in sight.rounds if sealed and round.sealed] or None
        actor_id = member.user_id if member else None
        record("export.taken", actor_id, project.pk, table=table, format=format, sealed_rounds=sealed_rounds)
    return write_table(*TABLES[table](sight, history), cast(Format, format))
