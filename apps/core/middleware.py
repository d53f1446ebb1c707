from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from apps.core.errors import Invalid, Refusal, TooLarge
from apps.core.views import refuse


class PageMiddleware:
    """Shows refusals, and keeps studies' content out of the browser's disk cache."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if "Transfer-Encoding" in request.headers and not request.headers.get("Content-Length"):
            # Django would take such a body for an empty one.
            return refuse(request, Invalid("length_required", "Send the body with a Content-Length header."))
        length = request.headers.get("Content-Length", "")
        if length.isdecimal() and int(length) > settings.MAX_UPLOAD_BYTES:
            return refuse(request, TooLarge(settings.MAX_UPLOAD_BYTES))
        response = self.get_response(request)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return refuse(request, error) if isinstance(error, Refusal) else None
