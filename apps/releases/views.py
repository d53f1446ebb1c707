from itertools import chain

from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.views import APIView

from apps.accounts.queries import caller
from apps.core.api import Error, switch
from apps.projects.queries import membership
from apps.releases.actions import CONTENT_TYPES, TABLES, export


def _download(request: HttpRequest | Request, slug: str, table: str, suffix: str, mark: str) -> StreamingHttpResponse:
    member = membership(caller(request), slug)
    history = switch(request, "history")
    text = export(member.project, member, table, suffix, history=history)
    name = f"{slug}-{table}{'-history' * history}.{suffix}"
    headers = {"Content-Disposition": content_disposition_header(True, name) or ""}
    return StreamingHttpResponse(chain([mark], text), content_type=CONTENT_TYPES[suffix], headers=headers)


def download(request: HttpRequest, slug: str, table: str, suffix: str) -> StreamingHttpResponse:
    # Excel reads a CSV file as UTF-8 only if it starts with this mark. Programs, which use the API, do not want it.
    return _download(request, slug, table, suffix, "\ufeff" if suffix == "csv" else "")


class Export(APIView):
    class content_negotiation_class(DefaultContentNegotiation):
        def get_accept_list(self, request: Request) -> list[str]:
            return ["*/*"]  # the address names the format

    @extend_schema(
        parameters=[
            OpenApiParameter("table", location="path", enum=list(TABLES)),
            OpenApiParameter("suffix", location="path", enum=list(CONTENT_TYPES)),
            OpenApiParameter("history", bool, description="Add what has been superseded, and surplus reads."),
        ],
        responses={(200, "text/csv"): str, (200, "application/jsonl"): str, 403: Error},
    )
    def get(self, request: Request, slug: str, table: str, suffix: str) -> StreamingHttpResponse:
        """An export, with a row per question answered."""
        return _download(request, slug, table, suffix, "")
