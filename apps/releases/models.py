import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from apps.core.models import AppendOnly
from apps.guidelines.models import GuidelineVersion
from apps.items.models import Item
from apps.projects.models import Member, Project
from apps.tasks.models import Round


class Statement(models.Model):
    """What the report needs that only the coordinator knows; see `statements.py`."""

    project = models.OneToOneField(Project, models.PROTECT, related_name="+")
    said = models.JSONField()


class Release(models.Model):
    class State(models.TextChoices):
        BUILDING = "building"
        DONE = "done"
        FAILED = "failed"

    round = models.ForeignKey(Round, models.PROTECT, related_name="releases", db_index=False)
    number = models.PositiveIntegerField(null=True)  # once it is done
    made_by = models.ForeignKey(
        Member, models.PROTECT, null=True, related_name="+", db_index=False
    )  # none for a command
    options = models.JSONField()
    state = models.CharField(max_length=10, choices=State, default=State.BUILDING)
    error = models.TextField(blank=True)

    at = models.DateTimeField(default=timezone.now)  # the moment that it shows
    guideline = models.ForeignKey(GuidelineVersion, models.PROTECT, null=True, related_name="+", db_index=False)
    manifest = models.TextField(blank=True)
    facts = models.JSONField(default=dict)  # counts for its page, and what scoring needs of its analysis
    erased_at = models.DateTimeField(null=True)  # when its files were deleted

    checked_at = models.DateTimeField(null=True)
    faults = models.JSONField(null=True)  # of that check; none while it runs

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["round", "number"], name="one_release_per_number"),
            models.UniqueConstraint(
                fields=["round"], condition=models.Q(state="building"), name="one_release_at_a_time"
            ),
        ]

    @property
    def folder(self) -> Path:
        return Path(settings.DATA_DIR, "releases", self.round.project.public_id.hex, str(self.pk))

    @property
    def sha256(self) -> str:
        return sha256(self.manifest.encode()).hexdigest()

    @property
    def files(self) -> dict[str, Any]:
        return dict(json.loads(self.manifest)["files"]) if self.manifest else {}

    @property
    def name(self) -> str:
        return f"{self.round.project.slug}-{self.round.slug}-{self.number}"


class Signature(AppendOnly):
    class Meaning(models.TextChoices):
        REVIEWED = "reviewed"
        APPROVED = "approved"
        RESPONSIBLE = "responsible", "In responsible charge"

    release = models.ForeignKey(Release, models.PROTECT, related_name="signatures", db_index=False)
    member = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    name = models.CharField(max_length=200)
    meaning = models.CharField(max_length=12, choices=Meaning)
    manifest_sha256 = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["release", "member", "meaning"], name="one_signature_per_meaning")
        ]


class Link(AppendOnly):
    """One step of a project's hash chain; see `chain.py`."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    tables = models.JSONField()  # by name, the last id that it covers and the digest of the new rows up to it
    digest = models.CharField(max_length=64)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_link_per_number")]


class Terms(models.Model):
    """What models are judged by on a round, declared before the first is scored."""

    round = models.OneToOneField(Round, models.PROTECT, related_name="+")
    declared = models.JSONField()
    declared_at = models.DateTimeField(default=timezone.now)


class Scoring(AppendOnly):
    """One look at a released round."""

    release = models.ForeignKey(Release, models.PROTECT, related_name="scorings")
    member = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    model = models.CharField(max_length=200)
    question = models.CharField(max_length=60)
    predictions = models.BinaryField()  # each label's place, in the order of the release's items
    result = models.JSONField()
    telling = models.BooleanField()  # beside an earlier one, it would give single items' labels away
    at = models.DateTimeField(default=timezone.now)


class Source(models.Model):
    """Somewhere else that labels for the same items come from."""

    class Kind(models.TextChoices):
        OUTCOME = "outcome", "A later outcome"
        DECISION = "decision", "An operational decision"
        PROXY = "proxy", "A proxy label"

    project = models.ForeignKey(Project, models.PROTECT, related_name="sources", db_index=False)
    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=10, choices=Kind)
    question = models.CharField(max_length=60)
    matures_after_days = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_source_per_name")]


class Observation(models.Model):
    source = models.ForeignKey(Source, models.PROTECT, related_name="observations", db_index=False)
    item = models.ForeignKey(Item, models.PROTECT, related_name="+")
    label = models.CharField(max_length=200)
    guideline = models.ForeignKey(GuidelineVersion, models.PROTECT, related_name="+", db_index=False)
    dated_on = models.DateField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "item", "dated_on"], name="one_observation_a_day")]


class Erasure(models.Model):
    project = models.ForeignKey(Project, models.PROTECT, related_name="erasures")
    ordered_by = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    items = models.JSONField(null=True)  # their ids; none for all
    due_at = models.DateTimeField()
    begun_at = models.DateTimeField(null=True)
    done_at = models.DateTimeField(null=True)
    cancelled_at = models.DateTimeField(null=True)
    result = models.JSONField(default=dict)
