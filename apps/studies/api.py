from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view, parser_classes
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.queries import caller, require_admin
from apps.core.api import FILE
from apps.core.paging import listing, matching, page
from apps.core.shapes import parse
from apps.planning.planner import Inputs, Pace, saved_inputs
from apps.projects.actions import About, describe_project
from apps.projects.models import Member
from apps.projects.queries import membership, memberships
from apps.studies import advice, queries, setup
from apps.studies.loading import load_uploaded_study

FILES = {"type": "object", "properties": {"files": {"type": "array", "items": FILE}}}


def _brief(member: Member) -> dict[str, Any]:
    described = {name: getattr(member.project, name) for name in ("slug", *About.model_fields, "simulated")}
    return described | {"roles": member.roles}


@listing(None, "roles")
@extend_schema(
    methods=["POST"],
    request={"application/json": setup.Start, "multipart/form-data": FILES},
    responses={201: dict},
)
@api_view(["GET", "POST"])
@parser_classes([MultiPartParser])
def projects(request: Request) -> Response:
    """The caller's projects. An administrator starts one, or posts a study file and the files that it names."""
    user = caller(request)
    if request.method == "GET":
        return page(
            request,
            matching(request, [_brief(member) for member in memberships(user.pk).order_by("project__slug")], "roles"),
        )
    require_admin(user)
    if request.content_type.startswith("multipart/"):
        created = load_uploaded_study(user, request.FILES.getlist("files"))
    else:
        created = setup.start_project(user, parse(setup.Start, request.body))
    return Response(_brief(membership(user, created.slug)), status=201)


@extend_schema(responses=dict)
@api_view(["GET"])
def templates(request: Request) -> Response:
    """The starter templates."""
    return Response(setup.templates())


@extend_schema(methods=["GET"], responses=dict)
@extend_schema(methods=["POST"], request=About, responses={200: dict})
@api_view(["GET", "POST"])
def project(request: Request, slug: str) -> Response:
    """The caller's work and each round's progress; for a coordinator, what to do next. A POST describes the project."""
    if request.method == "POST":
        describe_project(membership(caller(request), slug, "coordinator"), parse(About, request.body))
    member = membership(caller(request), slug)
    sight = queries.sight_if_any(member)
    rounds = queries.progress(member.project, sight)
    found = {**_brief(member), "waiting": queries.own_work(member), "rounds": rounds}
    if member.coordinator:
        found["checklist"] = setup.checklist(member.project)
        found["next_best"] = advice.next_best(member, rounds, Pace(saved_inputs(member.project) or Inputs(), sight))
        found["stuck"] = advice.stuck(member, rounds, sight) if rounds else []
    return Response(found)
