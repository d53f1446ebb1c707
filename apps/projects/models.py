from typing import Literal, get_args
from uuid import uuid4

from django.db import models
from django.utils import timezone

from apps.accounts.models import User

Role = Literal["coordinator", "reader", "adjudicator", "analyst"]
ROLES: tuple[Role, ...] = get_args(Role)
LOADING = "~"  # no address can hold it


class Project(models.Model):
    slug = models.SlugField(max_length=60, unique=True)  # starts with LOADING until a study file is wholly loaded
    public_id = models.UUIDField(default=uuid4, unique=True)  # by which a release finds its project
    name = models.CharField(max_length=200)
    concept = models.TextField(blank=True)  # what is being judged
    decision = models.TextField(blank=True)  # what the labels will be used to decide
    created_at = models.DateTimeField(default=timezone.now)
    assisted = models.BooleanField(default=False)  # ever; a decision in any other project asks nothing about models
    simulated = models.BooleanField(default=False)  # holds simulated reads, which its pages must say

    max_minutes = models.PositiveIntegerField()
    max_decisions = models.PositiveIntegerField(null=True)
    rest_minutes = models.PositiveIntegerField()
    idle_minutes = models.PositiveIntegerField()  # how much of a silence counts as thinking
    max_daily_minutes = models.PositiveIntegerField()
    break_minutes = models.PositiveIntegerField()  # of unbroken work, after which the screen offers a break
    booked_only = models.BooleanField()
    budget_hours = models.FloatField(null=True)
    currency = models.CharField(max_length=10, blank=True)

    practice_cases = models.PositiveSmallIntegerField(default=0)
    pass_mark = models.FloatField(default=0.8)
    gold_rate = models.FloatField(default=0)
    repeat_rate = models.FloatField(default=0)
    washout_days = models.PositiveSmallIntegerField(default=28)
    faq_entries = models.PositiveIntegerField(default=0)  # here, so that a screen learns of one at no cost


class Member(models.Model):
    """A person in a project. Removing them takes away every role and keeps the row, which their work refers to."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="members")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    coordinator = models.BooleanField(default=False)
    reader = models.BooleanField(default=False)
    adjudicator = models.BooleanField(default=False)
    analyst = models.BooleanField(default=False)
    non_expert = models.BooleanField(default=False)  # as a reader, they only screen for triage
    was_adjudicator = models.BooleanField(default=False)  # ever
    qualifications = models.TextField(blank=True)
    experience_years = models.PositiveSmallIntegerField(null=True)
    behind_since = models.PositiveIntegerField(null=True)  # the last guideline version they saw, if there is a newer
    qualified_at = models.DateTimeField(null=True)  # when they passed the practice, or it was waived
    budget_hours = models.FloatField(null=True)
    rate = models.FloatField(null=True)  # for an hour; only coordinators see it

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_member_per_person")]

    @property
    def roles(self) -> list[Role]:
        return [role for role in ROLES if getattr(self, role)]


class Claim(models.Model):
    """A large change that is under way; see `claims.py`."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    holder = models.CharField(max_length=40, blank=True)
    token = models.UUIDField()
    until = models.DateTimeField()


class Invitation(models.Model):
    """An e-mail to a member. Its link is made when it is sent, so that no secret is stored."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="invitations")
    sender = models.ForeignKey(Member, models.PROTECT, related_name="+")
    site = models.CharField(max_length=300)  # the address at which the sender reached the site
    sent_at = models.DateTimeField(null=True)
    error = models.CharField(max_length=300, blank=True)
