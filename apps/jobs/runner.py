"""Running job rows: on Celery workers when there is a Redis, and otherwise in the dispatcher itself."""

import logging
import socket
import threading
import time
from datetime import timedelta
from importlib import import_module
from os import getpid

from celery import current_app, shared_task
from django.conf import settings
from django.db import close_old_connections, connection
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from apps.core.heartbeat import renewing
from apps.jobs.actions import enqueue
from apps.jobs.models import Job

LEASE = timedelta(seconds=15)
RESEND_AFTER = timedelta(seconds=10)
KEEP_DONE = timedelta(hours=1)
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
        row.update(state=Job.State.FAILED)
        return
    try:
        with renewing(LEASE, lambda: row.update(due_at=timezone.now() + LEASE)):
            import_string(job.function)(job.subject)
    except Exception as error:
        logger.exception("Job %s (%s) failed", job.pk, job.function)
        row.update(error=type(error).__name__, due_at=timezone.now() + timedelta(seconds=3**job.attempts))
    else:
        row.update(state=Job.State.DONE, error="")
        Job.objects.filter(state=Job.State.DONE, due_at__lt=timezone.now() - KEEP_DONE).delete()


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


def dispatch() -> None:
    """The dispatcher's loop. Requests only write rows, so reading goes on while Redis is down."""
    import_module("config.celery")
    queued_at = time.monotonic()
    while True:
        try:
            if time.monotonic() - queued_at > 60:
                for name in settings.EACH_MINUTE:
                    enqueue(import_string(name), 0)
                queued_at = time.monotonic()
            (send_due if settings.REDIS_URL else start_due)()
        except Exception as error:
            logger.warning("Jobs are waiting: %s", error)
            close_old_connections()
            time.sleep(2)
        time.sleep(POLL_SECONDS)


def work() -> None:
    """A Celery worker's loop."""
    import_module("config.celery")
    options = ["--pool=threads", f"--concurrency={THREADS}", "--without-mingle", "--without-gossip"]
    current_app.worker_main(["--quiet", "worker", f"--hostname=worker-{getpid()}@{socket.gethostname()}", *options])
