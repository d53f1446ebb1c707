"""A person's own recent decisions, and reopening one to correct it."""

from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from apps.adjudication.models import Ruling
from apps.core.db import write
from apps.core.errors import Refusal
from apps.projects.actions import lock_member
from apps.projects.models import Member
from apps.projects.queries import require
from apps.reads import visibility
from apps.reads.models import Channel, Read
from apps.scheduling.actions import work_in
from apps.tasks.models import Assignment, Kind, State, Task
from apps.tasks.queries import BLIND_QUEUES, KINDS_IN, ROLE_FOR, Queue, recused
from apps.workflow.offers import Offer, offers
from apps.workflow.work import session_to_resume

RECENT = 20
RATIONALES = 300


def _own(member: Member, queue: Queue) -> QuerySet[Read] | QuerySet[Ruling]:
    require(member, ROLE_FOR[queue])
    decisions = Read.objects if queue in BLIND_QUEUES else Ruling.objects
    return decisions.filter(member=member, kind__in=KINDS_IN[queue]).exclude(channel=Channel.IMPORT).order_by("-pk")


def correctable(member: Member, queue: Queue) -> QuerySet[Read] | QuerySet[Ruling]:
    """Newest first. For a read, nothing that others did bears on this, so it cannot reveal a conflict."""
    own = _own(member, queue)
    task = Task.objects.filter(~recused(member), pk=OuterRef("task"), round__frozen_under=None).exclude(
        aside=Task.Aside.ERASED
    )
    if queue in BLIND_QUEUES:
        own = own.filter(Exists(task.filter(visibility.unexposed(member)))).exclude(assignment__state=State.REDONE)
        own = own.exclude(kind=Kind.SCREEN)
    else:
        own = own.filter(Exists(task), kind__in=[Kind.RULING, Kind.RECHECK], assignment__state=State.DONE)
    corrected = own.model.objects.filter(supersedes=OuterRef("pk"))
    return own.filter(~Exists(corrected)).select_related("text", "guideline", "task__item")


def own_rationales(member: Member, queue: Queue) -> list[str]:
    """For completion, most recent first."""
    written = _own(member, queue).values_list("text__rationale", flat=True)[:RATIONALES]
    return [rationale for rationale in dict.fromkeys(written) if 0 < len(rationale) <= 300]


@write()
def reopen(member: Member, queue: Queue, assignment_id: UUID | None) -> tuple[Offer, Read | Ruling]:
    """An answered item again, with its answer: this one, or the last."""
    member = lock_member(member)
    work_in(member, session_to_resume(member), queue)  # past the cap no item is sent, not even again
    last = _own(member, queue).exclude(kind=Kind.FIRST_LOOK).values_list("assignment", flat=True).first()
    if last is None:
        raise Refusal("not_correctable", "You have not decided anything yet.")
    wanted = Assignment.objects.filter(pk=assignment_id or last)
    decision = correctable(member, queue).filter(task__in=wanted.values("task"), assignment__in=wanted).first()
    if decision is None:
        raise Refusal("not_correctable", "That decision can no longer be changed.")
    return offers(member, [decision.assignment_id])[0], decision
