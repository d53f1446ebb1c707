"""How long someone may work from now on: the least that any cap, booking or budget leaves them."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from math import ceil

from django.db.models import Sum
from django.utils import timezone

from apps.core.errors import Refusal
from apps.projects.actions import lock_project
from apps.projects.models import Member
from apps.scheduling.models import SILENCE, Booking, Session
from apps.scheduling.queries import seconds_left, seconds_used, sessions_of, still_booked

SHORTEST_DAY = timedelta(hours=23)


class Capped(Refusal):
    def __init__(self, detail: str) -> None:
        super().__init__("session_capped", detail)


class AllSent(Capped):
    def __init__(self) -> None:
        super().__init__("This session has sent all the items that it may. You can start another after a rest.")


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


def limits(member: Member, session: Session, booking: Booking | None, now: datetime) -> Iterator[tuple[float, Refusal]]:
    """The seconds that each limit leaves, and what to say once it is reached. `session` is stored, and up to date."""
    project = member.project
    yield project.max_minutes * 60 - session.worked, rest_first(member, session, now)
    today = member.sessions.filter(day__gte=session.day).aggregate(total=Sum("worked", default=0.0))["total"]
    yield project.max_daily_minutes * 60 - today, Capped("You have reached today's cap. You can go on tomorrow.")
    if project.booked_only:
        yield booking.seconds_left if booking else 0, NotBooked()
    if member.budget_hours is not None or project.budget_hours is not None:
        lock_project(project.pk)
        yield from _budgets(member, booking, now)
    yield session.length - session.worked, Capped("You have worked the time that you chose.")


def _budgets(member: Member, booking: Booking | None, now: datetime) -> Iterator[tuple[float, Refusal]]:
    """Work on demand gets only the hours that are not booked, and not set aside for colleagues who are at work."""
    project, sessions = member.project, sessions_of(member.project_id)
    used, ahead = (
        seconds_used(project.pk, sessions),
        [one for one in still_booked(project.pk, sessions) if one != booking],
    )
    booked, left_of, aside = seconds_left(ahead), {one.pk: one.seconds_left for one in ahead}, 0.0
    at_work = sessions.filter(last_active_at__gt=now - SILENCE).exclude(member=member)
    unclaimed = float(booked.total())
    for other in at_work:
        promised = max(0, (other.deadline - other.last_active_at).total_seconds()) if other.deadline else 0
        aside, unclaimed = aside + promised, unclaimed - min(promised, left_of.get(other.booking_id or 0, 0))
    for whose, hours, spent, reserved in (
        ("you", member.budget_hours, used[member.pk], booked[member.pk]),
        ("this project", project.budget_hours, used.total() + aside, unclaimed),
    ):
        if hours is not None:
            left = hours * 3600 - spent
            yield max(left - reserved, min(left, booking.seconds_left if booking else 0)), BudgetSpent(whose)
