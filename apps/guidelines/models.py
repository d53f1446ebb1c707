from functools import lru_cache

from django.db import models
from django.utils import timezone

from apps.core.models import AppendOnly
from apps.guidelines.questions import QUESTIONS, Question
from apps.projects.models import Project

_parse = lru_cache(maxsize=256)(QUESTIONS.validate_json)


class Wording(models.Model):
    text = models.TextField()  # Markdown
    questions_json = models.TextField()  # as text, which is the key of the parsed copy that every decision needs

    class Meta:
        abstract = True

    @property
    def questions(self) -> list[Question]:
        return _parse(self.questions_json)


class GuidelineVersion(AppendOnly, Wording):
    project = models.ForeignKey(Project, models.PROTECT, related_name="guidelines", db_index=False)
    number = models.PositiveIntegerField()
    published_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="one_version_per_number")]


class Draft(Wording):
    project = models.OneToOneField(Project, models.PROTECT, related_name="+")
    revision = models.PositiveIntegerField(default=0)  # how often it has been saved
