"""The audit log: its page and its API."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions
from rest_framework.decorators import api_view
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import User
from apps.accounts.queries import caller
from apps.audit.models import Event
from apps.core.api import switch
from apps.core.errors import NotFound
from apps.projects.models import Member
from apps.projects.queries import membership
from apps.reads import visibility
from apps.studies.views import project_page


class NewestFirst(CursorPagination):
    # By time, with no ids shown: gaps between ids would count the events that a reader may not see.
    ordering = "-at"
    page_size = 100


def _page_of_events(request: Request, member: Member) -> dict[str, Any]:
    pages, events = NewestFirst(), visibility.events(member, blinded_too=switch(request, "all"))
    try:
        page: list[Event] = pages.paginate_queryset(events, request) or []
    except (exceptions.NotFound, ValidationError):
        raise NotFound("There is no such page of the log.") from None
    emails = dict(User.objects.filter(pk__in={event.actor_id for event in page}).values_list("pk", "email"))
    results = [{"at": e.at, "action": e.action, "actor": emails.get(e.actor_id or 0), "data": e.data} for e in page]
    return {"next": pages.get_next_link(), "results": results}


def audit_log(request: HttpRequest, slug: str) -> HttpResponse:
    member = membership(caller(request), slug)
    return project_page(request, member, "audit_log", log=_page_of_events(Request(request), member))


@extend_schema(parameters=[OpenApiParameter("cursor"), OpenApiParameter("all", bool)], responses=dict)
@api_view(["GET"])
def audit_log_call(request: Request, slug: str) -> Response:
    """The project's events, newest first. `all=true` adds sessions, reads and rulings, and is an exposure."""
    return Response(_page_of_events(request, membership(caller(request), slug)))
