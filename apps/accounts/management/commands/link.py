from typing import Any

from django.core.management import CommandParser

from apps.accounts.actions import issue_link
from apps.accounts.queries import person
from apps.core.commands import DatabaseCommand


class Command(DatabaseCommand):
    help = "Print the path of a one-time sign-in link. It lasts for seven days."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email", metavar="EMAIL")

    def handle(self, email: str, **options: Any) -> None:
        self.stdout.write(issue_link(person(email)))
