from collections.abc import Callable
from threading import Semaphore

from django.conf import settings
from django.http import HttpRequest, HttpResponse


class DecisionQueue:
    """Lets decisions through a few at a time, leaving the other threads for pages and exports.

    A decision gives up Python's lock at every statement. With many at once, handing it over costs a third of the time.
    """

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response, self.turn = get_response, Semaphore(settings.DECISIONS_AT_ONCE)

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if request.method != "POST" or not request.path.endswith(("/sync/", "/next/", "/answer/")):
            return self.get_response(request)
        request.body  # noqa: B018 (read it now, so that a slow sender keeps nobody waiting)
        with self.turn:
            return self.get_response(request)
