from typing import Annotated, Any

from django.db.models import Exists, OuterRef
from django.utils import timezone
from pydantic import Field, StrictInt

from apps.audit.actions import record
from apps.calibration.models import Check, Reference
from apps.core.db import locked, write
from apps.core.prepared import update
from apps.core.shapes import Shape
from apps.guidelines.models import GuidelineVersion
from apps.projects.actions import lock_member
from apps.projects.models import Member, Project
from apps.projects.queries import require
from apps.reads import visibility
from apps.reads.models import Channel, Read
from apps.reads.queries import reads_of
from apps.tasks.models import Kind

Rate = Annotated[float, Field(ge=0, le=0.5)]


class Policy(Shape):
    practice_cases: Annotated[StrictInt, Field(ge=0, le=1000, description="In a try. With 0, none is required.")] = 0
    pass_mark: Annotated[float, Field(ge=0, le=1, description="Also the mark below which a reader has drifted.")] = 0.8
    gold_rate: Rate = 0
    repeat_rate: Rate = 0
    washout_days: Annotated[StrictInt, Field(ge=0, le=3650)] = 28


@write()
def set_policy(project: Project, policy: Policy, *, actor_id: int | None) -> None:
    """A new requirement does not stop those who are reading already. The coordinator can have them qualify."""
    if policy.practice_cases and Project.objects.filter(pk=project.pk, practice_cases=0).exists():
        reading = Read.objects.filter(member=OuterRef("pk"), kind=Kind.READ).exclude(channel=Channel.IMPORT)
        for reader in locked(project.members.filter(Exists(reading), qualified_at=None).order_by("pk")):
            update(reader, qualified_at=timezone.now())
            record("member.practice_waived", actor_id, project.pk, user=reader.user_id)
    Project.objects.filter(pk=project.pk).update(**policy.model_dump())
    record("project.calibration_set", actor_id, project.pk, practice_cases=policy.practice_cases)


@write()
def set_qualified(coordinator: Member, reader: Member, *, qualified: bool) -> None:
    """Let someone read without a pass, or have them qualify again."""
    require(coordinator, "coordinator")
    reader = lock_member(reader)
    reader.attempts.filter(passed=None).update(passed=False)
    update(reader, qualified_at=timezone.now() if qualified else None)
    action = "member.practice_waived" if qualified else "member.practice_required"
    record(action, coordinator.user_id, reader.project_id, user=reader.user_id)


def expected(read: Read, guideline: GuidelineVersion) -> dict[str, Any] | None:
    """The reference answers; for a repeat, the reader's own."""
    if read.kind == Kind.REPEAT:
        own = (first for first in reads_of(read.task, guideline) if first.member_id == read.member_id)
        return next((first.values for first in own), None)
    return Reference.objects.filter(task=read.task, retired=False).values_list("answers", flat=True).first()


def is_right(read: Read, wanted: dict[str, Any] | None, guideline: GuidelineVersion) -> bool | None:
    given = guideline.carry(read.values, read.guideline_id)
    if not wanted or given is None or read.exposed:
        return None
    asked = (question for question in guideline.questions if question.compared and question.key in wanted)
    return all(q.key in given and q.same(given[q.key], q.in_order(wanted[q.key])) for q in asked)


def score(read: Read, guideline: GuidelineVersion) -> None:
    """A practice, gold or repeat read that has just been stored. Hold its member's lock."""
    member, right = read.member, is_right(read, expected(read, guideline), guideline)
    practice = read.kind == Kind.PRACTICE
    attempt = member.attempts.filter(passed=None).first() if practice and right is not None else None
    new = {"member": member, "kind": read.kind, "attempt": attempt, "seconds": read.seconds or 0}
    changed = {"right": right, "at": timezone.now()}
    Check.objects.update_or_create(assignment=read.assignment, defaults=changed, create_defaults=new | changed)
    if practice:
        visibility.expose_items(member, {read.task.item_id}, visibility.Reason.PRACTICE)
    if attempt and attempt.checks.count() == attempt.cases:
        update(attempt, passed=attempt.checks.filter(right=True).count() >= attempt.needed)
        if attempt.passed:
            update(member, qualified_at=timezone.now())
        record("attempt.ended", member.user_id, member.project_id, attempt=attempt.pk, passed=attempt.passed)
