from django.db import models

from apps.projects.models import Project

MAX_ID_LENGTH = 300


class Field(models.Model):
    """A field that someone is shown. Every other field of an item is hidden: that is the evidence boundary."""

    class Audience(models.TextChoices):
        READER = "reader"
        ADJUDICATOR = "adjudicator"

    class Display(models.TextChoices):
        TEXT = "text"
        MARKDOWN = "markdown"
        TABLE = "table"

    project = models.ForeignKey(Project, models.PROTECT, related_name="fields", db_index=False)
    name = models.CharField(max_length=200)
    audience = models.CharField(max_length=12, choices=Audience)
    display = models.CharField(max_length=10, choices=Display)
    paired = models.BooleanField()  # shown beside the other paired field
    offsets = models.JSONField()  # the two columns that locate a passage in it, if any
    search = models.JSONField()  # terms to highlight

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_field_per_name")]


class Item(models.Model):
    project = models.ForeignKey(Project, models.PROTECT, related_name="items", db_index=False)
    external_id = models.CharField(max_length=MAX_ID_LENGTH)
    # Digests, so that they still tie items together after the content is erased.
    group = models.BigIntegerField(null=True)
    fingerprint = models.BigIntegerField()  # of what readers see
    content = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "external_id"], name="one_item_per_id")]
