"""Changes to the team that reach into other apps."""

from typing import Annotated, Any

from pydantic import BeforeValidator, StringConstraints

from apps.accounts.actions import Email, ensure_account
from apps.core.db import write
from apps.core.shapes import Shape, Text
from apps.jobs.actions import enqueue
from apps.metrics.jobs import summarise_checkpoint
from apps.projects.actions import lock_project, set_roles
from apps.projects.models import Member, Project, Role
from apps.reads import visibility
from apps.reads.models import Exposure
from apps.tasks.queries import ROLE_FOR, hand
from apps.tasks.slots import take_back


def _lower(role: Any) -> Any:
    return role.strip().lower() if isinstance(role, str) else role


class Membership(Shape):
    email: Email
    name: Annotated[Text, StringConstraints(max_length=200)] = ""  # used only if the account is new
    roles: list[Annotated[Role, BeforeValidator(_lower)]]


@write()
def set_member(project: Project, wanted: Membership, *, actor_id: int | None) -> Member:
    """Add a person, change their roles or, with none, remove them. Their reads stay; their open work is freed."""
    user = ensure_account(wanted.email, wanted.name, actor_id=actor_id)
    member = set_roles(project, user, wanted.roles, actor_id=actor_id)
    lock_project(project.pk)
    kept = [kind for kind, role in ROLE_FOR.items() if role in member.roles]
    take_back(hand(member).exclude(kind__in=kept), project.pk, reason="role_removed")
    return member


@write()
def take_checkpoint(member: Member) -> Exposure:
    checkpoint = visibility.take_checkpoint(member)
    enqueue(summarise_checkpoint, checkpoint.pk)
    return checkpoint
