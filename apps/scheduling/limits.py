"""How long someone may work from now on: the least that any cap, booking or budget leaves them."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from math import ceil

from django.db.models import Sum
from django.utils import timezone

from apps.core.errors import Refusal
from apps.projects.actions import lock_project
from apps.projects.models import Member
from apps.scheduling.models import SILENCE, Session
from apps.scheduling.queries import seconds_used, sessions_of

SHORTEST_DAY = timedelta(hours=23)


class Capped(Refusal):
    def __init__(self, detail: str) -> None:
        super().__init__("session_capped", detail)


class AllSent(Capped):
    def __init__(self) -> None:
        super().__init__(
            "This session has sent you all its items. Finish any on your other screen, or start another after a rest."
        )


class BudgetSpent(Refusal):
    def __init__(self, whose: str) -> None:
        super().__init__(
            "budget_spent", f"The hours budgeted for {whose} are used or taken up. The coordinator can add more."
        )


class NotBooked(Refusal):
    def __init__(self) -> None:
        super().__init__(
            "not_booked", "This project works in booked sessions, and you have no booked time for this now."
        )


def rest_first(member: Member, session: Session, now: datetime) -> Capped:
    rest = timedelta(minutes=member.project.rest_minutes) - (now - session.last_active_at)
    wait = f" after a rest, in {ceil(rest.total_seconds() / 60)} min" if rest > timedelta() else ""
    return Capped(f"This session has reached its cap. You can start another{wait}.")


def day_start(member: Member, now: datetime) -> datetime:
    """Midnight where the person is. A day lasts at least 23 hours, so that changing time zones gains nothing."""
    midnight = timezone.localtime(now, member.user.zone).replace(hour=0, minute=0, second=0, microsecond=0)
    last = member.sessions.order_by("started_at").values_list("day", flat=True).last()
    return last if last and now - last < SHORTEST_DAY else midnight


def limits(member: Member, session: Session, booked: float, now: datetime) -> Iterator[tuple[float, Refusal]]:
    """The seconds that each limit leaves, and what to say once it is reached. `session` is stored, and up to date."""
    project = member.project
    yield project.max_minutes * 60 - session.worked, rest_first(member, session, now)
    today = member.sessions.filter(day__gte=session.day).aggregate(total=Sum("worked", default=0.0))["total"]
    yield project.max_daily_minutes * 60 - today, Capped("You have reached today's cap. You can go on tomorrow.")
    if project.booked_only:
        yield booked, NotBooked()
    if member.budget_hours is not None or project.budget_hours is not None:
        lock_project(project.pk)
        used = seconds_used(project.pk, sessions_of(project.pk))
        if member.budget_hours is not None:
            yield member.budget_hours * 3600 - used[member.pk], BudgetSpent("you")
        if project.budget_hours is not None:
            # What colleagues at work may still use is set aside, so that together they cannot pass the total.
            others = sessions_of(project.pk).filter(deadline__isnull=False, last_active_at__gt=now - SILENCE)
            ahead = others.exclude(pk=session.pk).values_list("deadline", "last_active_at")
            promised = sum(max(0, (deadline - since).total_seconds()) for deadline, since in ahead if deadline)
            yield project.budget_hours * 3600 - used.total() - promised, BudgetSpent("this project")
    yield session.length - session.worked, Capped("You have worked the time that you chose.")
