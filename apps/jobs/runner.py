"""Running job rows: on Celery workers when there is a Redis, and otherwise in the scheduler itself."""

import logging
import signal
import socket
import threading
import time
from datetime import timedelta
from importlib import import_module
from os import getpid

from celery import current_app, shared_task
from django.conf import settings
from django.db import connection
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Greatest
from django.utils import timezone
from django.utils.module_loading import import_string

from apps.core.errors import is_outage
from apps.core.heartbeat import renewing
from apps.jobs.actions import enqueue
from apps.jobs.models import Job, Pulse
from apps.jobs.pulses import beating

LEASE = timedelta(seconds=15)
RESEND_AFTER = timedelta(seconds=10)
GRACE_SECONDS = 10
MAX_ATTEMPTS = 5
POLL_SECONDS = 0.25
THREADS = 4

logger = logging.getLogger(__name__)
_started: set[int] = set()


def due() -> QuerySet[Job]:
    """Jobs to start now: waiting ones, and those whose worker died. The same call never runs twice at once."""
    now = timezone.now()
    running = Job.objects.filter(
        function=OuterRef("function"), subject=OuterRef("subject"), state=Job.State.STARTED, due_at__gt=now
    )
    return Job.objects.filter(~Exists(running), state__in=[Job.State.WAITING, Job.State.STARTED], due_at__lte=now)


@shared_task(name="doubleread.run_job")
def run_job(job_id: int) -> None:
    row = Job.objects.filter(pk=job_id)
    claim = {"state": Job.State.STARTED, "attempts": F("attempts") + 1, "worker": run_job.request.hostname}
    if not due().filter(pk=job_id).update(**claim, due_at=timezone.now() + LEASE):
        return
    job = row.get()
    if job.attempts > MAX_ATTEMPTS:  # counted here, so that a job which kills its worker also stops
        row.update(state=Job.State.FAILED, attempts=MAX_ATTEMPTS, error=job.error or "Its worker died")
        return
    try:
        with renewing(LEASE, lambda: row.update(due_at=timezone.now() + LEASE)):
            import_string(job.function)(job.subject)
    except Exception as error:
        logger.exception("A job failed", extra={"facts": {"job": job.pk, "function": job.function}})
        connection.close()  # it may be what failed
        if is_outage(error):  # however long it lasts, the job must finish afterwards
            row.update(
                error=type(error).__name__, attempts=job.attempts - 1, due_at=timezone.now() + timedelta(seconds=5)
            )
            return
        row.update(error=type(error).__name__, due_at=timezone.now() + timedelta(seconds=3**job.attempts))
    else:
        row.update(state=Job.State.DONE, error="")


def start_due() -> None:
    """Run due jobs here, on a few threads, so that a long import does not hold up the figures."""
    for job_id in list(due().order_by("due_at").values_list("pk", flat=True)):
        if job_id not in _started and len(_started) < THREADS:
            _started.add(job_id)
            threading.Thread(target=_run_here, args=[job_id], daemon=True).start()


def _run_here(job_id: int) -> None:
    try:
        run_job.apply((job_id,))
    finally:
        connection.close()
        _started.discard(job_id)


def send_due() -> None:
    """Hand due jobs to Celery, and again if nobody starts them: Redis can lose a message."""
    unsent = due().filter(Q(sent_at=None) | Q(sent_at__lt=timezone.now() - RESEND_AFTER))
    for job_id in list(unsent.order_by("due_at").values_list("pk", flat=True)):
        run_job.apply_async((job_id,), expires=RESEND_AFTER.total_seconds() * 6)
        Job.objects.filter(pk=job_id).update(sent_at=timezone.now())


def _hand_back() -> None:
    """Let the running jobs finish. One that takes too long starts again later, at no cost in tries."""
    deadline = time.monotonic() + GRACE_SECONDS
    while _started and time.monotonic() < deadline:
        time.sleep(0.05)
    Job.objects.filter(pk__in=list(_started), state=Job.State.STARTED).update(attempts=Greatest(F("attempts") - 1, 0))


def schedule() -> None:
    """The scheduler's loop, until SIGTERM. Requests only write rows, so reading goes on while Redis is down."""
    import_module("config.celery")
    stopping, queued_at = threading.Event(), time.monotonic()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    with beating(Pulse.Role.SCHEDULER):
        while not stopping.wait(POLL_SECONDS):
            try:
                if time.monotonic() - queued_at > 60:
                    for name in settings.EACH_MINUTE:
                        enqueue(import_string(name), 0)
                    queued_at = time.monotonic()
                (send_due if settings.REDIS_URL else start_due)()
            except Exception:
                logger.warning("Jobs are waiting", exc_info=True)
                connection.close()
                stopping.wait(2)
        _hand_back()


def work() -> None:
    """A Celery worker's loop. On SIGTERM, Celery finishes the running jobs first."""
    import_module("config.celery")
    options = ["--pool=threads", f"--concurrency={THREADS}", "--without-mingle", "--without-gossip"]
    with beating(Pulse.Role.WORKER):
        current_app.worker_main(["--quiet", "worker", f"--hostname=worker-{getpid()}@{socket.gethostname()}", *options])
