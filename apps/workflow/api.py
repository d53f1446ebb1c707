from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from drf_spectacular.utils import extend_schema
from pydantic import BaseModel
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.queries import caller
from apps.core.api import Error
from apps.core.shapes import Shape, parse
from apps.guidelines.questions import Choice
from apps.projects.queries import membership, memberships, only
from apps.reads.actions import Answer
from apps.reads.models import Channel
from apps.tasks.models import Assignment, Kind
from apps.workflow import team, work


class Wanted(Shape):
    kind: Literal["read", "adjudication"] = "read"


class AnonymousRead(BaseModel):
    answers: dict[str, Any]
    rationale: str
    unsure: bool


class Next(BaseModel):
    assignment: UUID
    guideline_version: int
    fields: dict[str, Any]
    questions: list[Choice]
    rationale: str
    reads: list[AnonymousRead] | None = None


class Receipt(BaseModel):
    id: int
    status: str


class Checkpoint(BaseModel):
    at: datetime


@extend_schema(request=Wanted, responses={200: Next, 204: None, 409: Error})
@api_view(["POST"])
def next_assignment(request: Request, slug: str) -> Response:
    """The caller's next item, the same one until it is answered. It starts a session if need be."""
    member = membership(caller(request), slug)
    kind = work.KINDS[parse(Wanted, request.body).kind]
    offers = work.take(member, kind, 1).offers
    if not offers:
        return Response(status=204)
    offer = offers[0]
    reply = Next(
        assignment=offer.assignment,
        guideline_version=offer.guideline.number,
        fields={field.name: value for field, value in offer.evidence},
        questions=offer.questions,
        rationale=offer.rationale,
        reads=[AnonymousRead(answers=r.answers, rationale=r.text.rationale, unsure=r.unsure) for r in offer.reads],
    )
    return Response(reply.model_dump(exclude=None if kind == Kind.RULING else {"reads"}))


@extend_schema(request=Answer, responses={201: Receipt, 200: Receipt, 400: Error, 409: Error})
@api_view(["POST"])
def answer(request: Request, assignment_id: UUID) -> Response:
    """Store a read or a ruling. The same request again answers 200 and stores nothing."""
    holder = Assignment.objects.filter(pk=assignment_id).values("member")
    member = only(memberships(caller(request)).filter(pk__in=holder))
    stored = work.answer(member, assignment_id, parse(Answer, request.body), Channel.API)
    receipt = Receipt(id=stored.decision.pk, status=stored.decision.status)
    return Response(receipt.model_dump(), status=201 if stored.created else 200)


@extend_schema(request=None, responses={204: None})
@api_view(["POST"])
def stop(request: Request, slug: str) -> Response:
    """End the caller's session, and return their unread work to the pool."""
    work.stop(membership(caller(request), slug, "reader", "adjudicator"))
    return Response(status=204)


@extend_schema(request=None, responses={201: Checkpoint, 403: Error})
@api_view(["POST"])
def checkpoint(request: Request, slug: str) -> Response:
    """For a coordinator or analyst who also reads: see the fully read tasks, and give up correcting them."""
    taken = team.take_checkpoint(membership(caller(request), slug))
    return Response(Checkpoint(at=taken.at).model_dump(), status=201)
