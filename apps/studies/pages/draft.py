"""The editor of the guideline's draft, and the cases beside it."""

import re
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.queries import caller
from apps.core.errors import Invalid, Refusal
from apps.core.paging import listing, page
from apps.core.shapes import Name, Paragraph, Shape, parse
from apps.guidelines.actions import Content, Edit
from apps.guidelines.diff import diff
from apps.guidelines.examples import KINDS, ExampleKind
from apps.guidelines.models import Draft
from apps.guidelines.queries import current_version, draft_of, published
from apps.projects.models import Member
from apps.projects.queries import membership
from apps.reads.visibility import Blind
from apps.studies import cases
from apps.studies.pages.guideline_form import Typed
from apps.studies.views import onward, project_page
from apps.tasks.notes import close_notes
from apps.workflow.publishing import save_draft

SAVING = {"save", "publish", "example", "handled"}


class FromItem(Shape):
    item: int = Field(ge=1, lt=2**31, description="Its number.")
    kind: ExampleKind | None = None
    label: Name | None = None
    explanation: Paragraph | None = None


def draft_page(request: HttpRequest, slug: str) -> HttpResponse:
    member, form = membership(caller(request), slug, "coordinator"), request.POST
    draft, current = draft_of(member.project_id), published(member.project_id)
    context: dict[str, Any] = {"current": current, "revision": draft.revision, "guideline": draft}
    if "discard" in form:
        save_draft(member, Edit(**dict(Content.of(current_version(member.project_id))), revision=draft.revision))
        return redirect("draft", slug)
    typed = Typed.from_form(form) if "revision" in form else Typed.from_wording(draft)
    if "revision" in form:
        context |= {"revision": form["revision"], "guideline": None}
        try:
            context["guideline"] = edit = _checked(typed, current, form["revision"])
            if SAVING & form.keys():
                context["revision"] = save_draft(member, edit).revision
                return _after_saving(request, member)
        except Refusal as refusal:
            said = re.sub(r"^(question|example)s\[(\d+)\]\S*:", r"\1 \2:", refusal.detail)
            context["error" if SAVING & form.keys() else "unfinished"] = said[0].upper() + said[1:]
            if refusal.code == "edited_meanwhile":
                context |= {"revision": draft.revision, "theirs": diff(edit, draft)}
    if not request.headers.get("HX-Request"):  # the preview needs none of it
        context["cases"] = cases.gathered(member)
    context["edited"] = current and draft.content != current.content
    return project_page(
        request, member, "draft", step="guideline", typed=typed.for_page(current), kinds=KINDS, **context
    )


def _checked(typed: Typed, current: Any, revision: str) -> Edit:
    try:
        return parse(Edit, typed.content(current) | {"revision": int(revision)})
    except ValueError as error:
        raise Invalid("invalid", str(error)) from None


def _after_saving(request: HttpRequest, member: Member) -> HttpResponse:
    form, slug = request.POST, member.project.slug
    if "example" in form:
        cases.make_example(member, parse(FromItem, {"item": form["example"]}).item, {})
    if form.get("handled", "").isdecimal():
        close_notes(member, list(member.project.notes.filter(pk=form["handled"][:18], proposal=True)))
    if published(member.project_id) is None:
        return onward(member, "guideline")
    return redirect("publish" if "publish" in form else "draft", slug)


def _as_json(draft: Draft) -> dict[str, Any]:
    return {"revision": draft.revision, **Content.of(draft).model_dump()}


@extend_schema(methods=["GET"], responses=Edit)
@extend_schema(methods=["POST"], request=Edit, responses={200: Edit})
@api_view(["GET", "POST"])
def draft_call(request: Request, slug: str) -> Response:
    """The draft of the next version."""
    member = membership(caller(request), slug, "coordinator")
    posted = request.method == "POST"
    return Response(_as_json(save_draft(member, parse(Edit, request.body)) if posted else draft_of(member.project_id)))


@listing(None)
@extend_schema(methods=["POST"], request=FromItem, responses={201: Edit})
@api_view(["GET", "POST"])
def cases_call(request: Request, slug: str) -> Response:
    """Rulings that a guideline gap caused, and proposals, by label pair. A POST makes an item a worked example."""
    member = membership(caller(request), slug, "coordinator")
    if request.method == "POST":
        wanted = parse(FromItem, request.body)
        stated = wanted.model_dump(exclude={"item"}, exclude_none=True)
        return Response(_as_json(cases.make_example(member, wanted.item, stated)), status=201)
    if (found := cases.gathered(member)) is None:
        raise Blind
    return page(request, found)
