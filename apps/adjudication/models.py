from django.db import models
from django.utils import timezone

from apps.core.models import AppendOnly
from apps.guidelines.models import GuidelineVersion
from apps.reads.models import Cause, Decision
from apps.tasks.models import Task


class Ruling(Decision):
    """An adjudicator's answers to the questions in conflict. A null answer is "no single right answer"."""

    cause = models.CharField(max_length=20, choices=Cause, blank=True)  # blank for a first look or a recheck

    class Meta(Decision.Meta):
        indexes = [models.Index(fields=["member", "id"])]


class LabelOfRecord(AppendOnly):
    """What one question of a task resolved to. The latest row stands; the earlier ones are its history."""

    class Method(models.TextChoices):
        OPEN = "open"
        SINGLE = "single"
        UNANIMOUS = "unanimous"
        MAJORITY = "majority"
        ADJUDICATED = "adjudicated"
        UNRESOLVED = "unresolved"
        CLEARED = "cleared"  # by triage; no expert has read it
        STALE = "stale"  # a guideline change has sent one of its reads back
        NOT_ASKED = "not_asked"  # the answer that it depends on was not given

    class Source(models.TextChoices):
        EXPERT = "expert"
        TRIAGE = "triage"
        RULE = "rule"

    task = models.ForeignKey(Task, models.PROTECT, related_name="labels")
    question = models.CharField(max_length=60)
    label = models.JSONField(null=True)
    method = models.CharField(max_length=12, choices=Method)
    votes = models.JSONField()  # [[answer, reads]], with answers as reads store them
    source = models.CharField(max_length=10, choices=Source, default=Source.EXPERT)
    reads = models.JSONField()  # the ids of the reads behind it
    rulings = models.JSONField()  # and of the rulings
    guideline = models.ForeignKey(GuidelineVersion, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)
