"""Who may see which reads. Pages, the API, exports and the audit log all ask here, and nowhere else."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from apps.audit.actions import record
from apps.audit.models import Event
from apps.core.db import write
from apps.core.errors import Forbidden
from apps.projects.actions import lock_member
from apps.projects.models import Member, Project
from apps.projects.queries import require
from apps.reads.models import Exposure, Read
from apps.reads.queries import D, of_record
from apps.tasks.models import Assignment, Round, Task

Reason = Exposure.Reason


class Blind(Forbidden):
    def __init__(self) -> None:
        super().__init__("blind", "You read in this project, so you see only progress until you take a checkpoint.")


@dataclass(frozen=True)
class Sight:
    """The tasks whose reads someone may be shown, and the moment after which decisions are left out."""

    project_id: int
    rounds: list[Round]
    until: datetime
    checkpoint: Exposure | None = None

    def tasks(self) -> QuerySet[Task]:
        tasks = Task.objects.filter(round__in=self.rounds)
        return tasks.filter(fully_read_at__lte=self.checkpoint.at) if self.checkpoint else tasks

    def visible(self, decisions: QuerySet[D]) -> QuerySet[D]:
        decisions = decisions.filter(round__in=self.rounds, created_at__lte=self.until)
        return decisions.filter(task__fully_read_at__lte=self.checkpoint.at) if self.checkpoint else decisions


def everything(project: Project) -> Sight:
    """For jobs, and for commands, whose user already holds the database."""
    return Sight(project.pk, list(project.rounds.all()), timezone.now())


def look(member: Member, reason: Reason, *, sealed: bool = True) -> Sight:
    """What this person may see of others' reads, with their exposure recorded first.

    Someone who reads sees only what their last checkpoint covers. An analyst may ask only with `sealed=False`.
    """
    require(member, "coordinator") if sealed else require(member, "coordinator", "analyst")
    rounds = [round for round in member.project.rounds.all() if sealed or not round.sealed]
    if member.reader:
        return _checkpoint_sight(member, rounds)
    sight = Sight(member.project_id, rounds, timezone.now())
    seen = _round_exposures(member, checkpoints=False)
    news = [round for round in rounds if _has_reads_since(round, seen.get(round.pk))]
    if news:
        with write():
            if lock_member(member).reader:  # they became a reader this instant
                raise Blind
            _expose_rounds(member, news, reason, sight.until)
    return sight


def _has_reads_since(round: Round, moment: datetime | None) -> bool:
    reads = Read.objects.filter(round=round)
    return (reads.filter(created_at__gt=moment) if moment else reads).exists()


def last_checkpoint(member: Member) -> Exposure | None:
    return member.exposures.filter(item=None, reason=Reason.CHECKPOINT).order_by("pk").last()


def _checkpoint_sight(member: Member, rounds: list[Round]) -> Sight:
    checkpoint = last_checkpoint(member)
    if checkpoint is None:
        raise Blind
    sight = sight_at(checkpoint)
    # An analyst's checkpoint left out the sealed rounds, and a later role does not add them.
    if not set(rounds) <= set(sight.rounds):
        raise Blind
    return Sight(sight.project_id, rounds, sight.until, checkpoint)


def sight_at(checkpoint: Exposure) -> Sight:
    covered = checkpoint.member.exposures.filter(item=None, reason=Reason.CHECKPOINT, at=checkpoint.at)
    rounds = list(Round.objects.filter(pk__in=covered.values("round")))
    return Sight(checkpoint.member.project_id, rounds, timezone.now(), checkpoint)


@write()
def take_checkpoint(member: Member) -> Exposure:
    """Expose a reader to the tasks that are fully read by now, which are tasks that they cannot owe a read."""
    member = lock_member(member)
    require(member, "coordinator", "analyst")
    require(member, "reader")
    rounds = [round for round in member.project.rounds.all() if member.coordinator or not round.sealed]
    if not rounds:
        raise Forbidden("sealed", "Every round of this project is sealed.")
    record("checkpoint.taken", member.user_id, member.project_id, rounds=[round.pk for round in rounds])
    return _expose_rounds(member, rounds, Reason.CHECKPOINT, timezone.now())[-1]


def _expose_rounds(member: Member, rounds: list[Round], reason: Reason, at: datetime) -> list[Exposure]:
    record("exposure.recorded", member.user_id, member.project_id, reason=reason, rounds=[r.pk for r in rounds])
    return Exposure.objects.bulk_create(Exposure(member=member, round=round, reason=reason, at=at) for round in rounds)


def reads_to_rule_on(member: Member, assignments: list[Assignment]) -> dict[int, list[Read]]:
    """Each task's reads, for its adjudicator, who is exposed to the item from now on."""
    items = {assignment.task.item_id for assignment in assignments}
    new = sorted(items - set(member.exposures.filter(item__in=items).values_list("item", flat=True)))
    if new:
        Exposure.objects.bulk_create(Exposure(member=member, item_id=pk, reason=Reason.ADJUDICATION) for pk in new)
        record("exposure.recorded", member.user_id, member.project_id, reason=Reason.ADJUDICATION, items=new)
    passes = {assignment.task_id: assignment.pass_number for assignment in assignments}
    reads = defaultdict(list)
    # The salt is secret, so this order is random, the same on every reload, and says nothing of who read first.
    for read in of_record(Read.objects.filter(task__in=passes)).select_related("text").order_by("text_digest"):
        if read.pass_number == passes[read.task_id]:
            reads[read.task_id].append(read)
    return reads


def unexposed(member: Member) -> Q:
    """Of a task: this person has seen no other read of its item, in any round."""
    item = OuterRef("item")
    blind = Q(~Exists(Exposure.objects.filter(member=member, item=item)))
    for round_id, at in _round_exposures(member, checkpoints=True).items():
        blind &= ~Q(Exists(Task.objects.filter(item=item, round=round_id, fully_read_at__lte=at)))
    for round_id, at in _round_exposures(member, checkpoints=False).items():
        seen = Read.objects.filter(task=OuterRef("pk"), created_at__lte=at).exclude(member=member)
        blind &= ~Q(Exists(Task.objects.filter(Exists(seen), item=item, round=round_id)))
    return blind


def is_exposed(member: Member, task: Task) -> bool:
    return not Task.objects.filter(unexposed(member), pk=task.pk).exists()


def _round_exposures(member: Member, *, checkpoints: bool) -> dict[int, datetime]:
    kind = Q(reason=Reason.CHECKPOINT)
    exposures = member.exposures.filter(kind if checkpoints else ~kind, item=None)
    return dict(exposures.values_list("round").annotate(Max("at")))


def events(member: Member) -> QuerySet[Event]:
    """The audit log. Its blinded events name who read a task and show which were conflicts."""
    require(member, "coordinator")
    log = Event.objects.filter(project_id=member.project_id)
    if member.reader:
        return log.filter(blinded=False)
    return log.filter(at__lte=look(member, Reason.AUDIT_LOG).until)
