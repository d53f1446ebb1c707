from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from apps.core.commands import DatabaseCommand
from apps.operations.backups import restore
from apps.projects.models import Project


class Command(DatabaseCommand):
    help = "Restore a backup, on either database, into an instance that is stopped and holds no project."
    upgrades = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, file: Path, **options: Any) -> None:
        try:
            restore(file)
        except OSError as error:
            raise CommandError(f"{error.filename or file}: {error.strerror}") from None
        self.stdout.write(f"Restored. Projects: {Project.objects.count():,}.")
