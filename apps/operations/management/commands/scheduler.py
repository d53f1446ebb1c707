from typing import Any

from apps.core.commands import DatabaseCommand
from apps.jobs.runner import schedule


class Command(DatabaseCommand):
    help = "Hand due jobs to the workers or, with no Redis, run them. It is for `serve --no-jobs`; two do no harm."

    def handle(self, **options: Any) -> None:
        schedule()
