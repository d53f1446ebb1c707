from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.projects.models import Member, Role
from apps.tasks.models import LEASED, LIVE, Assignment, Kind, State, Task

ROLE_FOR: dict[str, Role] = {Kind.READ: "reader", Kind.RULING: "adjudicator"}
TASK_STATE_FOR: dict[str, Task.State] = {Kind.READ: Task.State.READING, Kind.RULING: Task.State.CONFLICT}


def hand(member: Member) -> QuerySet[Assignment]:
    return Assignment.objects.filter(LEASED, member=member).order_by("place")


def has_read(member: Member) -> Exists:
    """Of a task: this person has read its item, in any round, whether or not the read counted."""
    same_item = Task.objects.filter(item=OuterRef(OuterRef("item")))
    reads = Assignment.objects.filter(member=member, task__in=same_item, state__in=[State.DONE, State.SPARE])
    return Exists(reads.exclude(kind=Kind.RULING))


def tasks_for(member: Member, kind: Kind) -> QuerySet[Task]:
    """Tasks that need this kind of work, and to which this person is new. It is not limited to their project."""
    own = Assignment.objects.filter(member=member, task=OuterRef("pk"), pass_number=OuterRef("pass_number"))
    tasks = Task.objects.filter(state=TASK_STATE_FOR[kind])
    if kind == Kind.RULING:
        return tasks.filter(~Exists(own.filter(LIVE)), ~has_read(member))
    return tasks.filter(~Exists(own.filter(LIVE | Q(state=State.SPARE))))
