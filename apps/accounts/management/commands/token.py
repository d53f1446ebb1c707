from typing import Any

from django.core.management import CommandParser

from apps.accounts.actions import TOKEN_DAYS, NewToken, issue_token
from apps.accounts.queries import person
from apps.core.commands import DatabaseCommand
from apps.core.shapes import parse


class Command(DatabaseCommand):
    help = "Print a new API token for each person, one a line."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("emails", metavar="EMAIL", nargs="+")
        parser.add_argument("--name", default="Command line", help="what it is for")
        parser.add_argument("--days", type=int, default=TOKEN_DAYS, help="until it expires; default: %(default)s")

    def handle(self, emails: list[str], name: str, days: int, **options: Any) -> None:
        wanted = parse(NewToken, {"name": name, "days": days})
        for user in [person(email) for email in emails]:  # all are found before any token is made
            self.stdout.write(issue_token(user, wanted.name, wanted.days, actor_id=None))
