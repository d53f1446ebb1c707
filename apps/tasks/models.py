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

    class Settle(models.TextChoices):
        DEFAULT = "default", "An adjudicator rules on a conflict or, where none is free to, its readers meet"
        ADJUDICATOR = "adjudicator", "An adjudicator sees the reads and rules on a conflict"
        BLIND_FIRST = "blind_first", "An adjudicator decides a conflict blind, then sees the reads and rules"
        THIRD_READ = "third_read", "A conflict gets a blind third read, and the majority stands"
        CONSENSUS = "consensus", "The readers of a conflict meet, and each confirms the answer"

    project = models.ForeignKey(Project, models.PROTECT, related_name="rounds", db_index=False)
    slug = models.SlugField(max_length=60, db_index=False)
    purpose = models.CharField(max_length=12, choices=Purpose)
    order = models.PositiveSmallIntegerField()  # in which readers work through the rounds
    opened_at = models.DateTimeField(default=timezone.now)

    # The protocol.
    reads = models.PositiveSmallIntegerField()
    rationale = models.CharField(max_length=10)
    settle = models.CharField(max_length=12, choices=Settle)
    votes_needed = models.PositiveSmallIntegerField()  # matching reads that resolve a question without a ruling
    panel = models.PositiveSmallIntegerField()  # adjudicators for each conflict
    recheck = models.FloatField()  # the share of agreed tasks that an adjudicator checks too

    # The draw, with all that it takes to repeat it and to weight by it.
    seed = models.CharField(max_length=200)
    stratify = models.CharField(max_length=200, blank=True)
    allocation = models.CharField(max_length=12)
    strata = models.JSONField()  # [{"name", "population", "size"}]
    size = models.PositiveIntegerField()
    held_back = models.PositiveIntegerField()  # items in no round that the seal kept out of this draw

    class Meta:
        ordering = ["order"]
        constraints = [models.UniqueConstraint(fields=["project", "slug"], name="one_round_per_slug")]

    @property
    def sealed(self) -> bool:
        return self.purpose == Round.Purpose.EVALUATION

    @property
    def most_reads(self) -> int:
        """Of one task, a third read included."""
        return self.reads + (self.settle == Round.Settle.THIRD_READ)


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
        RECHECK = "recheck"
        RESOLVED = "resolved"

    class Aside(models.TextChoices):
        NO = ""
        FLAGGED = "flagged"
        EXCLUDED = "excluded"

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
    topic = models.BigIntegerField(default=0)  # the same for conflicts between the same labels, to deal them together
    fully_read_at = models.DateTimeField(null=True)  # when it had the round's reads; a tie-break may follow
    aside = models.CharField(max_length=10, choices=Aside, blank=True)  # it is dealt to nobody

    class Meta:
        indexes = [
            models.Index(fields=["round", "state", "aside", "fully_read_at"]),
            models.Index(
                fields=["round", "state", "priority", "topic", "position"],
                condition=Q(open_slots__gt=0),
                name="task_queue",
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["item", "round"], name="one_task_per_item"),
        ]

    @property
    def kind_of_read(self) -> "Kind":
        return Kind.TIE_BREAK if self.fully_read_at else Kind.READ


class Kind(models.TextChoices):
    READ = "read"
    TIE_BREAK = "tie_break"
    AUDIT = "audit"
    GOLD = "gold"
    REPEAT = "repeat"
    FIRST_LOOK = "first_look"  # an adjudicator's answer before they see the reads
    RULING = "ruling"
    RECHECK = "recheck"
    CONSENSUS = "consensus"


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
    slot = models.PositiveSmallIntegerField(null=True)  # none for gold, repeats and consensus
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

    @property
    def leased(self) -> bool:
        return self.state in (State.HELD, State.SENT)


class Cursor(models.Model):
    """How far along a round's order a reader has been dealt, so that dealing never rescans their past work."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    round = models.ForeignKey(Round, models.PROTECT, related_name="+", db_index=False)
    position = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member", "round"], name="one_cursor_per_round")]


class Flag(models.Model):
    """Someone has put an item before the coordinator: it is unfit to read, or they must not work on it."""

    class Reason(models.TextChoices):
        WRONG = "wrong", "Wrong item for this study"
        UNREADABLE = "unreadable", "Unreadable"
        IDENTIFIERS = "identifiers", "Identifiers visible"
        RECUSED = "recused", "Recused from this item"
        RECUSED_GROUP = "recused_group", "Recused from its whole group"

    project = models.ForeignKey(Project, models.PROTECT, related_name="flags")
    assignment = models.ForeignKey(Assignment, models.PROTECT, related_name="+")
    reason = models.CharField(max_length=14, choices=Reason)
    note = models.TextField(blank=True)
    raised_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)


class Recusal(models.Model):
    member = models.ForeignKey(Member, models.PROTECT, related_name="recusals")
    flag = models.OneToOneField(Flag, models.PROTECT, related_name="recusal")
    item = models.ForeignKey(Item, models.PROTECT, related_name="+", db_index=False)
    group = models.BigIntegerField(null=True)  # if it covers the item's whole group


class Exclusion(models.Model):
    task = models.OneToOneField(Task, models.PROTECT, related_name="exclusion")
    reason = models.TextField()
    at = models.DateTimeField(default=timezone.now)
