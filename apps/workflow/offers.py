"""All that one assignment shows, and nothing else: the evidence boundary, for the screen and the API alike."""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from apps.adjudication.actions import questions_to_rule_on
from apps.adjudication.models import Ruling
from apps.adjudication.queries import standing
from apps.core.prepared import prepared
from apps.guidelines.models import GuidelineVersion
from apps.guidelines.questions import Question
from apps.items import media
from apps.items.evidence import Block, blocks
from apps.items.fields import Field, values
from apps.items.queries import shown_fields
from apps.projects.models import Member
from apps.reads import visibility
from apps.reads.models import Read
from apps.reads.queries import carried
from apps.suggestions.arms import suggestion_for
from apps.tasks.models import Assignment, Kind
from apps.tasks.queries import BLIND_QUEUES, QUEUE_OF, Queue

MOST_READS = 20  # shown in a review


@dataclass
class Offer:
    assignment: UUID
    kind: str  # every kind of read is "read", so that a tie-break looks like any other
    guideline: GuidelineVersion
    rationale: str
    questions: list[Question]
    shown: list[Field]
    _content: dict[str, Any]
    reads: list[Read] = field(default_factory=list)
    earlier: list[Ruling] = field(default_factory=list)  # their own first look, or a colleague's proposal
    reference: dict[str, Any] = field(default_factory=dict)  # in a review, the answers in question
    suggestion: dict[str, Any] | None = None
    then_suggests: bool = False  # once it has been answered
    media_url: str = ""  # if not that of the assignment

    @property
    def fields(self) -> dict[str, Any]:
        found = values(self.shown, self._content)
        for one in (one for one in self.shown if one.is_media):
            about = media.medium(self._content, one.name)
            found[one.name] = about and media.for_a_viewer(about, f"{media_url(self.assignment)}{one.place}/")
        return found

    def blocks(self, audience: Field.Audience) -> list[Block]:
        theirs = (one for one in self.shown if one.audience == audience)
        return blocks(theirs, self._content, self.media_url or media_url(self.assignment))


def media_url(assignment: UUID) -> str:
    return f"/api/v1/assignments/{assignment}/media/"


@prepared
def _with_item(assignment_id: UUID) -> QuerySet[Assignment]:
    return (
        Assignment.objects.filter(pk=assignment_id, guideline__isnull=False)
        .select_related("task__item", "task__round", "guideline")
        .only(
            *("kind", "state", "rationale", "task__item__content", "task__first_reads"),
            *("task__round__rationale", "task__round__majority"),
            *("guideline__number", "guideline__questions_json", "guideline__effects_json"),
        )
    )


def offers(member: Member, ids: list[UUID]) -> list[Offer]:
    """For assignments of one queue that have been sent to this person."""
    assignments = [assignment for pk in ids for assignment in _with_item(pk)]
    if not assignments:
        return []
    queue = QUEUE_OF[assignments[0].kind]
    fields = shown_fields(member.project_id, adjudicator=queue == Queue.ADJUDICATION)
    reads = {} if queue in BLIND_QUEUES else visibility.reads_to_rule_on(member, assignments)
    found = []
    for assignment in assignments:
        task, guideline = assignment.task, assignment.guideline
        assert guideline
        offer = Offer(
            assignment.pk,
            Kind.READ,
            guideline,
            assignment.rationale_rule,
            guideline.questions,
            fields,
            task.item.content,
        )
        if queue == Queue.READ and member.project.assisted:
            offer.suggestion, offer.then_suggests = suggestion_for(assignment, guideline)
        if queue not in BLIND_QUEUES:
            reads[task.pk] = carried(reads[task.pk], guideline)[0]
            offer.kind = assignment.kind
            offer.questions = questions_to_rule_on(assignment, guideline, reads[task.pk])
            if assignment.kind != Kind.FIRST_LOOK:
                offer.reads, offer.earlier = reads[task.pk], carried(_earlier(member, assignment), guideline)[0]
            if assignment.kind == Kind.REVIEW:
                offer.reads, offer.reference = offer.reads[:MOST_READS], task.reference.answers
        found.append(offer)
    return found


def _earlier(member: Member, assignment: Assignment) -> list[Ruling]:
    """Never another adjudicator's ruling: a panel's members decide apart."""
    rulings = Ruling.objects.filter(task=assignment.task).select_related("text")
    if assignment.kind == Kind.CONSENSUS:
        rulings = standing(rulings.filter(kind=Kind.CONSENSUS))
    else:
        rulings = rulings.filter(kind=Kind.FIRST_LOOK, member=member)
    return list(rulings.order_by("-pk")[:1])
