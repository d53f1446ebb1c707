from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from apps.core.commands import DatabaseCommand
from apps.operations.backups import back_up
from apps.projects.models import Project


class Command(DatabaseCommand):
    help = "Write one archive of everything, as it is at this moment. The site may be running."
    upgrades = False  # or a wrong data folder would get a new database, and an empty backup would replace the last

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, file: Path, **options: Any) -> None:
        try:
            back_up(file)
        except OSError as error:
            raise CommandError(f"{file}: it cannot be written: {error.strerror}") from None
        self.stdout.write(f"Backed up {settings.DATA_DIR}. Projects: {Project.objects.count():,}.")
        self.tell(f"{file} holds everything, sealed labels and sign-in secrets too. Keep it as safe as the server.")
