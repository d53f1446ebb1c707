"""Label Studio Community as pip users get it: `label-studio start` on SQLite."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from playwright.sync_api import Page

from benchmarks.environments import environment
from benchmarks.products.base import HOST, PASSWORD, Client, Product
from benchmarks.products.keyboard import tab_to
from benchmarks.workload import LABELS, OVERLAP, RATIONALE

# With the rationale below the choices, Tab has to walk through them all.
LAYOUT = f"""<View>
  <Text name="text" value="$text"/>
  <TextArea name="rationale" toName="text" rows="1" maxSubmissions="1" required="true"/>
  <Choices name="label" toName="text" choice="single-radio" required="true" showInline="true">
    {"".join(f'<Choice value="{label}"/>' for label in LABELS)}
  </Choices>
</View>"""


def answer(label: str) -> list[dict[str, Any]]:
    choice = {"from_name": "label", "type": "choices", "value": {"choices": [label]}}
    why = {"from_name": "rationale", "type": "textarea", "value": {"text": [RATIONALE]}}
    return [{"to_name": "text", **part} for part in (choice, why)]


class LabelStudio(Product):
    title = "Label Studio 1.23.2"
    peer = True
    item_selector = ".lsf-htx-richtext"
    submit_key = "Control+Enter"
    blocked_urls = ("*/heidi-tips*",)

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.venv = environment("label_studio", ("label-studio==1.23.2",))
        self.names: dict[int, str] = {}  # by user id

    def start(self) -> None:
        self.owner = Client(self.url)
        self.owner.headers["Authorization"] = f"Token {PASSWORD}"
        self.locks: dict[Client, dict[str, Any]] = {}
        self.env |= {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false"}
        self.env |= {"SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": "", "FEATURE_FLAGS_OFFLINE": "true"}
        command = [str(self.venv / "bin" / "label-studio"), "start", "--no-browser", "--enable-legacy-api-token"]
        command += ["--internal-host", HOST, "--port", str(self.port), "--data-dir", str(self.folder / "data")]
        command += ["--username", "owner@example.com", "--password", PASSWORD, "--user-token", PASSWORD]
        self.serve(command, "/user/login/")

    def prepare_import(self, texts: Iterable[str], **more: Any) -> Callable[[], object]:
        """What is returned sends the items."""
        tasks = json.dumps([{"data": {"text": text}, **more} for text in texts]).encode()
        body = {"title": "Benchmark", "label_config": LAYOUT, "maximum_annotations": OVERLAP}
        self.project = self.owner.call("POST", "/api/projects/", json=body).json()["id"]
        address, headers = f"/api/projects/{self.project}/import", {"Content-Type": "application/json"}
        return lambda: self.owner.call("POST", address, data=tasks, headers=headers)

    def import_items(self, texts: Iterable[str]) -> None:
        self.prepare_import(texts)()

    def prepare_export(self, texts: list[str]) -> Callable[[], str]:
        for number in range(OVERLAP):
            self.sign_in(f"reader{number}")
        self.prepare_import(
            texts, annotations=[{"completed_by": pk, "result": answer(LABELS[0])} for pk in self.names]
        )()
        return lambda: self.owner.call("GET", f"/api/projects/{self.project}/export?exportType=CSV").text

    def sign_in(self, name: str) -> Client:
        reader = Client(self.url, name)
        csrf = reader.call("GET", "/user/signup/").cookies["csrftoken"]
        form = {"email": f"{name}@example.com", "password": PASSWORD, "csrfmiddlewaretoken": csrf}
        reader.call("POST", "/user/signup/", data=form, allow_redirects=False)
        self.names[reader.call("GET", "/api/current-user/whoami").json()["id"]] = name
        return reader

    def next_item(self, reader: Client, answered: str | None = None) -> str | None:
        # The "Label All Tasks" queue. Adding filters or selectedItems to the body, even empty,
        # switches to the Data Manager's queue, which ignores other readers' locks.
        body = {"project": self.project}
        task = reader.call("POST", f"/api/dm/actions?id=next_task&project={self.project}", json=body).json()
        reader.call("GET", f"/api/label_links?project={self.project}&expand=label")
        self.locks[reader] = {"unique_id": lock} if (lock := task.get("unique_lock_id")) else {}
        return str(task["id"])

    def decide(self, reader: Client, item: str, label: str) -> None:
        body = {"result": answer(label), "lead_time": 1.0, "draft_id": 0, "project": self.project}
        reader.call("POST", f"/api/tasks/{item}/annotations?project={self.project}", json=body | self.locks[reader])

    def open_screen(self, page: Page) -> None:
        page.add_init_script("localStorage['dm:labelstream:mode'] = 'all'")  # "Label All Tasks"
        page.goto(f"{self.url}/projects/{self.project}/data?labeling=1")

    def fill_in(self, page: Page, hotkey: str) -> int:
        page.keyboard.press(hotkey)
        tabs = tab_to(page, "[name=rationale]")
        page.keyboard.insert_text(RATIONALE)
        page.keyboard.press("Enter")  # Ctrl+Enter does nothing while the field has the focus
        return tabs + 2

    def stored_reads(self, items: set[str]) -> list[tuple[str, str]]:
        reads = {item: self.owner.call("GET", f"/api/tasks/{item}/annotations/").json() for item in items}
        return [(item, self.names[read["completed_by"]]) for item in items for read in reads[item]]
