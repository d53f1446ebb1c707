from collections.abc import Iterator
from typing import Literal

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


def export(project: Project, member: Member | None, table: str, format: Format, *, history: bool) -> Iterator[str]:
    """The text of an export, for a member or, with none, for a command. It is logged before any of it is read."""
    if table not in TABLES:
        raise NotFound(f"The exports are {', '.join(TABLES)}.")
    sealed = table != "training"
    sight = (
        visibility.look(member, visibility.Reason.EXPORT, sealed=sealed) if member else visibility.everything(project)
    )
    with write():
        refuse_while_pending(project.pk)
        sealed_rounds = [round.pk for round in sight.rounds if sealed and round.sealed] or None
        actor_id = member.user_id if member else None
        record("export.taken", actor_id, project.pk, table=table, format=format, sealed_rounds=sealed_rounds)
    return write_table(*TABLES[table](sight, history), format)
