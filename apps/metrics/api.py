from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.queries import caller
from apps.metrics.queries import latest
from apps.projects.queries import membership
from apps.reads import visibility


@extend_schema(responses={200: dict})
@api_view(["GET"])
def agreement(request: Request, slug: str) -> Response:
    """The last job's agreement and seconds per decision, per guideline version."""
    return Response(latest(visibility.look(membership(caller(request), slug), visibility.Reason.STATISTICS)))
