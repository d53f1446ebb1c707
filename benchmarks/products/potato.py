"""Potato (PyPI: potato-annotation), with its default store of one JSON file a reader."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path

import requests
from playwright.sync_api import Page

from benchmarks.environments import environment
from benchmarks.products.base import HOST, PASSWORD, Client, Product
from benchmarks.products.keyboard import tab_to
from benchmarks.workload import LABELS, MARK, OVERLAP, RATIONALE, item_texts

READS = "instance_id_to_label_to_value"
QUESTION = {"description": "Who is indemnified?", "label_requirement": {"required": True}}
CHOICE = QUESTION | {"name": "label", "annotation_type": "radio", "labels": LABELS, "sequential_key_binding": True}
WHY = QUESTION | {"name": "rationale", "annotation_type": "text", "description": "Why?"}
CONFIG = {"annotation_task_name": "Benchmark", "annotation_schemes": [CHOICE, WHY], "num_annotators_per_item": OVERLAP}
CONFIG |= {"task_dir": ".", "output_annotation_dir": "out", "admin_api_key": PASSWORD}
CONFIG |= {"data_files": ["items.jsonl"], "item_properties": {"id_key": "id", "text_key": "text"}}
CONFIG |= {"assignment_strategy": "random"}  # the default ignores the overlap


class Potato(Product):
    title = "Potato 2.12.1"
    peer = True
    item_selector = "#instance-text"
    screen_ready = "document.readyState === 'complete' && !isLoading && currentInstance"
    submit_key = "ArrowRight"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.venv = environment("potato", ("potato-annotation==2.12.1",))

    def start(self) -> None:
        self.env |= {"HF_HUB_OFFLINE": "1", "DO_NOT_TRACK": "1"}
        (self.folder / "config.yaml").write_text(json.dumps(CONFIG))
        self.import_items(item_texts(1))  # it needs a data file to start

    def import_items(self, texts: Iterable[str]) -> None:
        """Potato reads its items as it starts, so an import is a restart."""
        self.stop()
        rows = (json.dumps({"id": text.split()[0], "text": text}) + "\n" for text in texts)
        (self.folder / "items.jsonl").write_text("".join(rows))
        self.serve([str(self.venv / "bin/potato"), "start", "config.yaml", "--host", HOST, "-p", str(self.port)], "/")

    def prepare_export(self, texts: list[str]) -> Callable[[], str]:
        """It exports from its readers' files, so one real read is copied into them."""
        self.import_items(texts)
        reader, out = self.sign_in("reader0"), self.folder / "out"
        self.decide(reader, item := str(self.next_item(reader)), LABELS[0])
        state = json.loads((out / "reader0/user_state.json").read_text())
        state[READS] = {text.split()[0]: state[READS][item] for text in texts}
        for name in (f"reader{number}" for number in range(OVERLAP)):
            (out / name).mkdir(exist_ok=True)
            (out / name / "user_state.json").write_text(json.dumps(state | {"user_id": name}))

        def export() -> str:
            options = {"json": {"format": "csv"}, "headers": {"X-API-Key": PASSWORD}}
            reply = Client(self.url).call("POST", "/admin/api/export", **options).json()
            return (self.folder / reply["files_written"][0]).read_text()

        return export

    def sign_in(self, name: str) -> Client:
        reader = Client(self.url, name)
        for path, action in (("/register", "signup"), ("/auth", "login")):
            reader.call("POST", path, data={"email": name, "pass": PASSWORD, "action": action})
        return reader

    def next_item(self, reader: Client, answered: str | None = None) -> str | None:
        body = {"action": "next_instance", "instance_id": answered}
        html = reader.call("POST", "/annotate", json=body).text if answered else ""
        found = MARK.search(html) or MARK.search(reader.call("GET", "/annotate").text)
        return found[0] if found else None

    def decide(self, reader: Client, item: str, label: str) -> None:
        values = {f"label:{label}": label, "rationale:text_box": RATIONALE}
        body = {"instance_id": item, "annotations": values, "span_annotations": []}
        response = reader.call("POST", "/updateinstance", json=body)
        if response.json().get("status") != "success":
            raise requests.HTTPError(response.text[:200], response=response)

    def open_screen(self, page: Page) -> None:
        page.goto(f"{self.url}/annotate")

    def fill_in(self, page: Page, hotkey: str) -> int:
        page.keyboard.press(hotkey)
        tabs = tab_to(page, "input[type=text], textarea")
        page.keyboard.insert_text(RATIONALE)
        page.keyboard.press("Tab")  # arrows are ignored inside the text box
        return tabs + 2

    def stored_reads(self, items: set[str]) -> list[tuple[str, str]]:
        states = [json.loads(file.read_text()) for file in self.folder.glob("out/*/user_state.json")]
        return [(item, state["user_id"]) for state in states for item in items if state[READS].get(item)]
