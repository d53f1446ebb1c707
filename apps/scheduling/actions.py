"""Sessions and their caps. Every function here needs the member's lock."""

from datetime import datetime, timedelta
from math import ceil

from django.db.models import Case, F, QuerySet, When
from django.utils import timezone

from apps.audit.actions import record
from apps.core.errors import Refusal
from apps.projects.models import Member
from apps.scheduling.models import LEASE, Session
from apps.tasks.queries import hand
from apps.tasks.slots import take_back


class Capped(Refusal):
    def __init__(self, detail: str) -> None:
        super().__init__("session_capped", detail)


def current_session(member: Member) -> Session | None:
    """The session that this person is in or may resume, or None if they have rested and may start another.

    Only a rest separates two sessions, so stopping and starting again is no way round a cap.
    """
    session, now = member.sessions.order_by("started_at").last(), timezone.now()
    if session is None:
        return None
    rest = timedelta(minutes=member.project.rest_minutes)
    away = now - session.last_active_at
    if session.capped(now):
        if away >= rest:
            return None
        minutes = ceil((rest - away).total_seconds() / 60)
        raise Capped(f"This session has reached its cap. You can start another after a rest, in {minutes} min.")
    return None if away >= max(rest, LEASE) or (session.ended_at and away >= rest) else session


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
        session.last_active_at, session.ended_at = now, None
        session.save(update_fields=["last_active_at", "ended_at"])
    return session


def count_decision(member: Member, sent_at: datetime, *, new: bool) -> Session:
    """The session in which an item was sent, with its decision counted. It is accepted whatever the cap."""
    session, now = member.sessions.filter(started_at__lte=sent_at).latest("started_at"), timezone.now()
    # An outbox that empties hours later says nothing about when its owner worked.
    active = Case(When(ended_at=None, last_active_at__gt=now - LEASE, then=now), default=F("last_active_at"))
    Session.objects.filter(pk=session.pk).update(decisions=F("decisions") + int(new), last_active_at=active)
    return session


def end_session(member: Member, *, reason: str) -> None:
    """End the open session, if any, and return its unread work to the pool. It also needs the project's lock."""
    take_back(hand(member), member.project_id, reason=reason)
    if member.sessions.filter(ended_at=None).update(ended_at=timezone.now()):
        record("session.ended", None, member.project_id, user=member.user_id, reason=reason)


def lapsed_members(project_id: int) -> QuerySet[Member]:
    lapsed = Session.objects.filter(ended_at=None, last_active_at__lte=timezone.now() - LEASE)
    return Member.objects.filter(project=project_id, pk__in=lapsed.values("member"))
