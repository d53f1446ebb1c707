from django.core.management import CommandError

from apps.projects.models import Project
from apps.tasks.models import Round


def project_named(slug: str) -> Project:
    if project := Project.objects.filter(slug=slug).first():
        return project
    known = ", ".join(Project.objects.values_list("slug", flat=True)) or "none yet"
    raise CommandError(f"There is no project {slug!r}. The projects are: {known}.")


def round_named(project_slug: str, slug: str) -> Round:
    rounds = {round.slug: round for round in project_named(project_slug).rounds.all()}
    if slug not in rounds:
        raise CommandError(f"{project_slug} has no round {slug!r}. Its rounds are: {', '.join(rounds) or 'none yet'}.")
    return rounds[slug]
