"""The session metrics: their page and their API."""

from datetime import datetime

from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.queries import caller
from apps.metrics import charts
from apps.metrics.queries import latest_pace
from apps.projects.queries import membership
from apps.reads import visibility
from apps.studies.queries import sight_if_any
from apps.studies.views import project_page


def pace_page(request: HttpRequest, slug: str) -> HttpResponse:
    member = membership(caller(request), slug, "coordinator")
    sight = sight_if_any(member)
    pace = latest_pace(sight) if sight else {}
    if pace.get("readers"):
        pace["charts"] = charts.courses(pace)
        for session in pace["sessions"]:
            session["started_at"] = datetime.fromisoformat(session["started_at"])
    return project_page(request, member, "pace", pace=pace, sight=sight, checkpoint=visibility.last_checkpoint(member))


@extend_schema(responses={200: dict})
@api_view(["GET"])
def pace_call(request: Request, slug: str) -> Response:
    """The last job's pace per session, reader, label and guideline version, and over the course of a session."""
    return Response(latest_pace(visibility.look(membership(caller(request), slug), visibility.Reason.STATISTICS)))
