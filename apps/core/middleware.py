from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from apps.core.errors import Refusal
from apps.core.views import refuse


class PageMiddleware:
    """Shows refusals, and keeps studies' content out of the browser's disk cache."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return refuse(request, error) if isinstance(error, Refusal) else None
