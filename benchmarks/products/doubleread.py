"""This checkout's Doubleread with its default settings, and so on SQLite."""

import csv
import io
import json
import re
import secrets
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import requests
from playwright.sync_api import Page

from benchmarks.environments import CHECKOUT
from benchmarks.products.base import HOST, Client, Product
from benchmarks.workload import CROWD, LABELS, MARK, OVERLAP, RATIONALE

PROGRAM = str(CHECKOUT / ".venv/bin/doubleread")
SLUG = "benchmark"
READERS = [f"reader{n}@example.org" for n in range(CROWD + 5)]  # the crowd, a pair, and three in the browser
TEAM = dict.fromkeys(READERS, "reader") | {f"{role}@example.org": role for role in ("adjudicator", "coordinator")}
STUDY = f"""slug = "{SLUG}"
members = [{", ".join(f'{{ email = "{email}", roles = ["{role}"] }}' for email, role in TEAM.items())}]
items = {{ file = "items.csv", reader = ["text"] }}

[guideline]
text = "Decide who is protected."
questions = [{{ key = "label", prompt = "Who is indemnified?", labels = {json.dumps(LABELS)} }}]
"""
COORDINATOR = "coordinator@example.org"


@dataclass
class Desk:
    """What one reader's screen holds."""

    person: str
    hand: dict[str, str]  # item to assignment, in order


class Doubleread(Product):
    title = "Doubleread, SQLite"
    item_selector = ".evidence"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.env["DOUBLEREAD_DATA"] = str(folder / "data")

    def start(self, *options: str) -> None:
        self.desks: dict[Client, Desk] = {}
        self.names: dict[str, str] = {}  # by e-mail address
        self.serve([PROGRAM, "serve", "--host", HOST, "--port", str(self.port), *options], "/sign-in/")

    def command(self, *arguments: str) -> str:
        done = subprocess.run([PROGRAM, *arguments], cwd=self.folder, env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"doubleread {' '.join(arguments)} failed:\n{done.stderr[-2000:]}")
        return done.stdout

    def write_study(self, texts: Iterable[str], rounds: Iterable[str] = ('slug = "all"',)) -> None:
        listed = "".join(f"[[rounds]]\n{round}\nreads = {OVERLAP}\nseed = 1\n" for round in rounds)
        (self.folder / "study.toml").write_text(STUDY + listed)
        with (self.folder / "items.csv").open("w") as file:
            file.write("item_id,text\n")
            file.writelines(f"{text.partition(' ')[0]},{text}\n" for text in texts)

    def load_study(self) -> None:
        self.command("load", "study.toml")

    def import_items(self, texts: Iterable[str]) -> None:
        self.write_study(texts)
        self.load_study()

    def store_reads(self, texts: Iterable[str], read: int, rest: bool = False) -> Client:
        """A finished round `done` of `read` items, and an open one of the `rest`. Gives an API client."""
        self.write_study(texts, [f'slug = "done"\nsize = {read}', *['slug = "all"\npurpose = "training"'] * rest])
        self.load_study()
        self.command(
            "shell",
            "-c",
            f"import runpy; runpy.run_path({str(CHECKOUT / 'benchmarks/seed.py')!r})['seed']({RATIONALE!r})",
        )
        return self.api()

    def api(self) -> Client:
        api = Client(self.url)
        api.headers["Authorization"] = f"Bearer {self.command('token', COORDINATOR).strip()}"
        return api

    def prepare_export(self, texts: list[str]) -> Callable[[], str]:
        api = self.store_reads(texts, len(texts))
        return lambda: api.call("GET", f"/api/v1/projects/{SLUG}/export/reads.csv").text

    def signed_in(self, email: str, name: str = "", link: str = "") -> Client:
        person, link = Client(self.url, name), link or self.command("link", email).strip()
        person.call("GET", link)
        person.call("POST", link, data={"csrfmiddlewaretoken": person.cookies["csrftoken"]})
        return person

    def sign_in_many(self, count: int) -> list[Client]:
        """New readers, each by their invitation."""
        api, base, readers = self.api(), f"/api/v1/projects/{SLUG}/members/", []
        emails = [f"many{number}@example.org" for number in range(count)]
        for email in emails:
            member = api.call("POST", base, json={"email": email, "roles": ["reader"]}).json()
            link = api.call("POST", f"{base}{member['id']}/invitation/").json()["path"]
            readers.append(self.sign_in(email, email, link))
        return readers

    def sign_in(self, name: str, email: str = "", link: str = "") -> Client:
        email = email or READERS[len(self.names)]
        reader, self.names[email] = self.signed_in(email, name, link), name
        [person] = re.findall(r'data-person="([^"]+)"', reader.call("GET", f"/projects/{SLUG}/read/").text)
        reader.headers["X-CSRFToken"] = reader.cookies["csrftoken"] or ""
        self.desks[reader] = Desk(person, {})
        return reader

    def sync(self, reader: Client, labels: dict[str, str]) -> None:
        """The screen's one request: it saves a label for each of these items, and refills the hand."""
        desk = self.desks[reader]
        decisions = [{"assignment": desk.hand.pop(item), "answer": answer(label)} for item, label in labels.items()]
        have = {assignment: item for item, assignment in desk.hand.items()}
        body = {"person": desk.person, "kind": "read", "then": "work", "decisions": decisions, "have": list(have)}
        reply = reader.call("POST", f"/projects/{SLUG}/sync/", json=body).json()
        receipts = [result for result in reply["results"] if result.get("id")]
        if len(receipts) != len(decisions) or "refused" in reply:
            raise requests.HTTPError(f"refused: {reply.get('refused') or reply['results']}")
        new = [assignment for assignment in reply["hand"] if assignment not in have]
        have |= {assignment: MARK.findall(str(card))[0] for assignment, card in zip(new, reply["cards"], strict=True)}
        desk.hand = {have[assignment]: assignment for assignment in reply["hand"]}

    def next_item(self, reader: Client, answered: str | None = None) -> str | None:
        if not answered:  # otherwise it came with the receipt
            self.sync(reader, {})
        return next(iter(self.desks[reader].hand), None)

    def decide(self, reader: Client, item: str, label: str) -> None:
        self.sync(reader, {item: label})

    def read_ahead(self, reader: Client, reads: int) -> None:
        """Make this many reads, five to a request."""
        while reads:
            items = list(self.desks[reader].hand)[: min(5, reads)]
            if not items:
                raise RuntimeError(f"The work ran out with {reads:,} reads to go.")
            self.sync(reader, {item: LABELS[(reads - n) % len(LABELS)] for n, item in enumerate(items)})
            reads -= len(items)

    def open_screen(self, page: Page) -> None:
        page.goto(f"{self.url}/projects/{SLUG}/read/")
        page.keyboard.press("Enter")

    def fill_in(self, page: Page, hotkey: str) -> int:
        page.keyboard.press(hotkey)
        page.keyboard.insert_text(RATIONALE)
        return 1

    def stored_reads(self, items: set[str]) -> list[tuple[str, str]]:
        # Without its history the export leaves out surplus reads, and could never show an over-read.
        rows = csv.DictReader(io.StringIO(self.command("export", SLUG, "reads", "--history")))
        return [(row["item_id"], self.names[row["reader"]]) for row in rows if row["item_id"] in items]


def answer(label: str) -> dict[str, Any]:
    given = {"answers": {"label": label}, "rationale": RATIONALE, "unsure": False}
    return given | {"guideline_version": 1, "seconds": 1.0, "key": secrets.token_hex(16)}
