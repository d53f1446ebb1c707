from django.db import models

from apps.projects.models import Project


class SavedPlan(models.Model):
    """What the coordinator has told the planner."""

    project = models.OneToOneField(Project, models.PROTECT, related_name="+")
    inputs = models.JSONField()
