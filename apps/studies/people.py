"""The team: its page and its API."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST
from drf_spectacular.utils import extend_schema
from pydantic import BaseModel, RootModel
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.queries import caller
from apps.core.api import Error
from apps.core.errors import Refusal
from apps.core.shapes import parse
from apps.projects.actions import invite
from apps.projects.models import ROLES, Member
from apps.projects.queries import members, membership
from apps.studies.queries import gaps
from apps.studies.views import project_page
from apps.workflow.team import Membership, set_member


def _page(request: HttpRequest, member: Member, **context: object) -> HttpResponse:
    team = members(member.project)
    return project_page(request, member, "people", team=team, roles=ROLES, gaps=gaps(member.project), **context)


def people(request: HttpRequest, slug: str) -> HttpResponse:
    member = membership(caller(request), slug, "coordinator")
    if request.method != "POST":
        return _page(request, member)
    form = request.POST
    typed = {"email": form.get("email", ""), "name": form.get("name", ""), "roles": form.getlist("roles")}
    try:
        wanted = parse(Membership, {**typed, "roles": []} if "remove" in form else typed)
        if not wanted.roles and "remove" not in form:
            raise Refusal("invalid", "Choose at least one role.")
        changed = set_member(member.project, wanted, actor_id=member.user_id)
    except Refusal as refusal:
        return _page(request, member, error=refusal.detail, typed=typed if "name" in form else None)
    return redirect("home") if changed == member and not changed.coordinator else redirect("people", slug)


@require_POST
def invitation(request: HttpRequest, slug: str, member_id: int) -> HttpResponse:
    member = membership(caller(request), slug, "coordinator")
    invited = get_object_or_404(members(member.project), pk=member_id)
    try:
        return _page(request, member, invited=invited, link=request.build_absolute_uri(invite(member, invited)))
    except Refusal as refusal:
        return _page(request, member, error=refusal.detail)


class Teammate(Membership):
    id: int


class Team(RootModel[list[Teammate]]):
    pass


class Invitation(BaseModel):
    path: str


@extend_schema(methods=["GET"], responses=Team)
@extend_schema(methods=["POST"], request=Membership, responses={200: Team, 400: Error, 409: Error})
@api_view(["GET", "POST"])
def team_call(request: Request, slug: str) -> Response:
    """The members. A POST adds a person or sets their roles; with no roles it removes them."""
    member = membership(caller(request), slug, "coordinator")
    if request.method == "POST":
        set_member(member.project, parse(Membership, request.body), actor_id=member.user_id)
    team = members(member.project)
    return Response([{"id": m.pk, "email": m.user.email, "name": m.user.name, "roles": m.roles} for m in team])


@extend_schema(request=None, responses={201: Invitation, 409: Error})
@api_view(["POST"])
def invitation_call(request: Request, slug: str, member_id: int) -> Response:
    """A first sign-in link, for a member whose account has never been used."""
    member = membership(caller(request), slug, "coordinator")
    return Response({"path": invite(member, get_object_or_404(members(member.project), pk=member_id))}, status=201)
