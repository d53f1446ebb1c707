from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings

DECISIONS = ("/sync/", "/next/", "/answer/")


class DecisionQueue:
    """Runs decisions on one or two threads of their own, and leaves the server's threads to pages and exports.

    Spread over many threads, they lose a third of their time to handing over Python's lock and to cold connections.
    """

    def __init__(self, application: Any) -> None:
        self.application, self.threads = application, ThreadPoolExecutor(settings.DECISION_THREADS)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        length = environ.get("CONTENT_LENGTH", "")
        if not (environ["PATH_INFO"].endswith(DECISIONS) and length.isdecimal()):
            return self.application(environ, start_response)  # type: ignore[no-any-return]
        # Read here, so that a slow sender keeps nobody waiting. Django refuses what is past its limit.
        environ["wsgi.input"] = BytesIO(
            environ["wsgi.input"].read(min(int(length), settings.DATA_UPLOAD_MAX_MEMORY_SIZE))
        )
        return self.threads.submit(self._respond, environ, start_response).result()

    def _respond(self, environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        response = self.application(environ, start_response)
        try:
            return list(response)
        finally:
            response.close()  # in this thread, because that is what gives its connection back
