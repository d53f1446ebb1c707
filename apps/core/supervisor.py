"""The process that keeps the web server and the job runner alive. It loads no Django, which would treble its memory."""

import json
import os
import socket
import sys
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from apps.core.processes import Supervised, exit_with_parent

ORDERS = "DOUBLEREAD_SUPERVISOR"
GRACE_SECONDS = 12  # for the requests in flight, and then for the running jobs


def _application() -> Callable[..., Any]:
    exit_with_parent()
    if not os.environ.get("DATABASE_URL"):  # or REST framework would load PostgreSQL's driver, to no purpose
        sys.modules["django.contrib.postgres"] = None  # type: ignore[assignment]
    application: Callable[..., Any] = import_module("config.wsgi").application
    # This imports every page now, so that the first reader does not wait.
    import_module("django.urls").get_resolver().reverse_dict  # noqa: B018
    return application


def _open_when_ready(link: str, address: str, port: int) -> None:
    for _ in range(300):
        with suppress(OSError), socket.create_connection((address, port)):
            webbrowser.open(link)
            return
        time.sleep(0.1)


def main() -> None:
    """Serve the site until the process is told to stop."""
    orders = json.loads(os.environ.pop(ORDERS))
    if orders["open"]:
        where = [orders["open"], orders["server"]["address"], orders["server"]["port"]]
        threading.Thread(target=_open_when_ready, args=where, daemon=True).start()
    children = [Supervised("apps.jobs.runner", loop) for loop in orders["loops"]]
    try:
        Granian(
            "doubleread",
            **orders["server"],
            interface=Interfaces.WSGI,
            websockets=False,
            log_level=LogLevels.error,
            respawn_failed_workers=True,
            workers_kill_timeout=GRACE_SECONDS,
        ).serve(target_loader=_application, wrap_loader=False)
    finally:
        for child in children:
            child.stop()
        deadline = time.monotonic() + GRACE_SECONDS
        for child in children:
            child.wait(deadline)
