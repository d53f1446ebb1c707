from django.db import models

from apps.projects.models import Project
from apps.reads.models import Exposure


class Summary(models.Model):
    """The last result of a metrics job: for everything read so far, or for what one checkpoint covers."""

    class Topic(models.TextChoices):
        AGREEMENT = "agreement"
        PACE = "pace"

    project = models.ForeignKey(Project, models.PROTECT, related_name="+")
    checkpoint = models.ForeignKey(Exposure, models.PROTECT, null=True, related_name="+", db_index=False)
    topic = models.CharField(max_length=10, choices=Topic)
    result = models.JSONField()
    computed_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "topic"], condition=models.Q(checkpoint=None), name="one_live_summary"
            ),
            models.UniqueConstraint(fields=["checkpoint", "topic"], name="one_summary_per_checkpoint"),
        ]
