import json
from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from django.template.loader import render_to_string

from apps.core.commands import DatabaseCommand
from apps.core.shapes import parse
from apps.releases.management.arguments import round_named
from apps.releases.scoring import actions
from doubleread.tables import read_table


class Command(DatabaseCommand):
    help = "Score a model's predictions against a released round. It spends one of the round's looks."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("round", metavar="ROUND")
        parser.add_argument("file", metavar="PREDICTIONS.csv", type=Path, help="with the columns item_id and label")
        parser.add_argument("--model", metavar="NAME", help="default: the file's name")
        parser.add_argument("--question", metavar="KEY", help="default: the first that has one label as its answer")
        parser.add_argument("--json", action="store_true", dest="as_json")

    def handle(
        self, slug: str, round: str, file: Path, model: str | None, question: str | None, as_json: bool, **options: Any
    ) -> None:
        found, named = (
            round_named(slug, round),
            parse(actions.Named, {"model": model or file.stem, "question": question}),
        )
        result = actions.as_seen_by(None, actions.score(None, found, read_table(file, required=actions.COLUMNS), named))
        self.stdout.write(
            json.dumps(result, indent=2) if as_json else render_to_string("releases/score.txt", {"score": result})
        )
        self.tell(f"{actions.looks_left(found)} looks at this round are left.")
