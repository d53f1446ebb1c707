from uuid import uuid4

from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.guidelines.models import GuidelineVersion
from apps.items.models import Item
from apps.projects.models import Member, Project


class Round(models.Model):
    class Purpose(models.TextChoices):
        CALIBRATION = "calibration"
        EVALUATION = "evaluation"
        TRAINING = "training"

    project = models.ForeignKey(Project, models.PROTECT, related_name="rounds", db_index=False)
    slug = models.SlugField(max_length=60, db_index=False)
    purpose = models.CharField(max_length=12, choices=Purpose)
    opened_at = models.DateTimeField(default=timezone.now)

    # The protocol.
    reads = models.PositiveSmallIntegerField()
    rationale = models.CharField(max_length=10)
    settle = models.CharField(max_length=12)

    # The draw, with all that it takes to repeat it and to weight by it.
    seed = models.CharField(max_length=200)
    stratify = models.CharField(max_length=200, blank=True)
    allocation = models.CharField(max_length=12)
    strata = models.JSONField()  # [{"name", "population", "size"}]
    size = models.PositiveIntegerField()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["project", "slug"], name="one_round_per_slug")]

    @property
    def sealed(self) -> bool:
        return self.purpose == Round.Purpose.EVALUATION


class Seal(models.Model):
    """A group or a fingerprint that an evaluation round has reserved."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="+", db_index=False)
    digest = models.BigIntegerField()
    round = models.ForeignKey(Round, models.PROTECT, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest", "round"], name="one_seal_per_digest")]


class Task(models.Model):
    class State(models.TextChoices):
        READING = "reading"
        CONFLICT = "conflict"
        RESOLVED = "resolved"

    class Reason(models.TextChoices):
        RANDOM = "random"

    round = models.ForeignKey(Round, models.PROTECT, related_name="tasks", db_index=False)
    item = models.ForeignKey(Item, models.PROTECT, related_name="tasks", db_index=False)

    reason = models.CharField(max_length=12, choices=Reason, default=Reason.RANDOM)  # why it was chosen
    stratum = models.PositiveSmallIntegerField()  # its index in the round's strata
    probability = models.FloatField()  # of inclusion in the draw
    position = models.PositiveIntegerField()  # in the draw's random order, from 1

    reads_wanted = models.PositiveSmallIntegerField()
    pass_number = models.PositiveSmallIntegerField(default=1)
    state = models.CharField(max_length=10, choices=State, default=State.READING)
    open_slots = models.PositiveSmallIntegerField()  # of the kind that its state calls for
    priority = models.BooleanField(default=False)  # a slot opened out of order, maybe behind the readers' cursors
    fully_read_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["round", "state"]),
            models.Index(
                fields=["round", "state", "priority", "position"], condition=Q(open_slots__gt=0), name="task_queue"
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["item", "round"], name="one_task_per_item"),
            models.CheckConstraint(condition=Q(open_slots__lte=models.F("reads_wanted")), name="slots_in_protocol"),
        ]


class Kind(models.TextChoices):
    READ = "read"
    TIE_BREAK = "tie_break"
    AUDIT = "audit"
    GOLD = "gold"
    REPEAT = "repeat"
    RULING = "ruling"


class State(models.TextChoices):
    HELD = "held"  # dealt, and not yet sent to the person
    SENT = "sent"
    DONE = "done"
    RETURNED = "returned"  # taken back unanswered; a late answer may still fill a slot
    VOID = "void"  # taken back because what it showed has changed
    SPARE = "spare"  # answered, and fills no slot


LEASED = Q(state=State.HELD) | Q(state=State.SENT)
LIVE = LEASED | Q(state=State.DONE)
FILLS_A_SLOT = LIVE & Q(slot__isnull=False)


class Assignment(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid4)
    task = models.ForeignKey(Task, models.PROTECT, related_name="assignments", db_index=False)
    member = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind)
    pass_number = models.PositiveSmallIntegerField()
    slot = models.PositiveSmallIntegerField(null=True)  # none for gold and repeats
    state = models.CharField(max_length=10, choices=State, default=State.HELD)

    dealt_at = models.DateTimeField()  # shared by its block
    place = models.PositiveIntegerField()  # in the person's hand
    sent_at = models.DateTimeField(null=True)
    guideline = models.ForeignKey(GuidelineVersion, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        indexes = [
            models.Index(fields=["task", "member"]),
            models.Index(fields=["member"], condition=LEASED, name="assignment_hand"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["task", "pass_number", "slot"], condition=FILLS_A_SLOT, name="one_person_per_slot"
            ),
            models.UniqueConstraint(
                fields=["task", "pass_number", "member"], condition=FILLS_A_SLOT, name="one_slot_per_person"
            ),
        ]


class Cursor(models.Model):
    """How far along a round's order a reader has been dealt, so that dealing never rescans their past work."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    round = models.ForeignKey(Round, models.PROTECT, related_name="+", db_index=False)
    position = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member", "round"], name="one_cursor_per_round")]
