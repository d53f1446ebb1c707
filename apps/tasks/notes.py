"""What an expert asks about the guideline, or proposes for it, while they go on working."""

from django.utils import timezone

from apps.audit.actions import record
from apps.core.db import write
from apps.projects.models import Member
from apps.projects.queries import require
from apps.tasks.models import Assignment, Note
from apps.tasks.queries import BLIND_QUEUES, QUEUE_OF


def leave_note(assignment: Assignment, text: str) -> bool:
    """False if it is there already. From a reader it is a question; from whoever settles a conflict, a proposal."""
    if assignment.task.item.erased:
        return False
    member, proposal = assignment.member, QUEUE_OF[assignment.kind] not in BLIND_QUEUES
    note, new = member.project.notes.get_or_create(assignment=assignment, text=text, proposal=proposal)
    if new:
        record("note.left", member.user_id, member.project_id, note=note.pk, task=assignment.task_id)
    return new


@write()
def close_notes(coordinator: Member, notes: list[Note], *, entry_id: int | None = None) -> None:
    require(coordinator, "coordinator")
    ids = [note.pk for note in notes]
    if Note.objects.filter(pk__in=ids, closed_at=None).update(closed_at=timezone.now(), entry=entry_id):
        record("note.closed", coordinator.user_id, coordinator.project_id, notes=ids, entry=entry_id)
