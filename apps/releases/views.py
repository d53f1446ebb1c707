from functools import partial

from django.http import HttpRequest, StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request

from apps.accounts.queries import caller
from apps.core.api import TABLE_TYPES, Download, Error, switch, table_file
from apps.projects.queries import membership
from apps.releases.actions import TABLES, export


def download(request: HttpRequest | Request, slug: str, table: str, suffix: str) -> StreamingHttpResponse:
    member, history = membership(caller(request), slug), switch(request, "history")
    name = f"{slug}-{table}{'-history' * history}"
    return table_file(request, name, suffix, partial(export, member.project, member, table, history=history))


class Export(Download):
    @extend_schema(
        parameters=[
            OpenApiParameter("table", location="path", enum=list(TABLES)),
            OpenApiParameter("suffix", location="path", enum=list(TABLE_TYPES)),
            OpenApiParameter("history", bool, description="Add what has been superseded, and surplus reads."),
        ],
        responses={(200, "text/csv"): str, (200, "application/jsonl"): str, 403: Error},
    )
    def get(self, request: Request, slug: str, table: str, suffix: str) -> StreamingHttpResponse:
        """An export, with a row per question answered."""
        return download(request, slug, table, suffix)
