"""Sessions and their caps. Every function here needs the member's lock."""

from datetime import datetime, timedelta
from math import ceil

from django.db.models import QuerySet
from django.utils import timezone

from apps.audit.actions import record
from apps.core.errors import Refusal
from apps.core.prepared import prepared, update
from apps.projects.models import Member
from apps.scheduling.models import LEASE, Session
from apps.tasks.models import Assignment
from apps.tasks.queries import hand
from apps.tasks.slots import take_back

SHORTEST_BREAK = timedelta(minutes=10)


class Capped(Refusal):
    def __init__(self, detail: str) -> None:
        super().__init__("session_capped", f"This session has reached its cap. {detail}")


@prepared
def _latest_session(member_id: int) -> QuerySet[Session]:
    return Session.objects.filter(member=member_id).order_by("-started_at")[:1]


def current_session(member: Member) -> Session | None:
    """The session that this person is in or may resume, or None if they have rested and may start another.

    Only a rest separates two sessions, so stopping and starting again is no way round a cap.
    """
    session, now = _latest_session.first(member.pk), timezone.now()
    if session is None:
        return None
    rest = timedelta(minutes=member.project.rest_minutes)
    away = now - session.last_active_at
    # Where no rest is asked for, a moment between two requests must still not end a session.
    if away >= (rest if session.capped(now) or session.ended_at else max(rest, SHORTEST_BREAK)):
        return None
    if session.capped(now):
        minutes = ceil((rest - away).total_seconds() / 60)
        raise Capped(f"You can start another after a rest, in {minutes} min.")
    return session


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
        raise Capped("It has sent you all its items. Finish any on your other screen, or start another after a rest.")
    update(session, items_sent=sent)
    return admitted


def work_in(member: Member, session: Session | None) -> Session:
    """Note that the person is at work: in this session, or in a new one."""
    now, project = timezone.now(), member.project
    if session is None:
        deadline = now + timedelta(minutes=project.max_minutes)
        session = member.sessions.create(
            started_at=now, last_active_at=now, deadline=deadline, max_decisions=project.max_decisions
        )
        record("session.started", member.user_id, project.pk, session=session.pk)
    elif session.ended_at or now - session.last_active_at > timedelta(seconds=10):
        if session.ended_at:
            record("session.resumed", member.user_id, project.pk, session=session.pk)
        update(session, last_active_at=now, ended_at=None)
    return session


def count_decision(member: Member, sent_at: datetime, *, new: bool) -> Session:
    """The session in which an item was sent, with its decision counted. It is accepted whatever the cap."""
    session, now = _latest_session.first(member.pk), timezone.now()
    if session is None or session.started_at > sent_at:
        session = member.sessions.filter(started_at__lte=sent_at).latest("started_at")
    # An outbox that empties hours later says nothing about when its owner worked.
    at_work = session.ended_at is None and now - session.last_active_at < LEASE
    update(session, decisions=session.decisions + new, last_active_at=now if at_work else session.last_active_at)
    return session


def end_session(member: Member, *, reason: str) -> None:
    """End the open session, if any, and return its unread work to the pool. It also needs the project's lock."""
    take_back(hand(member.pk), member.project_id, reason=reason)
    if member.sessions.filter(ended_at=None).update(ended_at=timezone.now()):
        record("session.ended", None, member.project_id, user=member.user_id, reason=reason)


def lapsed_members(project_id: int) -> QuerySet[Member]:
    lapsed = Session.objects.filter(ended_at=None, last_active_at__lte=timezone.now() - LEASE)
    return Member.objects.filter(project=project_id, pk__in=lapsed.values("member"))
