"""A project's caps and budgets."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Annotated, Self

from django.db.models.functions import Greatest
from django.utils import timezone
from pydantic import Field, StringConstraints

from apps.accounts.actions import Email
from apps.audit.actions import record
from apps.core.db import write
from apps.core.errors import Invalid
from apps.core.shapes import Shape, Text
from apps.projects.actions import Sessions, lock_project, wait_for_decisions
from apps.projects.models import Member, Project
from apps.projects.queries import require
from apps.scheduling.actions import limits_changed
from apps.scheduling.queries import sessions_of

RESUMABLE = timedelta(days=1)  # the longest rest
Hours = Annotated[float, Field(ge=0, le=1_000_000)]


class Terms(Shape):
    hours: Hours | None = None
    rate: Annotated[float, Field(ge=0, le=1e9, description="For an hour.")] | None = None


class Budget(Shape):
    """A key that is left out stays as it is, and null is no limit."""

    hours: Hours | None = None
    currency: Annotated[Text, StringConstraints(max_length=10)] = ""
    experts: dict[Email, Terms] = {}

    @classmethod
    def of(cls, project: Project, team: list[Member]) -> Self:
        terms = {one.user.email: Terms(hours=one.budget_hours, rate=one.rate) for one in team}
        experts = {email: one for email, one in terms.items() if one.model_dump(exclude_none=True)}
        return cls(hours=project.budget_hours, currency=project.currency, experts=experts)


@contextmanager
def _at_once(coordinator: Member) -> Iterator[None]:
    """A new limit also holds for the sessions under way."""
    require(coordinator, "coordinator")
    with write():
        wait_for_decisions(coordinator.project_id)
        lock_project(coordinator.project_id)
        yield
        limits_changed(sessions_of(coordinator.project_id))
    coordinator.project.refresh_from_db()


def set_caps(coordinator: Member, caps: Sessions) -> None:
    with _at_once(coordinator):
        Project.objects.filter(pk=coordinator.project_id).update(**caps.model_dump())
        sessions_of(coordinator.project_id).filter(last_active_at__gt=timezone.now() - RESUMABLE).update(
            max_decisions=caps.max_decisions, items_sent=Greatest("items_sent", "decisions")
        )
        record("project.caps_set", coordinator.user_id, coordinator.project_id)


def set_budget(coordinator: Member, budget: Budget) -> None:
    with _at_once(coordinator):
        store_budget(coordinator.project, budget, actor_id=coordinator.user_id)


@write()
def store_budget(project: Project, budget: Budget, *, actor_id: int | None) -> None:
    def stated(shape: Shape) -> dict[str, object]:
        given = shape.model_dump(exclude_unset=True, exclude={"experts"})
        return {"budget_hours" if name == "hours" else name: value for name, value in given.items()}

    Project.objects.filter(pk=project.pk).update(**stated(budget))
    for email, terms in budget.experts.items():
        if not (member := project.members.filter(user__email=email)):
            raise Invalid("invalid", f"experts: {email} is not in this project.")
        member.update(**stated(terms))
    record("project.budget_set", actor_id, project.pk)
