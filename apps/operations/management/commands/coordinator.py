from typing import Any

from django.core.management import CommandError, CommandParser

from apps.core.commands import DatabaseCommand
from apps.core.shapes import parse
from apps.projects.models import Project
from apps.projects.queries import members
from apps.workflow.team import Membership, set_member


class Command(DatabaseCommand):
    help = "Appoint a coordinator, for a project whose last one has been deactivated. That one then loses the role."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("email", metavar="EMAIL")

    def handle(self, slug: str, email: str, **options: Any) -> None:
        project = Project.objects.filter(slug=slug).first()
        if project is None:
            raise CommandError(f"There is no project {slug!r}.")
        roles = [role for member in members(project).filter(user__email=email.lower()) for role in member.roles]
        set_member(project, parse(Membership, {"email": email, "roles": ["coordinator", *roles]}), actor_id=None)
        for gone in members(project).filter(user__is_active=False):
            set_member(project, Membership(email=gone.user.email, roles=[]), actor_id=None)
        self.stdout.write(f"{email} now coordinates {slug}.")
