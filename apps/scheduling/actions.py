"""Sessions and their clocks. Every function here needs the member's lock."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from apps.audit.actions import record
from apps.core.db import write
from apps.core.prepared import prepared, update
from apps.jobs.actions import enqueue
from apps.projects.actions import lock_member, lock_project
from apps.projects.models import Member
from apps.scheduling.limits import AllSent, day_start, limits, rest_first
from apps.scheduling.models import LEASE, SILENCE, Booking, Session
from apps.scheduling.queries import WORK_FOR, next_booking_at, open_booking
from apps.tasks.models import Assignment
from apps.tasks.queries import Queue, hand
from apps.tasks.slots import take_back

DAY = 86_400  # seconds: with no length chosen, only the caps end a session


@prepared
def _latest_session(member_id: int) -> QuerySet[Session]:
    return Session.objects.filter(member=member_id).order_by("-started_at")[:1]


def latest_session(member: Member) -> Session | None:
    return _latest_session.first(member.pk)


def current_session(member: Member, *, going_on: bool = False) -> Session | None:
    """The session that this person is in or may resume, or None if they have rested and may start another.

    Only a rest separates two sessions, so stopping and starting again is no way round a cap.
    A screen that is `going_on` is stopped at a cap even where no rest is asked for.
    """
    session, now = latest_session(member), timezone.now()
    if session is None:
        return None
    rest, away = timedelta(minutes=member.project.rest_minutes), now - session.last_active_at
    capped = session.out_of_decisions or session.worked_by(now) >= member.project.max_minutes * 60
    if capped and (away < rest or (going_on and away < SILENCE)):
        raise rest_first(member, session, now)
    # Where no rest is asked for, a moment between two requests must still not end a session.
    return None if capped or away >= (rest if session.ended_at else max(rest, SILENCE)) else session


def within_cap(session: Session, assignments: list[Assignment], count: int) -> list[Assignment]:
    """The first of these that may be sent. Any item that is sent may be decided, so each counts, once."""
    if session.max_decisions is None:
        return assignments[:count]
    admitted, sent = list[Assignment](), session.items_sent
    for assignment in assignments:
        new = assignment.sent_at is None or assignment.sent_at < session.started_at
        if len(admitted) < count and sent + new <= session.max_decisions:
            admitted.append(assignment)
            sent += new
    if not admitted:
        raise AllSent
    update(session, items_sent=sent)
    return admitted


def _tick(session: Session, now: datetime, active: float = 0) -> dict[str, Any]:
    """The clock's fields, brought up to now. While it stood still, only a decision's `active` seconds count."""
    if session.running(now):
        return {"worked": session.worked_by(now), "last_active_at": max(now, session.last_active_at)}
    # So an outbox that empties hours later says nothing about when its owner worked, and they have still rested.
    more = max(0, min(active, (now - session.last_active_at).total_seconds()))
    return {
        "worked": session.worked + more,
        "last_active_at": session.last_active_at + timedelta(seconds=more),
        "deadline": None,
    }


def work_in(member: Member, session: Session | None, queue: Queue, minutes: float | None = None) -> Session:
    """Note that the person is at work: in this session, or in a new one. It refuses once any limit is reached.

    `minutes` is how long they choose to work from now on.
    """
    now, project = timezone.now(), member.project
    in_time = session and session.deadline and session.running(now) and now < session.deadline
    in_time = in_time and session and now < (session.next_booking_at or now + LEASE)
    if session and in_time and not minutes and (not project.booked_only or session.work in WORK_FOR[queue]):
        if now - session.last_active_at > timedelta(seconds=10):
            update(session, **_tick(session, now))
        return session

    project.refresh_from_db()  # it was read before the member's lock, which a change of limits holds
    if session:
        update(session, **_tick(session, now))
    booking = open_booking(member, queue)
    booked = booking.seconds_left if booking else 0
    if session is None:
        begun = {"started_at": now, "last_active_at": now, "day": day_start(member, now)}
        session = member.sessions.create(**begun, length=booked or DAY, max_decisions=project.max_decisions)
        record("session.started", member.user_id, project.pk, session=session.pk)
    elif session.ended_at:
        record("session.resumed", member.user_id, project.pk, session=session.pk)
    if booking and session.booking_id != booking.pk:
        _move_to(session, booking)
    if minutes:
        session.length = session.worked + minutes * 60
    left, refusal = min(limits(member, session, booking, now), key=lambda limit: max(limit[0], 0) // 1)
    if left < 1:
        raise refusal
    update(
        session,
        length=session.length,
        deadline=now + timedelta(seconds=left),
        last_active_at=now,
        ended_at=None,
        next_booking_at=next_booking_at(member),
    )
    enqueue(end_if_lapsed, member.pk, delay=LEASE)
    return session


def _move_to(session: Session, booking: Booking) -> None:
    """A session can pass from one booking to the next with no rest between. Each keeps the time worked under it."""
    if session.booking_id:
        under_it = session.worked - session.booked_from
        Booking.objects.filter(pk=session.booking_id).update(worked_before=F("worked_before") + under_it)
    session.length = max(session.length, session.worked + booking.seconds_left)
    update(session, booking_id=booking.pk, work=booking.series.work, booked_from=session.worked)


@write()
def check_limits(member: Member, queue: Queue) -> None:
    """Refuse as `work_in` would, and start nothing. Not for use inside a transaction."""
    member = lock_member(member)
    if (session := current_session(member)) is None:
        member.sessions.filter(ended_at=None).update(ended_at=timezone.now())
    work_in(member, session, queue)
    transaction.set_rollback(True)


def unused_minutes(member: Member, *, within: timedelta) -> float | None:
    """Of the length that they last chose, if they were at work so recently."""
    session = latest_session(member)
    if session is None or timezone.now() - session.last_active_at > within or session.length - session.worked < 60:
        return None
    return (session.length - session.worked) / 60


def count_decision(member: Member, sent_at: datetime, active: float, *, new: bool) -> Session:
    """The session in which an item was sent, with its decision counted. It is accepted whatever the cap."""
    session, now = latest_session(member), timezone.now()
    if session is None or session.started_at > sent_at:
        if session and session.running(now):  # it was in their hand when this session began, and took this one's time
            update(session, **_tick(session, now))
            active = 0
        session = member.sessions.filter(started_at__lte=sent_at).latest("started_at")
    clock = _tick(session, now, active - (session.worked - session.worked_at_decision))  # less what the clock has had
    update(session, decisions=session.decisions + new, worked_at_decision=clock["worked"], **clock)
    return session


def limits_changed(sessions: QuerySet[Session]) -> None:
    """The next item starts their clocks again, under the limits as they then are."""
    sessions.filter(deadline__isnull=False).update(deadline=None)


def stop_clock(member: Member) -> Session | None:
    session = latest_session(member)
    if session and session.deadline:
        clock = _tick(session, timezone.now())
        update(session, worked=clock["worked"], last_active_at=clock["last_active_at"], deadline=None)
    return session


def end_session(member: Member, *, reason: str) -> None:
    """End the open session, if any, and return its unread work to the pool. It also needs the project's lock."""
    take_back(hand(member.pk), member.project_id, reason=reason)
    if (session := stop_clock(member)) and session.ended_at is None:
        update(session, ended_at=timezone.now())
        record("session.ended", None, member.project_id, user=member.user_id, reason=reason)


@write()
def end_if_lapsed(member_id: int) -> None:
    """A job, for whoever just closes the laptop."""
    member = lock_member(Member.objects.select_related("project").get(pk=member_id))
    if (session := latest_session(member)) and session.ended_at is None:
        if (left := session.last_active_at + LEASE - timezone.now()) > timedelta():
            enqueue(end_if_lapsed, member_id, delay=left)
        else:
            lock_project(member.project_id)
            end_session(member, reason="lapsed")


def lapsed_members(project_id: int) -> QuerySet[Member]:
    lapsed = Session.objects.filter(ended_at=None, last_active_at__lte=timezone.now() - LEASE)
    return Member.objects.filter(project=project_id, pk__in=lapsed.values("member"))
