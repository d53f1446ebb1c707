from django.db import models
from django.utils import timezone

from apps.core.models import AppendOnly


class Event(AppendOnly):
    """One change. It holds only ids and codes, so it can outlive the erasure of what it is about."""

    at = models.DateTimeField(default=timezone.now)
    action = models.CharField(max_length=40)
    actor_id = models.BigIntegerField(null=True)  # a user; none for a command or for the server's own upkeep
    project_id = models.BigIntegerField(null=True)
    data = models.JSONField(default=dict)
    blinded = models.BooleanField()  # it tells who worked on which task, or that there was a conflict

    class Meta:
        indexes = [
            models.Index(fields=["project_id", "at"]),
            models.Index(fields=["project_id", "at"], condition=models.Q(blinded=False), name="event_not_blinded"),
        ]
