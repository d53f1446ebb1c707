from collections.abc import Collection
from typing import Annotated, Any, Self
from uuid import uuid4

from django.db import IntegrityError
from django.db.models import QuerySet
from pydantic import Field, StrictBool, StrictInt, model_validator

from apps.accounts.actions import cancel_invitations
from apps.accounts.models import User
from apps.audit.actions import record
from apps.core.db import locked, write
from apps.core.errors import Refusal
from apps.core.prepared import prepared
from apps.core.shapes import Name, Paragraph, Shape
from apps.projects.models import LOADING, ROLES, Member, Project, Role
from apps.projects.queries import require


class Sessions(Shape):
    max_minutes: Annotated[StrictInt, Field(ge=1, le=24 * 60)] = 120
    max_decisions: Annotated[StrictInt, Field(ge=1, le=1_000_000)] | None = None
    idle_minutes: Annotated[StrictInt, Field(ge=1, le=24 * 60)] = 5
    rest_minutes: Annotated[StrictInt, Field(ge=0, le=24 * 60)] = 15
    max_daily_minutes: Annotated[StrictInt, Field(ge=1, le=24 * 60)] = 480
    break_minutes: Annotated[StrictInt, Field(ge=1, le=24 * 60)] = 50
    booked_only: StrictBool = False

    @model_validator(mode="after")
    def _a_day_holds_a_session(self) -> Self:
        if "max_daily_minutes" not in self.model_fields_set:
            self.max_daily_minutes = max(self.max_daily_minutes, self.max_minutes)
        return self

    @classmethod
    def of(cls, project: Project) -> Self:
        return cls.model_validate(project, from_attributes=True)


class About(Shape):
    name: Name
    concept: Paragraph = ""
    decision: Paragraph = ""


class SlugTaken(Refusal):
    def __init__(self, slug: str) -> None:
        super().__init__("slug_taken", f"a project called {slug!r} already exists; choose another slug")


@write()
def begin_project(about: About, sessions: Sessions, *, simulated: bool = False) -> Project:
    """A project that nobody can reach until `create_project` names it."""
    values = about.model_dump() | sessions.model_dump()
    return Project.objects.create(slug=f"{LOADING}{uuid4().hex}", simulated=simulated, **values)


@write()
def create_project(project: Project, slug: str, *, actor_id: int | None) -> None:
    try:
        Project.objects.filter(pk=project.pk).update(slug=slug)
    except IntegrityError:
        raise SlugTaken(slug) from None
    project.slug = slug
    record("project.created", actor_id, project.pk)


@write()
def describe_project(coordinator: Member, about: About) -> None:
    require(coordinator, "coordinator")
    Project.objects.filter(pk=coordinator.project_id).update(**about.model_dump())
    record("project.described", coordinator.user_id, coordinator.project_id)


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
    """Return once the decisions now being stored have committed. Each holds its member's lock until then.

    Inside a transaction, it also keeps new ones waiting until that ends.
    """
    list(locked(Member.objects.filter(project=project_id)).order_by("pk").values("pk"))


@write()
def set_roles(project: Project, user: User, roles: Collection[Role], *, actor_id: int | None) -> Member:
    """Add a person, change their roles or, with none, remove them. `workflow` also frees their open work."""
    member, joined = locked(project.members.all()).get_or_create(project=project, user=user)
    if member.coordinator and "coordinator" not in roles:
        lock_project(project.pk)
        if not project.members.filter(coordinator=True, user__is_active=True).exclude(pk=member.pk).exists():
            raise Refusal("last_coordinator", "Give someone else the coordinator role first.")
    if not user.is_active and set(roles) - set(member.roles):
        raise Refusal("deactivated", f"{user.email} has been deactivated. Ask an administrator.")
    if joined or not member.roles:
        # Another project's coordinator may hold an invitation, which would now open this project too.
        cancel_invitations(user, actor_id=actor_id)
    for role in ROLES:
        setattr(member, role, role in roles)
    member.was_adjudicator |= member.adjudicator
    member.save()
    record("member.roles_set" if roles else "member.removed", actor_id, project.pk, user=user.pk, roles=member.roles)
    return member


@write()
def describe_member(member: Member, stated: dict[str, Any], *, actor_id: int | None) -> None:
    before = member.qualifications, member.experience_years, member.non_expert
    member.non_expert = member.non_expert if stated.get("non_expert") is None else stated["non_expert"]
    member.qualifications = stated.get("qualifications", member.qualifications) or ""
    member.experience_years = stated.get("experience_years", member.experience_years)
    if (member.qualifications, member.experience_years, member.non_expert) != before:
        member.save(update_fields=["qualifications", "experience_years", "non_expert"])
        record("member.described", actor_id, member.project_id, user=member.user_id)
