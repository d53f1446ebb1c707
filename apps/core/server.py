import socket
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.urls import get_resolver
from django.utils.module_loading import import_string
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from apps.core.errors import Refusal
from apps.core.processes import exit_with_parent


def claim_address(host: str, port: int) -> tuple[str, int]:
    """The IP address and port to listen on. Granian would silently share a port that another Granian holds."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with socket.create_server((str(address[0]), port), family=family) as probe:
            return probe.getsockname()[0], probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise Refusal("address", f"Cannot listen on {host}:{port}: {error}. Choose another with --port.") from None


def _application() -> Callable[..., Any]:
    exit_with_parent()
    application: Callable[..., Any] = import_string("config.wsgi.application")
    get_resolver().reverse_dict  # noqa: B018 (imports every page now, so that the first reader does not wait)
    return application


def serve(address: str, port: int) -> None:
    """Serve the site until the process is told to stop."""
    Granian(
        "doubleread",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        workers=settings.WEB_PROCESSES,
        blocking_threads=settings.WEB_THREADS,
        websockets=False,
        log_level=LogLevels.error,
        respawn_failed_workers=True,
        workers_kill_timeout=5,
    ).serve(target_loader=_application, wrap_loader=False)
