from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.urls import reverse

from apps.accounts.actions import issue_link
from apps.operations.management.commands import serve
from apps.projects.models import Member
from apps.projects.queries import members
from apps.studies.demo.assisted import assisted_project
from apps.studies.demo.pictures import picture_project
from apps.studies.demo.simulation import demo_project


class Command(serve.Command):
    help = "Serve a sample study from a data folder of its own, and print a way in for each role."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s")
        parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
        parser.set_defaults(host="127.0.0.1", processes=1, no_jobs=False)

    def welcome(self, url: str, options: dict[str, Any]) -> str | None:
        if not settings.DEMO:
            raise CommandError("Run it as `doubleread demo`, which keeps it apart from real studies.")
        team = list(members(demo_project(url)).order_by("pk"))
        picture_project()
        assisted_project()

        def link(member: Member) -> str:
            return f"{url}{issue_link(member.user)}?next={reverse('overview', args=[member.project.slug])}"

        self.stdout.write(f"The demo is at {url}/ and its earlier reads are simulated. Each link signs in once:\n\n")
        for member in team:
            self.stdout.write(f"  {', '.join(member.roles):12} {member.user.email:24} {link(member)}")
        self.stdout.write(f"\nCtrl+C stops it. To start afresh, delete {settings.DATA_DIR}")
        return None if options["no_browser"] else link(team[0])
