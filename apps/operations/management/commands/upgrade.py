from typing import Any

from apps.core.commands import DatabaseCommand


class Command(DatabaseCommand):
    help = "Create the database, or bring it up to this version. Every other command does so too, if need be."

    def handle(self, **options: Any) -> None:
        self.stdout.write("The database is up to date.")
