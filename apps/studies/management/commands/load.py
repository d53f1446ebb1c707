from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from apps.core.commands import DatabaseCommand
from apps.studies.actions import load_study
from apps.studies.queries import gaps


class Command(DatabaseCommand):
    help = "Create the project in a study file, whole or not at all, and open its rounds."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", metavar="STUDY.toml", type=Path)

    def handle(self, study: Path, **options: Any) -> None:
        project = load_study(study)
        unused = items = project.items.count()
        self.stdout.write(f"Created {project.slug} with {items:,} items.")
        for round in project.rounds.all():
            unused -= round.size
            self.stdout.write(f"Opened round {round.slug}: {round.size:,} items{', sealed' * round.sealed}.")
        if unused:
            self.tell(f"{unused:,} items are in no round: they were not drawn, or the seal holds them back.")
        for gap in gaps(project):
            self.tell(gap)
