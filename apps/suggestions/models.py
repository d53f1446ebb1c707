from django.db import models
from django.utils import timezone

from apps.guidelines.models import GuidelineVersion
from apps.items.models import Item
from apps.projects.models import Project
from apps.tasks.models import Assignment, Round


class Predictor(models.Model):
    """One version of a model. Pages and the API call it a model."""

    class Kind(models.TextChoices):
        SENT = "sent"
        LANGUAGE_MODEL = "language_model"
        SCORING = "scoring"  # a language model's answers on sealed items, which are only ever scored
        NON_EXPERTS = "non_experts"

    project = models.ForeignKey(Project, models.PROTECT, related_name="predictors", db_index=False)
    name = models.CharField(max_length=200)
    version = models.CharField(max_length=200, blank=True)
    kind = models.CharField(max_length=14, choices=Kind, default=Kind.SENT)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name", "version"], name="one_predictor_per_name")]

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()


class Prediction(models.Model):
    """It never changes, since reads are stamped with it. Only erasing its item empties it."""

    predictor = models.ForeignKey(Predictor, models.PROTECT, related_name="predictions", db_index=False)
    item = models.ForeignKey(Item, models.PROTECT, related_name="+", db_index=False)
    guideline = models.ForeignKey(GuidelineVersion, models.PROTECT, related_name="+", db_index=False)
    answers = models.JSONField()  # a question that it does not answer is left out
    confidence = models.FloatField(null=True)
    probabilities = models.JSONField(null=True)  # of each label of the first question with one label as its answer
    failure = models.CharField(max_length=12, blank=True)  # why a language model gave no answers

    class Meta:
        indexes = [models.Index(fields=["predictor", "id"])]
        constraints = [models.UniqueConstraint(fields=["item", "predictor"], name="one_prediction_per_item")]


class Mode(models.TextChoices):
    SHOWN = "shown", "With the item"
    AFTER = "after", "After the reader has decided"


class Assistance(models.Model):
    """How a round uses a model."""

    round = models.OneToOneField(Round, models.PROTECT, related_name="assistance")
    predictor = models.ForeignKey(Predictor, models.PROTECT, null=True, related_name="+", db_index=False)
    mode = models.CharField(max_length=5, choices=Mode, blank=True)  # blank if it shows no suggestions
    control = models.FloatField(default=0.2)
    reference = models.CharField(max_length=200, blank=True)  # a hidden field with an independent answer
    sure_at = models.FloatField(null=True)  # in adaptive reading, the chance from which one read is enough
    reader_accuracy = models.FloatField(default=0.9)
    screening = models.BooleanField(default=False)  # non-experts read it
    screened_to = models.BigIntegerField(default=0)  # the last task that one was dealt


class Arm(models.Model):
    """The suggestion that an assignment had, or would have had. It is fixed when the assignment is first sent."""

    assignment = models.OneToOneField(Assignment, models.PROTECT, primary_key=True, related_name="arm")
    prediction = models.ForeignKey(Prediction, models.PROTECT, related_name="+")
    mode = models.CharField(max_length=5, choices=Mode)
    control = models.BooleanField()
    share = models.FloatField()  # its chance of being a control


class Triage(models.Model):
    """A rule for clearing routine items, with the check that it has had."""

    class State(models.TextChoices):
        FAILED = "failed"
        PASSED = "passed"
        ON = "on"
        STOPPED = "stopped"

    round = models.ForeignKey(Round, models.PROTECT, related_name="triages")
    predictor = models.ForeignKey(Predictor, models.PROTECT, related_name="+", db_index=False)
    guideline = models.ForeignKey(GuidelineVersion, models.PROTECT, related_name="+", db_index=False)
    routine = models.CharField(max_length=200)  # the label
    limit = models.FloatField()
    audit = models.FloatField()
    threshold = models.FloatField(null=True)
    figures = models.JSONField()
    state = models.CharField(max_length=7, choices=State)
    stopped_because = models.CharField(max_length=20, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
