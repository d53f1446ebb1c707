"""Erasing items: the page and the API."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.queries import caller
from apps.core.errors import Refusal
from apps.core.paging import listing, matching, page
from apps.core.shapes import parse
from apps.imports import retention
from apps.projects.queries import membership
from apps.releases.models import Erasure
from apps.studies.views import project_page


def _as_json(erasure: Erasure) -> dict[str, Any]:
    state = (
        "done"
        if erasure.done_at
        else "cancelled"
        if erasure.cancelled_at
        else "begun"
        if erasure.begun_at
        else "waiting"
    )
    found = {"id": erasure.pk, "state": state, "due_at": erasure.due_at, "ordered_by": erasure.ordered_by.user.email}
    return found | {"chosen": erasure.items and len(erasure.items), "result": erasure.result}


def retention_page(request: HttpRequest, slug: str) -> HttpResponse:
    member, form, error = membership(caller(request), slug, "coordinator"), request.POST, None
    try:
        if form.get("cancel", "").isdecimal():
            retention.cancel(member, get_object_or_404(member.project.erasures, pk=form["cancel"][:18]))
        elif form:
            everything, ids = form.get("what") == "everything", filter(str.strip, form.get("items", "").splitlines())
            said = {"items": [] if everything else list(ids), "everything": everything, "on": form.get("on") or None}
            retention.order(member, parse(retention.Order, said | {"confirm": form.get("confirm", "")}))
        if form:
            return redirect("retention", slug)
    except Refusal as refusal:
        error = refusal.detail
    erasures = list(map(_as_json, member.project.erasures.select_related("ordered_by__user").order_by("-pk")))
    return project_page(request, member, "retention", erasures=erasures, error=error, typed=form)


@listing(None, "state")
@extend_schema(methods=["POST"], request=retention.Order, responses={202: dict})
@api_view(["GET", "POST"])
def erasures_call(request: Request, slug: str) -> Response:
    """The erasures that were ordered. A POST orders one, which cannot be undone once it begins."""
    member = membership(caller(request), slug, "coordinator")
    if request.method == "POST":
        return Response(_as_json(retention.order(member, parse(retention.Order, request.body))), status=202)
    return page(
        request,
        matching(
            request,
            list(map(_as_json, member.project.erasures.select_related("ordered_by__user").order_by("-pk"))),
            "state",
        ),
    )


@extend_schema(responses={204: None})
@api_view(["DELETE"])
def erasure_call(request: Request, slug: str, erasure_id: int) -> Response:
    """Cancel an erasure that has not begun."""
    member = membership(caller(request), slug, "coordinator")
    retention.cancel(member, get_object_or_404(member.project.erasures, pk=erasure_id))
    return Response(status=204)
