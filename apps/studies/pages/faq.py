"""Readers' questions, and the FAQ that answers them for everyone."""

import re
from typing import Annotated, Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from drf_spectacular.utils import extend_schema
from pydantic import Field, StringConstraints
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.queries import caller
from apps.core.db import write
from apps.core.errors import Invalid, Refusal
from apps.core.paging import listing, matching, page
from apps.core.shapes import Paragraph, Shape, parse
from apps.guidelines.actions import add_to_faq
from apps.guidelines.queries import faq
from apps.items.fields import as_text, values
from apps.items.models import Item
from apps.items.queries import shown_fields
from apps.projects.models import Member
from apps.projects.queries import membership
from apps.reads import visibility
from apps.studies.views import project_page
from apps.tasks.models import Note
from apps.tasks.notes import close_notes
from apps.tasks.seal import quoting_the_seal

SHOWN = 200
QUOTED_WORDS = 8
Id = Annotated[int, Field(ge=1, lt=2**63)]
Words = Annotated[Paragraph, StringConstraints(min_length=1)]


class Entry(Shape):
    question: Words = Field(description="In general terms, for everyone.")
    answer: Words
    note: Id | None = Field(None, description="The reader's question that it answers.")
    supersedes: Id | None = Field(None, description="The entry that it corrects.")


def _runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return {tuple(words[start : start + QUOTED_WORDS]) for start in range(len(words) - QUOTED_WORDS + 1)}


def _refuse_quotes(entry: Entry, item: Item) -> None:
    """An answer that readers can tie to its item tells them how to label it."""
    written = f"{entry.question} {entry.answer}"
    named = len(item.external_id) > 3 and re.search(rf"(?<!\w){re.escape(item.external_id)}(?!\w)", written)
    if named or _runs(written) & _runs(" ".join(map(as_text, item.content.values()))):
        raise Invalid("quotes_item", "This names or quotes an item that was asked about. Put it in general terms.")


def _answer(member: Member, entry: Entry) -> None:
    notes = [get_object_or_404(member.project.notes, pk=entry.note)] if entry.note else []
    for note in {*notes, *member.project.notes.filter(closed_at=None).select_related("assignment__task__item")[:SHOWN]}:
        _refuse_quotes(entry, note.assignment.task.item)
    if quoting_the_seal(member.project_id, [f"{entry.question} {entry.answer}"]):
        raise Refusal("sealed", "This quotes a sealed item. Put it in general terms.")
    earlier = get_object_or_404(member.project.faq, pk=entry.supersedes) if entry.supersedes else None
    with write():
        close_notes(member, notes, entry_id=add_to_faq(member, entry.question, entry.answer, earlier).pk)


def _open(member: Member) -> QuerySet[Note]:
    notes = member.project.notes.filter(proposal=False, closed_at=None).order_by("pk")
    return notes.select_related("assignment__task__item", "assignment__task__round", "assignment__member__user")


def _questions(member: Member, notes: list[Note] | None = None) -> dict[str, Any]:
    shown, fields = (
        visibility.open_notes(member, list(_open(member)[:SHOWN]) if notes is None else notes),
        shown_fields(member.project_id, adjudicator=False),
    )
    listed = [
        {
            "id": note.pk,
            "text": note.text,
            "asked_by": note.assignment.member.user.email,
            "asked_at": note.raised_at,
            "fields": values(fields, note.assignment.task.item.content),
        }
        for note in shown
    ]
    return {"questions": listed, "withheld": _open(member).count() - len(shown)}


def faq_page(request: HttpRequest, slug: str) -> HttpResponse:
    member, form, context = membership(caller(request), slug, "coordinator"), request.POST, dict[str, Any]()
    try:
        if form.get("dismiss", "").isdecimal():
            close_notes(member, list(member.project.notes.filter(pk=form["dismiss"][:18])))
            return redirect("faq", slug)
        if "answer" in form:
            _answer(member, parse(Entry, {name: form[name] for name in Entry.model_fields if form.get(name)}))
            return redirect("faq", slug)
    except Refusal as refusal:
        context = {"error": refusal.detail, "typed": form}
    return project_page(request, member, "faq", faq=faq(member.project_id), **_questions(member), **context)


@listing(None, "guideline_version")
@extend_schema(methods=["POST"], request=Entry, responses={201: dict})
@api_view(["GET", "POST"])
def faq_call(request: Request, slug: str) -> Response:
    """The FAQ. A coordinator adds an entry, or corrects one."""
    member = membership(caller(request), slug, *(["coordinator"] if request.method == "POST" else []))  # type: ignore[arg-type]
    if request.method == "POST":
        _answer(member, parse(Entry, request.body))
    entries = [
        {"id": one.pk, "question": one.question, "answer": one.answer, "supersedes": one.supersedes_id}
        | {"guideline_version": one.guideline.number, "published_at": one.published_at}
        for one in faq(member.project_id)
    ]
    if request.method == "POST":
        return Response(max(entries, key=lambda entry: entry["id"]), status=201)  # type: ignore[arg-type, return-value]
    return page(request, matching(request, entries, "guideline_version"))


@listing(None)
@api_view(["GET"])
def questions_call(request: Request, slug: str) -> Response:
    """Readers' open questions. Seeing one is an exposure, so those on items that you must still read are left out."""
    member = membership(caller(request), slug, "coordinator")
    return page(request, _open(member), lambda notes: _questions(member, notes)["questions"])


@extend_schema(responses={204: None})
@api_view(["DELETE"])
def dismiss_call(request: Request, slug: str, note_id: int) -> Response:
    """Close a question or a proposal with no entry in the FAQ."""
    member = membership(caller(request), slug, "coordinator")
    close_notes(member, [get_object_or_404(member.project.notes, pk=note_id)])
    return Response(status=204)
