from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view, parser_classes
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.queries import caller
from apps.core.api import Error
from apps.guidelines.queries import current_version
from apps.projects.models import Member
from apps.projects.queries import membership, memberships
from apps.studies import queries
from apps.studies.actions import load_uploaded_study

FILES = {"type": "object", "properties": {"files": {"type": "array", "items": {"type": "string", "format": "binary"}}}}


def _brief(member: Member) -> dict[str, Any]:
    project = member.project
    return {"slug": project.slug, "name": project.name, "roles": member.roles, "simulated": project.simulated}


@extend_schema(methods=["GET"], operation_id="projects_list", responses={200: {"type": "array", "items": {}}})
@extend_schema(methods=["POST"], request={"multipart/form-data": FILES}, responses={201: dict, 400: Error, 403: Error})
@api_view(["GET", "POST"])
@parser_classes([MultiPartParser])
def projects(request: Request) -> Response:
    """The caller's projects. An administrator creates one by posting a study file and the files that it names."""
    user = caller(request)
    if request.method == "POST":
        created = load_uploaded_study(user, request.FILES.getlist("files"))
        return Response(_brief(membership(user, created.slug)), status=201)
    return Response([_brief(member) for member in memberships(user.pk).order_by("project__slug")])


@extend_schema(responses=dict)
@api_view(["GET"])
def project(request: Request, slug: str) -> Response:
    """The work waiting for the caller, and each round's progress."""
    member = membership(caller(request), slug)
    rounds = queries.progress(member.project, queries.sight_if_any(member))
    return Response({**_brief(member), "waiting": queries.own_work(member), "rounds": rounds})


@extend_schema(responses={200: {"type": "array", "items": {}}})
@api_view(["GET"])
def rounds(request: Request, slug: str) -> Response:
    """Each round's protocol, and the record of its draw."""
    member = membership(caller(request), slug, "coordinator")
    protocol, draw = (
        ["reads", "rationale", "settle", "votes_needed", "panel", "recheck"],
        ["size", "held_back", "seed", "stratify", "allocation", "strata"],
    )
    return Response(list(member.project.rounds.values("slug", "purpose", "opened_at", *protocol, *draw)))


@extend_schema(responses=dict)
@api_view(["GET"])
def guideline(request: Request, slug: str) -> Response:
    """The current guideline version."""
    current = current_version(membership(caller(request), slug).project_id)
    questions = [question.model_dump() for question in current.questions]
    return Response({"guideline_version": current.number, "text": current.text, "questions": questions})
