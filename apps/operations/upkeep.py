from datetime import timedelta

from django.contrib.sessions.models import Session as Login
from django.utils import timezone

from apps.accounts.models import Try
from apps.accounts.tries import WINDOW
from apps.core.db import write
from apps.jobs.models import Job, Pulse


@write()
def tidy(_: int) -> None:
    """A job: it deletes what has had its day."""
    now = timezone.now()
    Login.objects.filter(expire_date__lt=now).delete()
    Try.objects.filter(at__lt=now - WINDOW).delete()
    Pulse.objects.filter(at__lt=now - timedelta(days=1)).delete()
    Job.objects.filter(state=Job.State.DONE, due_at__lt=now - timedelta(hours=1)).delete()
