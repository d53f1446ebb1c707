"""Writes a stored study and its exports: `python -m tests.stored.make NAME`. Those of a release are never remade."""

import os
import sys
import tempfile
from pathlib import Path

import django
from django.core.management import call_command

from tests.support.site import Site

TABLES = ["reads", "rulings", "labels", "training"]


def exports(site):
    history = {name: ["--history"] * (name != "training") for name in TABLES}
    return {name: site.run("export", "study", name, "--format", "jsonl", *history[name]) for name in TABLES}


def main(name):
    target = Path(__file__).with_name(name)
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        os.environ.update(
            site.env, DJANGO_SETTINGS_MODULE="config.settings", DOUBLEREAD_HOSTS="testserver", REDIS_URL=""
        )
        django.setup()
        from tests.support.full_study import full_study

        call_command("upgrade")
        full_study(site.folder)
        call_command("backup", target / "backup.zip")
        for table, text in exports(site).items():
            (target / f"{table}.jsonl").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
