"""The notes to a closed round's experts: their page and their API."""

from typing import Annotated, Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from drf_spectacular.utils import extend_schema
from pydantic import Field, StrictBool, StringConstraints
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.actions import Email
from apps.accounts.queries import caller
from apps.core.paging import listing, matching, page
from apps.core.shapes import Shape, Text, parse
from apps.projects.queries import membership
from apps.studies import thanks
from apps.studies.models import Thanks
from apps.studies.views import project_page


class Edit(Shape):
    email: Email
    text: Annotated[Text, StringConstraints(min_length=1, max_length=20_000)] | None = None
    send: StrictBool = Field(False, description="Show it to the expert, and mail it if the site has a mail server.")


def thanks_page(request: HttpRequest, slug: str, round_slug: str) -> HttpResponse:
    member, form = membership(caller(request), slug, "coordinator"), request.POST
    round = get_object_or_404(member.project.rounds, slug=round_slug)
    if form:
        text = form.get("text", "").replace("\r\n", "\n")
        edit = parse(Edit, {"email": form.get("email"), "text": text, "send": "send" in form})
        thanks.save(member, round, edit.email, edit.text, send=edit.send)
        return redirect("thanks", slug, round_slug)
    return project_page(
        request, member, "thanks", round=round, notes=thanks.notes(member, round), mail=settings.SENDS_MAIL
    )


def _as_json(note: Thanks) -> dict[str, Any]:
    mail = note.letter.standing if note.letter else None
    return {"email": note.member.user.email, "text": note.text, "shown_at": note.shown_at, "mail": mail}


@listing(None, "email")
@extend_schema(methods=["POST"], request=Edit, responses={200: dict})
@api_view(["GET", "POST"])
def thanks_call(request: Request, slug: str, round_slug: str) -> Response:
    """A note for each expert of a closed round, drafted from the record. A POST edits or sends one."""
    member = membership(caller(request), slug, "coordinator")
    round = get_object_or_404(member.project.rounds, slug=round_slug)
    if request.method == "GET":
        return page(request, matching(request, list(map(_as_json, thanks.notes(member, round))), "email"))
    edit = parse(Edit, request.body)
    return Response(_as_json(thanks.save(member, round, edit.email, edit.text, send=edit.send)))
