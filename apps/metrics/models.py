from django.db import models

from apps.projects.models import Project
from apps.reads.models import Exposure


class Summary(models.Model):
    """The last result of the metrics job: for everything read so far, or for what one checkpoint covers."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="+")
    checkpoint = models.OneToOneField(Exposure, models.PROTECT, null=True, related_name="+")
    result = models.JSONField()
    computed_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project"], condition=models.Q(checkpoint=None), name="one_live_summary")
        ]
