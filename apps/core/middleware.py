import logging
import time
from collections.abc import Callable

from django.conf import settings
from django.db.models import Model
from django.http import HttpRequest, HttpResponse

from apps.core.errors import Invalid, Refusal, TooLarge
from apps.core.logs import about
from apps.core.views import refuse

logger = logging.getLogger(__name__)


def arriving(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Behind HTTPS, a request is to the public address, whatever the proxy passes on. Each can be logged."""

    def receive(request: HttpRequest) -> HttpResponse:
        began = time.perf_counter()
        if settings.PROXIED_HOST:
            plain = request.META.get("HTTP_X_FORWARDED_PROTO") == "http"
            request.META.update({"HTTP_HOST": settings.PROXIED_HOST, "wsgi.url_scheme": "http" if plain else "https"})
        response = get_response(request)
        if logger.isEnabledFor(logging.INFO):
            user = (
                getattr(request, "_cached_user", None)
                if not request.path.startswith("/api/")
                else vars(request).get("user")
            )
            facts = {"status": response.status_code, "ms": round(1000 * (time.perf_counter() - began), 1)}
            logger.info("Request", extra={"facts": about(request) | facts | {"user": _id_of(user)}})
        return response

    return receive


def _id_of(user: object) -> int | None:
    """Only of one that is loaded: logging must not need the database."""
    return user.pk if issubclass(type(user), Model) else None  # type: ignore[attr-defined]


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
