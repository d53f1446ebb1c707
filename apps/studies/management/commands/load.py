from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from apps.core.commands import DatabaseCommand
from apps.items.queries import item_count, item_set, shown_fields
from apps.studies.loading import load_study
from apps.workflow.opening import burned_in_warning
from apps.workflow.staffing import gaps


class Command(DatabaseCommand):
    help = "Create the project in a study file, whole or not at all, and open its rounds."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", metavar="STUDY.toml", type=Path)

    def handle(self, study: Path, **options: Any) -> None:
        project = load_study(study)
        unused = items = item_count(project.pk)
        self.stdout.write(f"Created {project.slug} with {items:,} items.")
        for round in project.rounds.all():
            unused -= round.size
            self.stdout.write(f"Opened round {round.slug}: {round.size:,} items{', sealed' * round.sealed}.")
            if round.sealed and round.held_back:
                self.tell(f"Round {round.slug} does not represent {round.held_back:,} items tied to another round's.")
        if unused:
            self.tell(f"{unused:,} items are in no round: they were not drawn, or the seal holds them back.")
        privileged = any(field.audience == "adjudicator" for field in shown_fields(project.pk, adjudicator=True))
        if privileged and not project.rounds.exclude(recheck=0).exists():
            self.tell("Adjudicators see more than readers, but only of conflicts. `recheck` finds shared mistakes.")
        if (found := item_set(project.pk)) and found.burned_in:
            self.tell(burned_in_warning(found.burned_in))
        for gap in gaps(project):
            self.tell(gap)
