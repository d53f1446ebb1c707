"""The guideline, and the editor of its draft."""

import re
from typing import Any

from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.queries import caller
from apps.core.api import Error
from apps.core.errors import Invalid, NotFound, Refusal
from apps.core.shapes import parse
from apps.guidelines.actions import Edit, save_draft
from apps.guidelines.models import Draft, Wording
from apps.guidelines.queries import current_version, latest_wording
from apps.projects.models import Member
from apps.projects.queries import membership
from apps.studies.pages import guideline_form
from apps.studies.views import onward, project_page


def guideline_page(request: HttpRequest, slug: str) -> HttpResponse:
    member = membership(caller(request), slug)
    wording = latest_wording(member.project_id)
    if request.method == "POST" and member.coordinator and "revision" in request.POST:
        return _edit(request, member)
    if not isinstance(wording, Draft):
        return project_page(request, member, "guideline", guideline=wording)
    if not member.coordinator:
        return project_page(request, member, "guideline")
    typed = guideline_form.from_questions(wording.questions)
    return _editor(request, member, typed, text=wording.text, revision=wording.revision, guideline=wording)


def _editor(request: HttpRequest, member: Member, typed: list[guideline_form.Typed], **context: Any) -> HttpResponse:
    context |= {"questions": guideline_form.conditions(typed), "types": guideline_form.TYPES}
    return project_page(request, member, "draft", step="guideline", **context)


def _edit(request: HttpRequest, member: Member) -> HttpResponse:
    form, typed = request.POST, guideline_form.from_form(request.POST)
    context: dict[str, Any] = {"text": form.get("text", "").replace("\r\n", "\n"), "revision": form["revision"]}
    try:
        try:
            given = {"questions": guideline_form.to_questions(typed), "revision": int(form["revision"])}
        except ValueError as error:
            raise Invalid("invalid", str(error)) from None
        context["guideline"] = edit = parse(Edit, given | {"text": context["text"]})
        if "save" in form:
            save_draft(member, edit)
            return onward(member, "guideline")
    except Refusal as refusal:
        context["error" if "save" in form else "unfinished"] = re.sub(
            r"^questions\[(\d+)\]\S*:", r"Question \1:", refusal.detail
        )
        if refusal.code == "edited_meanwhile":
            context["error"] += " Look at theirs in another tab. Saving again replaces it with yours."
            context["revision"] = getattr(latest_wording(member.project_id), "revision", 0)
    return _editor(request, member, typed, **context)


def _as_json(wording: Wording) -> dict[str, Any]:
    return {"text": wording.text, "questions": [question.model_dump() for question in wording.questions]}


@extend_schema(responses={200: dict, 404: Error})
@api_view(["GET"])
def guideline_call(request: Request, slug: str) -> Response:
    """The current guideline version."""
    current = current_version(membership(caller(request), slug).project_id)
    return Response({"guideline_version": current.number, **_as_json(current)})


@extend_schema(methods=["GET"], responses={200: Edit, 404: Error})
@extend_schema(methods=["POST"], request=Edit, responses={200: Edit, 400: Error, 409: Error})
@api_view(["GET", "POST"])
def draft_call(request: Request, slug: str) -> Response:
    """The draft, which becomes version 1 when the first round opens."""
    member = membership(caller(request), slug, "coordinator")
    if request.method == "POST":
        save_draft(member, parse(Edit, request.body))
    draft = latest_wording(member.project_id)
    if not isinstance(draft, Draft):
        raise NotFound("The guideline has been published, so there is no draft.")
    return Response({"revision": draft.revision, **_as_json(draft)})
