from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import OperationalError
from filelock import FileLock

from apps.core.errors import Refusal


class DatabaseCommand(BaseCommand):
    """A command that creates or migrates the database first, and reports a refusal without a traceback."""

    requires_system_checks = []  # they import every page, which doubles the time to start
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            with FileLock(settings.DATA_DIR / "migrate.lock"):
                call_command("migrate", verbosity=0)
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}") from None

    def tell(self, message: str) -> None:
        """Progress and warnings, kept apart from the results."""
        self.stderr.write(message, style_func=str)
