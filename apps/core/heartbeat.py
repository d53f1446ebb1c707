import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import DatabaseError, connection


@contextmanager
def renewing(lease: timedelta, renew: Callable[[], object]) -> Iterator[None]:
    """Keep a lease for as long as this process lives, however long the work goes without a word."""
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(lease.total_seconds() / 3):
            with suppress(DatabaseError):
                renew()
            connection.close()

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
