from datetime import datetime, timedelta

from django.db import models

from apps.projects.models import Member

# With no sign of life for this long, a session is over and its unread work returns to the pool.
LEASE = timedelta(minutes=30)


class Session(models.Model):
    member = models.ForeignKey(Member, models.PROTECT, related_name="sessions", db_index=False)
    started_at = models.DateTimeField()
    deadline = models.DateTimeField()
    max_decisions = models.PositiveIntegerField(null=True)
    decisions = models.PositiveIntegerField(default=0)
    items_sent = models.PositiveIntegerField(default=0)  # counted only under a cap on decisions
    last_active_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["member", "started_at"])]
        constraints = [
            models.UniqueConstraint(fields=["member"], condition=models.Q(ended_at=None), name="one_open_session")
        ]

    def capped(self, now: datetime) -> bool:
        return now >= self.deadline or (self.max_decisions is not None and self.decisions >= self.max_decisions)
