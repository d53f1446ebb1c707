from itertools import chain

from django.http import HttpRequest, StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request

from apps.accounts.queries import caller
from apps.core.api import Download, Error, attachment, switch
from apps.projects.queries import membership
from apps.releases.actions import CONTENT_TYPES, TABLES, export


def _download(request: HttpRequest | Request, slug: str, table: str, suffix: str, mark: str) -> StreamingHttpResponse:
    member = membership(caller(request), slug)
    history = switch(request, "history")
    text = export(member.project, member, table, suffix, history=history)
    return attachment(f"{slug}-{table}{'-history' * history}.{suffix}", chain([mark], text), CONTENT_TYPES[suffix])


def download(request: HttpRequest, slug: str, table: str, suffix: str) -> StreamingHttpResponse:
    # Excel reads a CSV file as UTF-8 only if it starts with this mark. Programs, which use the API, do not want it.
    return _download(request, slug, table, suffix, "\ufeff" if suffix == "csv" else "")


class Export(Download):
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
