"""The browser's own limit: a static page that only swaps one element's text on Enter."""

import json
import sys

from playwright.sync_api import Page

from benchmarks.products.base import HOST, Client, Site
from benchmarks.workload import RATIONALE, item_texts

PAGE = """<!doctype html><title>Bare page</title><p id="item"></p><script>
const texts = %s, item = document.getElementById("item");
let place = 0;
item.textContent = texts[0];
addEventListener("keydown", event => { if (event.key === "Enter") item.textContent = texts[++place %% texts.length]; });
</script>"""


class BarePage(Site):
    title = "Bare page"
    item_selector = "#item"

    def start(self) -> None:
        (self.folder / "index.html").write_text(PAGE % json.dumps(list(item_texts(100))))
        self.serve([sys.executable, "-m", "http.server", "--bind", HOST, str(self.port)], "/")

    def sign_in(self, name: str) -> Client:
        return Client(self.url, name)

    def open_screen(self, page: Page) -> None:
        page.goto(self.url)

    def fill_in(self, page: Page, hotkey: str) -> int:
        page.keyboard.press(hotkey)
        page.keyboard.insert_text(RATIONALE)
        return 1
