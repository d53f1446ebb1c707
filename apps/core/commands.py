from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import OperationalError

from apps.core.errors import Refusal
from apps.core.upgrading import upgrade


class DatabaseCommand(BaseCommand):
    """A command that creates or migrates the database first, and reports a refusal without a traceback."""

    upgrades = True
    requires_system_checks = []  # they import every page, which doubles the time to start
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            if self.upgrades and (copy := upgrade()):
                self.tell(f"The database has been upgraded. It is kept as it was in {copy}.")
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}") from None

    def tell(self, message: str) -> None:
        """Progress and warnings, kept apart from the results."""
        self.stderr.write(message, style_func=str)
