import json
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import CommandError, CommandParser

from apps.core.commands import DatabaseCommand
from apps.projects.models import Project
from apps.releases import custody, freezing
from apps.releases.models import Release
from doubleread import manifests


class Command(DatabaseCommand):
    help = "The second half of `verify`: check this instance's log and reads against a release."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", metavar="DIR", type=Path)
        parser.add_argument("--live", action="store_true")

    def handle(self, folder: Path, live: bool, **options: Any) -> None:
        manifest = (folder / manifests.MANIFEST).read_bytes()
        try:
            project = Project.objects.get(public_id=json.loads(manifest).get("project_id"))
        except (Project.DoesNotExist, ValidationError):
            if live:
                raise CommandError("This instance does not hold the release's project.") from None
            self.tell("This instance does not hold the release's project, so no log or reads were checked.")
            return
        if faults := list(custody.live_faults(project, manifest, manifests.signatures_in(folder) or [])):
            raise CommandError("\n  ".join([f"The record of {project.slug} does not match the release:", *faults]))
        self.stdout.write(f"The audit log, reads, rulings and labels of {project.slug} are as they were recorded.")
        release = Release.objects.get(round__project=project, manifest=manifest.decode())
        if changed := freezing.changed_since(release):
            self.tell(f"Items relabelled or excluded since this release: {changed:,}.")
        if lacking := release.signatures.count() - len(manifests.signatures_in(folder) or []):
            self.tell(f"Signatures that the project has, and this folder lacks: {lacking}.")
