from collections.abc import Collection
from typing import Any

from django.db import IntegrityError
from django.db.models import QuerySet

from apps.accounts.actions import cancel_invitations, issue_link
from apps.accounts.models import User
from apps.accounts.queries import is_new
from apps.audit.actions import record
from apps.core.db import locked, write
from apps.core.errors import Refusal
from apps.core.prepared import prepared
from apps.projects.models import ROLES, Member, Project, Role
from apps.projects.queries import HAS_A_ROLE, require


@write()
def create_project(slug: str, name: str, *, actor_id: int | None, **policy: Any) -> Project:
    try:
        project = Project.objects.create(slug=slug, name=name, **policy)
    except IntegrityError:
        raise Refusal("slug_taken", f"a project called {slug!r} already exists; choose another slug") from None
    record("project.created", actor_id, project.pk)
    return project


@prepared
def _locked_member(member_id: int) -> QuerySet[Member]:
    return locked(Member.objects.filter(pk=member_id))


def lock_member(member: Member) -> Member:
    """The member as they are now. Their own changes run one at a time, whatever the number of tabs."""
    (current,) = _locked_member(member.pk)
    current.project = member.project
    return current


def lock_project(project_id: int) -> None:
    """Taken by whatever changes several tasks at once: dealing, returning work, drawing a round."""
    list(locked(Project.objects.filter(pk=project_id)).values("pk"))


@write()
def wait_for_decisions(project_id: int) -> None:
    """Return once the decisions now being stored have committed. Each holds its member's lock until then."""
    list(locked(Member.objects.filter(project=project_id)).order_by("pk").values("pk"))


@write()
def set_roles(project: Project, user: User, roles: Collection[Role], *, actor_id: int | None) -> Member:
    """Add a person, change their roles or, with none, remove them. `workflow` also frees their open work."""
    member, joined = locked(project.members.all()).get_or_create(project=project, user=user)
    if member.coordinator and "coordinator" not in roles:
        lock_project(project.pk)
        if not project.members.filter(coordinator=True).exclude(pk=member.pk).exists():
            raise Refusal("last_coordinator", "Give someone else the coordinator role first.")
    if joined or not member.roles:
        # Another project's coordinator may hold an invitation, which would now open this project too.
        cancel_invitations(user, actor_id=actor_id)
    for role in ROLES:
        setattr(member, role, role in roles)
    member.save()
    record("member.roles_set" if roles else "member.removed", actor_id, project.pk, user=user.pk, roles=member.roles)
    return member


@write()
def invite(coordinator: Member, member: Member) -> str:
    """A first sign-in link. Whoever holds it can be that person, so it is only for an account with nothing in it."""
    require(coordinator, "coordinator")
    coordinated = Project.objects.filter(members__user=coordinator.user_id, members__coordinator=True)
    if not is_new(member.user) or member.user.memberships.filter(HAS_A_ROLE).exclude(project__in=coordinated).exists():
        raise Refusal(
            "account_in_use",
            f"{member.user.email} has an account of their own. If they cannot sign in, "
            "whoever runs the server can make them a link with `doubleread link`.",
        )
    record("member.invited", coordinator.user_id, member.project_id, user=member.user_id)
    return issue_link(member.user, invited_by=coordinator.user)
