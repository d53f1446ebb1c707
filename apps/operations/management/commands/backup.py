from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from apps.core.commands import DatabaseCommand
from apps.operations.backups import back_up


class Command(DatabaseCommand):
    help = "Write one archive of everything, as it is at this moment. The site may be running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, file: Path, **options: Any) -> None:
        try:
            back_up(file)
        except OSError as error:
            raise CommandError(f"{file}: it cannot be written: {error.strerror}") from None
        self.tell(f"{file} holds everything, sealed labels and sign-in secrets too. Keep it as safe as the server.")
