"""Language-model runs: the pages and the API."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import Field, StrictBool
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.queries import caller
from apps.core.api import switch
from apps.core.errors import Invalid, Refusal
from apps.core.forms import typed
from apps.core.paging import listing, page
from apps.core.shapes import Shape, Slug, parse
from apps.projects.models import Member
from apps.projects.queries import membership
from apps.prompting import actions
from apps.prompting.models import Run
from apps.releases.models import Release
from apps.studies.views import project_page


class Order(Shape):
    running: StrictBool | None = Field(None, description="Pause it, or go on.")
    score_on: Slug | None = Field(None, description="Start a logged run of its prompt on this released round.")


def _runs(member: Member) -> QuerySet[Run]:
    return Run.objects.filter(predictor__project=member.project_id).order_by("-pk")


def _carry_out(member: Member, run: Run, order: Order) -> Run:
    if order.score_on:
        return actions.start_scoring(member, run, order.score_on)
    if order.running is None:
        raise Invalid("invalid", "Give either running or score_on.")
    actions.steer(member, run, running=order.running)
    return _runs(member).get(pk=run.pk)


def new_run_page(request: HttpRequest, slug: str) -> HttpResponse:
    member, form, context = membership(caller(request), slug, "coordinator"), request.POST, dict[str, Any]()
    try:
        if "start" in form:
            return redirect("run", slug, actions.start(member, typed(actions.NewRun, form)).pk)
        if form:
            context["preview"] = actions.preview(member, typed(actions.NewRun, form))
    except Refusal as refusal:
        context["error"] = refusal.detail
    rounds = [round for round in member.project.rounds.all() if not round.sealed]
    return project_page(request, member, "new_run", endpoints=actions.endpoints(), rounds=rounds, typed=form, **context)


def run_page(request: HttpRequest, slug: str, run_id: int) -> HttpResponse:
    member, error = membership(caller(request), slug, "coordinator"), None
    run = get_object_or_404(_runs(member), pk=run_id)
    try:
        if request.POST:
            return redirect("run", slug, _carry_out(member, run, typed(Order, request.POST)).pk)
    except Refusal as refusal:
        error = refusal.detail
    released = member.project.rounds.filter(pk__in=Release.objects.filter(state=Release.State.DONE).values("round"))
    return project_page(request, member, "run", run=actions.described(run), released=released, error=error)


@listing(None)
@extend_schema(
    methods=["POST"],
    parameters=[OpenApiParameter("preview", bool, description="Say what would be sent, and send nothing.")],
    request=actions.NewRun,
    responses={200: dict, 202: dict},
)
@api_view(["GET", "POST"])
def runs_call(request: Request, slug: str) -> Response:
    """The language-model runs, and the `endpoints` that there are. A POST starts one."""
    member = membership(caller(request), slug, "coordinator")
    if request.method == "GET":
        return page(
            request, _runs(member), lambda runs: list(map(actions.described, runs)), endpoints=actions.endpoints()
        )
    new = parse(actions.NewRun, request.body)
    if switch(request, "preview"):
        return Response(actions.preview(member, new))
    return Response(actions.described(actions.start(member, new)), status=202)


@extend_schema(methods=["GET"], responses=dict)
@extend_schema(methods=["POST"], request=Order, responses=dict)
@api_view(["GET", "POST"])
def run_call(request: Request, slug: str, run_id: int) -> Response:
    """One run, with its stored prompt and its failures."""
    member = membership(caller(request), slug, "coordinator")
    run = get_object_or_404(_runs(member), pk=run_id)
    return Response(
        actions.described(_carry_out(member, run, parse(Order, request.body)) if request.method == "POST" else run)
    )
