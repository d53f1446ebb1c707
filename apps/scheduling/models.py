from datetime import datetime, timedelta
from typing import Any
from uuid import uuid4

from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.mail.models import Letter
from apps.projects.models import Member
from apps.tasks.models import Round

# With no sign of life for this long, a session is over and its unread work returns to the pool.
LEASE = timedelta(minutes=30)
# A silence this long is no work, beyond the active seconds that the next decision reports.
SILENCE = timedelta(minutes=10)
OPENS_EARLY = timedelta(minutes=15)
# Someone who is called away from a booked session can make up its minutes for this long after its end.
MAKE_UP = timedelta(hours=12)


class Work(models.TextChoices):
    READING = "reading"
    ADJUDICATION = "adjudication"
    GUIDELINE = "guideline", "Guideline work"


class Series(models.Model):
    """One booking or a weekly run of them: one event in a calendar."""

    uid = models.UUIDField(default=uuid4, unique=True)
    sequence = models.PositiveIntegerField(default=0)  # a calendar takes the highest for the newest
    member = models.ForeignKey(Member, models.PROTECT, related_name="series")
    booked_by = models.ForeignKey(Member, models.PROTECT, related_name="+")
    round = models.ForeignKey(Round, models.PROTECT, null=True, related_name="+", db_index=False)
    work = models.CharField(max_length=12, choices=Work)
    time_zone = models.CharField(max_length=64)  # in which it keeps its hour
    minutes = models.PositiveSmallIntegerField()
    weeks = models.PositiveSmallIntegerField()
    site = models.CharField(max_length=300)  # the address at which the coordinator reached the site
    letter = models.ForeignKey(Letter, models.PROTECT, null=True, related_name="+", db_index=False)  # the last one

    @property
    def route(self) -> str:
        """The page on which its work is done."""
        if self.work == Work.ADJUDICATION:
            return "adjudicate" if self.member.adjudicator else "overview"  # readers meet from there
        return "read" if self.work == Work.READING else "guideline"


class Booking(models.Model):
    class State(models.TextChoices):
        INVITED = "invited"
        CONFIRMED = "confirmed"
        DECLINED = "declined"
        CANCELLED = "cancelled"

    series = models.ForeignKey(Series, models.PROTECT, related_name="bookings")
    planned_at = models.DateTimeField()  # its place in the series, wherever it is moved
    starts_at = models.DateTimeField(db_index=True)
    ends_at = models.DateTimeField()
    state = models.CharField(max_length=10, choices=State, default=State.INVITED)
    worked_before = models.FloatField(default=0)  # seconds, in sessions that have passed on to another booking
    moved = models.BooleanField(default=False)
    remind_at = models.DateTimeField(null=True)

    worked: float  # seconds, from `with_time_worked`

    @property
    def seconds(self) -> float:
        return (self.ends_at - self.starts_at).total_seconds()

    @property
    def minutes(self) -> int:
        return round(self.seconds / 60)

    @property
    def stands(self) -> bool:
        return self.state in STANDING

    @property
    def is_ahead(self) -> bool:
        return self.ends_at > timezone.now()

    @property
    def is_last(self) -> bool:
        return not self.series.bookings.filter(planned_at__gt=self.planned_at).exists()

    @property
    def seconds_left(self) -> float:
        return max(0, self.seconds - self.worked)

    @property
    def is_open(self) -> bool:
        """Its expert can work under it now."""
        until = self.ends_at + MAKE_UP * (self.worked > 0)
        return self.stands and self.seconds_left >= 1 and self.starts_at - OPENS_EARLY <= timezone.now() < until


STANDING = [Booking.State.INVITED, Booking.State.CONFIRMED]


class Session(models.Model):
    """Its clock runs only while the person works, so that being called away costs them nothing."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="sessions", db_index=False)
    booking = models.ForeignKey(Booking, models.PROTECT, null=True, related_name="sessions")
    work = models.CharField(max_length=12, blank=True)  # that of the booking
    booked_from = models.FloatField(default=0)  # the seconds that it had worked before that booking
    started_at = models.DateTimeField()
    day = models.DateTimeField()  # when the day began that it counts toward

    length = models.FloatField()  # the seconds that the person has chosen
    worked = models.FloatField(default=0)  # unpaused seconds, up to `last_active_at`
    last_active_at = models.DateTimeField()
    deadline = models.DateTimeField(null=True)  # while the clock runs: when the first of all its limits is reached
    next_booking_at = models.DateTimeField(null=True)  # when its limits must be looked at again
    worked_at_decision = models.FloatField(default=0)  # at the last one
    ended_at = models.DateTimeField(null=True)

    max_decisions = models.PositiveIntegerField(null=True)
    decisions = models.PositiveIntegerField(default=0)
    items_sent = models.PositiveIntegerField(default=0)  # counted only under a cap on decisions

    class Meta:
        indexes = [models.Index(fields=["member", "started_at"])]
        constraints = [models.UniqueConstraint(fields=["member"], condition=Q(ended_at=None), name="one_open_session")]

    def running(self, now: datetime) -> bool:
        return self.deadline is not None and now - self.last_active_at < SILENCE

    def worked_by(self, now: datetime) -> float:
        return self.worked + (max(0, (now - self.last_active_at).total_seconds()) if self.running(now) else 0)

    @property
    def figures(self) -> dict[str, Any]:
        return {
            "session": self.pk,
            "started_at": self.started_at,
            "seconds_worked": self.worked,
            "decided": self.decisions,
        }

    @property
    def out_of_decisions(self) -> bool:
        return self.max_decisions is not None and self.decisions >= self.max_decisions
