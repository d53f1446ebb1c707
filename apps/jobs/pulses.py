"""Schedulers and workers say that they are alive, so that readiness can tell."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from os import getpid

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import QuerySet
from django.utils import timezone

from apps.jobs.models import Pulse

EVERY, SILENT_AFTER = timedelta(seconds=5), timedelta(seconds=20)


def alive() -> QuerySet[Pulse]:
    return Pulse.objects.filter(at__gt=timezone.now() - SILENT_AFTER)


def _reaches_redis() -> bool:
    import redis

    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2) as client:
            return bool(client.ping())
    except redis.RedisError:
        return False


@contextmanager
def beating(role: Pulse.Role) -> Iterator[None]:
    own, finished = {"role": role, "host": socket.gethostname()[:100], "pid": getpid()}, threading.Event()

    def beat() -> None:
        while not finished.is_set():
            with suppress(DatabaseError):
                now = {"at": timezone.now(), "cut_off": bool(settings.REDIS_URL) and not _reaches_redis()}
                if not Pulse.objects.filter(**own).update(**now):
                    Pulse.objects.create(**own, **now)
            connection.close()
            finished.wait(EVERY.total_seconds())
        with suppress(DatabaseError):
            Pulse.objects.filter(**own).delete()

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join(EVERY.total_seconds())
