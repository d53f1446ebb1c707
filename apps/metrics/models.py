"""What the jobs have worked out: for everything read so far, or for what one checkpoint covers."""

from django.db import models

from apps.projects.models import Project
from apps.reads.models import Exposure


class Figures(models.Model):
    project = models.ForeignKey(Project, models.PROTECT, related_name="+", db_index=False)
    checkpoint = models.ForeignKey(Exposure, models.PROTECT, null=True, related_name="+", db_index=False)
    key = models.CharField(max_length=120, blank=True)

    class Meta:
        abstract = True


class Summary(Figures):
    class Topic(models.TextChoices):
        AGREEMENT = "agreement"
        PACE = "pace"
        ANALYSIS = "analysis"
        ASSISTANCE = "assistance"

    topic = models.CharField(max_length=10, choices=Topic)
    computed_at = models.DateTimeField()
    seconds = models.FloatField()  # of processor time
    result = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "topic", "key"], condition=models.Q(checkpoint=None), name="one_live_summary"
            ),
            models.UniqueConstraint(fields=["checkpoint", "topic", "key"], name="one_summary_per_checkpoint"),
        ]


class Tally(Figures):
    """See `tallies.py`."""

    part = models.BigIntegerField()
    checksum = models.BigIntegerField()
    entries = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["project", "key", "part"])]
