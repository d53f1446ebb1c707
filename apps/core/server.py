import json
import os
import socket
import sys

from django.conf import settings

from apps.core import supervisor
from apps.core.errors import Refusal


def claim_address(host: str, port: int) -> tuple[str, int]:
    """The IP address and port to listen on. Granian would silently share a port that another Granian holds."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with socket.create_server((str(address[0]), port), family=family) as probe:
            return probe.getsockname()[0], probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise Refusal("address", f"Cannot listen on {host}:{port}: {error}. Choose another with --port.") from None


def serve(address: str, port: int, *, processes: int, jobs: bool, open_link: str | None) -> None:
    """Hand this process over to the supervisor."""
    server = {
        "address": address,
        "port": port,
        "workers": processes,
        "blocking_threads": settings.WEB_THREADS,
    }
    loops = ["schedule", *["work"] * bool(settings.REDIS_URL)] if jobs else []
    os.environ[supervisor.ORDERS] = json.dumps({"server": server, "loops": loops, "open": open_link})
    os.environ.setdefault("MALLOC_ARENA_MAX", "2")  # glibc would keep a heap for each thread
    if os.name != "posix":  # elsewhere a process cannot be replaced
        supervisor.main()
        return
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(settings.BASE_DIR), os.environ.get("PYTHONPATH")]))
    # The old arguments are only for the list of processes.
    os.execv(sys.executable, [sys.executable, "-P", "-c", f"import {supervisor.__name__} as s; s.main()", *sys.argv])
