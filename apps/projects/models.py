from typing import Literal, get_args

from django.db import models
from django.utils import timezone

from apps.accounts.models import User

Role = Literal["coordinator", "reader", "adjudicator", "analyst"]
ROLES: tuple[Role, ...] = get_args(Role)


class Project(models.Model):
    slug = models.SlugField(max_length=60, unique=True)
    name = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)
    simulated = models.BooleanField(default=False)  # holds simulated reads, which its pages must say

    max_minutes = models.PositiveIntegerField()
    max_decisions = models.PositiveIntegerField(null=True)
    rest_minutes = models.PositiveIntegerField()
    idle_minutes = models.PositiveIntegerField()  # how much of a silence counts as thinking


class Member(models.Model):
    """A person in a project. Removing them takes away every role and keeps the row, which their work refers to."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="members")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    coordinator = models.BooleanField(default=False)
    reader = models.BooleanField(default=False)
    adjudicator = models.BooleanField(default=False)
    analyst = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_member_per_person")]

    @property
    def roles(self) -> list[Role]:
        return [role for role in ROLES if getattr(self, role)]
