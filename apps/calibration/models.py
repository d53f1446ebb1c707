from django.db import models
from django.utils import timezone

from apps.adjudication.models import Ruling
from apps.projects.models import Member, Project
from apps.tasks.models import Assignment, Kind, Task


class Reference(models.Model):
    """The right answers to a task of a calibration round, in the current guideline's terms."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="references")
    task = models.OneToOneField(Task, models.PROTECT, related_name="reference")
    gold = models.BooleanField()  # or else for practice, where its answer is shown
    answers = models.JSONField()
    explanation = models.TextField(blank=True)
    retired = models.BooleanField(default=False)  # withdrawn, or overtaken by a guideline change
    disputed = models.BooleanField(default=False)  # it waits for an adjudicator
    ruling = models.ForeignKey(Ruling, models.PROTECT, null=True, related_name="+", db_index=False)


class Attempt(models.Model):
    """A reader's try at qualifying, on the terms that held when it began."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="attempts")
    cases = models.PositiveSmallIntegerField()
    needed = models.PositiveSmallIntegerField()  # of them right
    passed = models.BooleanField(null=True)  # none until it is over
    started_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["member"], condition=models.Q(passed=None), name="one_open_attempt")
        ]


class Check(models.Model):
    """How a practice, gold or repeat read came out. A correction of the read changes it."""

    assignment = models.OneToOneField(Assignment, models.PROTECT, related_name="+")
    member = models.ForeignKey(Member, models.PROTECT, related_name="checks")
    kind = models.CharField(max_length=10, choices=Kind)
    attempt = models.ForeignKey(Attempt, models.PROTECT, null=True, related_name="checks")
    right = models.BooleanField(null=True)  # none if a guideline change or an exposure leaves nothing to compare
    seconds = models.FloatField()
    at = models.DateTimeField(default=timezone.now)
