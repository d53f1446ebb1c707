"""Booking, moving and cancelling sessions, and an expert's reply."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from django.utils import timezone
from pydantic import Field

from apps.accounts.actions import Email, TimeZone
from apps.accounts.models import User
from apps.audit.actions import record
from apps.core.db import locked, write
from apps.core.errors import Invalid, Refusal
from apps.core.shapes import Shape, Slug
from apps.projects.actions import lock_member, lock_project
from apps.projects.models import Member
from apps.projects.queries import members, require
from apps.scheduling import letters
from apps.scheduling.actions import limits_changed
from apps.scheduling.models import STANDING, Booking, Series, Work
from apps.scheduling.queries import own_bookings, seconds_left, seconds_used, sessions_of, still_booked

FURTHEST = timedelta(days=730)
# So that a session can be booked for "now".
JUST_PAST = timedelta(hours=1)


class When(Shape):
    starts: datetime = Field(description="With no offset, it is in the time zone.")
    minutes: Annotated[int, Field(ge=5, le=24 * 60)]
    time_zone: TimeZone | None = Field(None, description="In which a series keeps its hour. Default: the caller's.")


class NewBooking(When):
    email: Email
    work: Work = Work.READING
    round: Slug | None = Field(None, description="The round that is dealt first.")
    weeks: Annotated[int, Field(ge=1, le=52)] = 1


def _refuse_skipped(local: datetime) -> None:
    if local.astimezone(UTC).astimezone(local.tzinfo).time() != local.time():
        cause = f"There is no {local:%H:%M} on {local:%d %B} in {local.tzinfo}"
        raise Invalid("invalid", f"{cause}: the clocks go forward then.")


def _local(when: When, coordinator: Member) -> datetime:
    zone = ZoneInfo(when.time_zone) if when.time_zone else coordinator.user.zone
    if not 2000 <= when.starts.year < 3000:
        raise Invalid("invalid", "starts: check the year.")
    start = when.starts.astimezone(zone) if when.starts.tzinfo else when.starts.replace(tzinfo=zone)
    _refuse_skipped(start)
    if not -JUST_PAST <= start - timezone.now() <= FURTHEST:
        raise Invalid("invalid", "Choose a time from now to two years ahead.")
    return start.replace(second=0, microsecond=0)


def _can_do(member: Member, work: Work) -> bool:
    """Readers settle conflicts too, where they meet."""
    settles = member.adjudicator or member.reader
    return {Work.READING: member.reader, Work.ADJUDICATION: settles}.get(work, bool(member.roles))


def _hold(coordinator: Member, member: Member) -> Member:
    """The person too, since another project may be booking them this instant."""
    require(coordinator, "coordinator")
    member = lock_member(member)
    lock_project(member.project_id)
    member.project.refresh_from_db()
    member.user = locked(User.objects.filter(pk=member.user_id)).get()
    return member


def _check(member: Member, changed: Sequence[Booking], zone: ZoneInfo, more_hours: bool) -> None:
    """These are stored already, so that they count. A refusal takes them back."""
    project, name = member.project, str(member.user)
    margin, rest = timedelta(days=1), timedelta(minutes=project.rest_minutes)
    near = own_bookings(member.user_id).filter(state__in=STANDING, ends_at__gt=changed[0].starts_at - margin)
    others = list(near.filter(starts_at__lt=max(booking.ends_at for booking in changed) + margin))
    here = [other for other in others if other.series.member_id == member.pk]
    for booking in changed:
        at = f"{booking.starts_at.astimezone(zone):%a %d %b, %H:%M}"
        for other in others:
            # The same words whichever project has them, which is not this one's business.
            if other.pk != booking.pk and other.starts_at < booking.ends_at and booking.starts_at < other.ends_at:
                raise Refusal("not_free", f"{name} is not free on {at}.")
        if booking.series.work == Work.GUIDELINE:
            continue
        at_screen = [other for other in here if other.series.work != Work.GUIDELINE]
        if _unbroken(booking, at_screen, rest) > project.max_minutes:
            cause = (
                f"{name} would work more than {project.max_minutes} minutes without a rest of {project.rest_minutes}"
            )
            raise Refusal("over_cap", f"On {at}, {cause}.")
        day = booking.starts_at.astimezone(member.user.zone).date()
        that_day = sum(
            other.minutes for other in at_screen if other.starts_at.astimezone(member.user.zone).date() == day
        )
        if that_day > project.max_daily_minutes:
            raise Refusal(
                "over_cap", f"On {at}, {name} would work more than {project.max_daily_minutes} minutes in a day."
            )
    if more_hours:
        _check_budget(member)


def _unbroken(booking: Booking, bookings: Sequence[Booking], rest: timedelta) -> int:
    """The minutes of the run of bookings, with no rest between them, that this one is in."""
    runs: list[list[Booking]] = []
    for one in bookings:
        if not runs or one.starts_at - runs[-1][-1].ends_at >= rest:
            runs.append([])
        runs[-1].append(one)
    return next(sum(one.minutes for one in run) for run in runs if booking in run)


def _check_budget(member: Member) -> None:
    project = member.project
    sessions = sessions_of(project.pk)
    taken = seconds_used(project.pk, sessions) + seconds_left(still_booked(project.pk, sessions))
    for whose, budget, seconds in (
        (str(member.user), member.budget_hours, taken[member.pk]),
        ("the project", project.budget_hours, taken.total()),
    ):
        if budget is not None and seconds > budget * 3600 + 1:
            raise Refusal("over_budget", f"That is past the budget of {budget:g} hours for {whose}. Raise it first.")


@write()
def book(coordinator: Member, wanted: NewBooking, site: str) -> Series:
    """A series is booked whole or not at all."""
    project, first = coordinator.project, _local(wanted, coordinator)
    member = members(project).filter(user__email=wanted.email).first()
    if member is None or not _can_do(member, wanted.work):
        raise Invalid("invalid", f"{wanted.email} does not have the role for {wanted.work} in this project.")
    round = project.rounds.filter(slug=wanted.round).first()
    if wanted.round and (round is None or (wanted.work == Work.READING and not round.is_read_by(member))):
        raise Invalid("invalid", f"There is no round {wanted.round} that {wanted.email} works in.")
    member, zone = _hold(coordinator, member), ZoneInfo(str(first.tzinfo))
    kept = {
        "round": round,
        "work": wanted.work,
        "minutes": wanted.minutes,
        "time_zone": zone.key,
        "site": site,
        "weeks": wanted.weeks,
    }
    series = Series.objects.create(member=member, booked_by=coordinator, **kept)
    # Adding weeks to a local time keeps its hour.
    weekly = [first + timedelta(weeks=week) for week in range(wanted.weeks)]
    for local in weekly:
        _refuse_skipped(local)
    starts = [local.astimezone(UTC) for local in weekly]
    length = timedelta(minutes=wanted.minutes)
    made = [series.bookings.create(planned_at=start, starts_at=start, ends_at=start + length) for start in starts]
    _check(member, made, zone, more_hours=True)
    limits_changed(member.sessions.all())
    record("member.booked", coordinator.user_id, project.pk, user=member.user_id, bookings=[one.pk for one in made])
    letters.announce(series, made, "booked")
    return series


def _changeable(booking: Booking, *, later_too: bool) -> list[Booking]:
    mine = Booking.objects.filter(series=booking.series_id, ends_at__gt=timezone.now()).exclude(
        state=Booking.State.CANCELLED
    )
    found = list(
        mine.filter(**{"planned_at__gte": booking.planned_at} if later_too else {"pk": booking.pk}).order_by(
            "starts_at"
        )
    )
    if not found:
        raise Refusal("over", "This session is over, or has been cancelled.")
    return found


@write()
def move(coordinator: Member, booking: Booking, when: When) -> None:
    """The expert is asked to confirm again."""
    member, local = _hold(coordinator, booking.series.member), _local(when, coordinator)
    (booking,) = _changeable(booking, later_too=False)
    if booking.worked_before or booking.sessions.exists():
        raise Refusal("begun", "This session has begun. Book another, and cancel this one.")
    booking.moved = True
    more_hours = when.minutes > booking.minutes or not booking.stands
    booking.starts_at, booking.state = local.astimezone(UTC), Booking.State.INVITED
    booking.ends_at = booking.starts_at + timedelta(minutes=when.minutes)
    booking.save()
    _check(member, [booking], ZoneInfo(str(local.tzinfo)), more_hours)
    limits_changed(member.sessions.all())
    record("member.booking_moved", coordinator.user_id, member.project_id, bookings=[booking.pk])
    letters.announce(booking.series, [booking], "moved")


@write()
def cancel(coordinator: Member, booking: Booking, *, later_too: bool) -> None:
    member = _hold(coordinator, booking.series.member)
    _call_off(member, _changeable(booking, later_too=later_too), coordinator.user_id)


@write()
def mark_held(coordinator: Member, booking: Booking, *, held: bool) -> None:
    """Whether guideline work that is over took place, which decides whether its hours count."""
    member = _hold(coordinator, booking.series.member)
    if booking.series.work != Work.GUIDELINE or booking.is_ahead:
        raise Refusal("not_over", "This is for guideline work that is over. Other work is timed on the screen.")
    Booking.objects.filter(pk=booking.pk).update(state=Booking.State.CONFIRMED if held else Booking.State.CANCELLED)
    limits_changed(member.sessions.all())
    record(
        "member.booking_held" if held else "member.booking_not_held",
        coordinator.user_id,
        member.project_id,
        bookings=[booking.pk],
    )


def cancel_for_lost_roles(member: Member, *, actor_id: int | None) -> None:
    """Hold the member's lock."""
    for series in member.series.filter(work__in=[work for work in Work if not _can_do(member, work)]):
        if coming := list(series.bookings.filter(state__in=STANDING, ends_at__gt=timezone.now()).order_by("starts_at")):
            _call_off(member, coming, actor_id)


def _call_off(member: Member, bookings: list[Booking], actor_id: int | None) -> None:
    ids = [booking.pk for booking in bookings]
    Booking.objects.filter(pk__in=ids).update(state=Booking.State.CANCELLED)
    limits_changed(member.sessions.all())
    record("member.booking_cancelled", actor_id, member.project_id, bookings=ids)
    letters.announce(bookings[0].series, bookings, "cancelled")


@write()
def reply(booking: Booking, *, coming: bool, later_too: bool) -> None:
    """By the expert. Declining frees the time and the budget, so only the coordinator can offer it again."""
    member = lock_member(booking.series.member)
    found = [one for one in _changeable(booking, later_too=later_too) if one.stands]
    if not found:
        raise Refusal("declined", "You have declined this session. The coordinator can offer it again.")
    ids = [one.pk for one in found]
    Booking.objects.filter(pk__in=ids).update(state=Booking.State.CONFIRMED if coming else Booking.State.DECLINED)
    record(f"member.booking_{'confirmed' if coming else 'declined'}", member.user_id, member.project_id, bookings=ids)
    if not coming:
        limits_changed(member.sessions.all())
        letters.announce(booking.series, found, "declined")
