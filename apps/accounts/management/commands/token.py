from typing import Any

from django.core.management import CommandParser

from apps.accounts.actions import issue_token
from apps.accounts.queries import person
from apps.core.commands import DatabaseCommand


class Command(DatabaseCommand):
    help = "Print a new API token for each person, one a line."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("emails", metavar="EMAIL", nargs="+")

    def handle(self, emails: list[str], **options: Any) -> None:
        for user in [person(email) for email in emails]:  # all are found before any token is made
            self.stdout.write(issue_token(user, "Command line", actor_id=None))
