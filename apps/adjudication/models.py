from django.db import models
from django.utils import timezone

from apps.core.models import AppendOnly
from apps.guidelines.models import GuidelineVersion
from apps.reads.models import Decision
from apps.tasks.models import Task


class Ruling(Decision):
    """An adjudicator's answers to the questions in conflict. A null answer is "no single right answer"."""

    class Cause(models.TextChoices):
        AMBIGUITY = "ambiguity", "Ambiguous"
        GUIDELINE = "guideline", "Guideline gap"
        CARELESSNESS = "carelessness", "A slip"
        MISSING_INFORMATION = "missing_information", "Missing context"

    cause = models.CharField(max_length=20, choices=Cause)


class LabelOfRecord(AppendOnly):
    """What one question of a task resolved to. The latest row stands; the earlier ones are its history."""

    class Method(models.TextChoices):
        OPEN = "open"
        SINGLE = "single"
        UNANIMOUS = "unanimous"
        MAJORITY = "majority"
        ADJUDICATED = "adjudicated"
        UNRESOLVED = "unresolved"

    class Source(models.TextChoices):
        EXPERT = "expert"
        TRIAGE = "triage"
        RULE = "rule"

    task = models.ForeignKey(Task, models.PROTECT, related_name="labels")
    pass_number = models.PositiveSmallIntegerField()
    question = models.CharField(max_length=60)
    label = models.JSONField(null=True)
    method = models.CharField(max_length=12, choices=Method)
    votes = models.JSONField()
    source = models.CharField(max_length=10, choices=Source, default=Source.EXPERT)
    reads = models.JSONField()  # the ids of the reads behind it
    ruling = models.ForeignKey(Ruling, models.PROTECT, null=True, related_name="+", db_index=False)
    guideline = models.ForeignKey(GuidelineVersion, models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)
