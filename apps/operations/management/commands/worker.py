from typing import Any

from django.conf import settings
from django.core.management import CommandError

from apps.core.commands import DatabaseCommand
from apps.jobs.runner import work


class Command(DatabaseCommand):
    help = "Run a Celery worker. Any number can run, on any machine that shares the data folder."

    def handle(self, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("Set REDIS_URL to use Celery workers. Without it, `serve` runs the jobs itself.")
        work()
