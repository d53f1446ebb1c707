import shutil
import time
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from apps.core.commands import DatabaseCommand
from apps.core.shapes import parse
from apps.releases import custody, freezing
from apps.releases.contents.snapshot import Options
from apps.releases.management.arguments import round_named
from apps.releases.models import Release


class Command(DatabaseCommand):
    help = "Freeze a finished round, and write the release."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("round", metavar="ROUND")
        parser.add_argument(
            "--out", metavar="DIR", type=Path, required=True, help="a folder that is empty or not there yet"
        )
        parser.add_argument("--name-people", action="store_true", help="give names and addresses, not pseudonyms")
        parser.add_argument(
            "--hidden-field", metavar="NAME", action="append", default=[], help="include it; may be repeated"
        )

    def handle(
        self, slug: str, round: str, out: Path, name_people: bool, hidden_field: list[str], **options: Any
    ) -> None:
        found = round_named(slug, round)
        try:
            if out.exists() and any(out.iterdir()):
                raise CommandError(f"{out} is not empty. Choose another folder.")
            release = freezing.begin(
                found, parse(Options, {"name_people": name_people, "hidden_fields": hidden_field}), None
            )
            while release.state == Release.State.BUILDING:
                freezing.build(release.pk)
                release.refresh_from_db()
                time.sleep(release.state == Release.State.BUILDING)
            if release.state == Release.State.FAILED:
                raise CommandError(release.error)
            custody.take(None, release)
            out.mkdir(parents=True, exist_ok=True)
            for path in release.folder.iterdir():
                shutil.copyfile(path, out / path.name)
        except OSError as error:
            raise CommandError(f"{error.filename}: {error.strerror}") from None
        self.stdout.write(f"Release {release.number} is in {out}. Its manifest's SHA-256 is {release.sha256}.")
