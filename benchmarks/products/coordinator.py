"""A simulated coordinator, who sets up a Doubleread project through the API and opens its pages."""

import random
import re
import time
from collections.abc import Callable, Iterable
from typing import Any

import httpx

from benchmarks.products.base import PASSWORD, Client
from benchmarks.products.doubleread import Doubleread

EMAIL = "administrator@example.org"
SLUG = "imported"


class Coordinator:
    def __init__(self, site: Doubleread) -> None:
        self.site, self.browser = site, Client(site.url)
        [link] = re.findall(r"/link/\S+", (site.folder / "server.log").read_text())
        self.browser.call("GET", link)
        form = {"email": EMAIL, "password": PASSWORD, "csrfmiddlewaretoken": self.browser.cookies["csrftoken"]}
        self.browser.call("POST", link, data=form)
        self.headers = {"Authorization": f"Bearer {site.command('token', EMAIL).strip()}"}
        self.browser.call("POST", "/api/v1/projects/", headers=self.headers, json={"name": SLUG})

    def api(self, method: str, path: str, **options: Any) -> Any:
        # httpx, because requests would read a whole upload into memory first.
        address = f"{self.site.url}/api/v1/projects/{SLUG}/{path}"
        with httpx.Client(headers=self.headers, timeout=600, trust_env=False, verify=False) as client:
            return client.request(method, address, **options).raise_for_status().json()

    def prepare_import(self, texts: Iterable[str]) -> Callable[[], None]:
        """Write the file. What is returned uploads it and waits for its job."""
        path, rng = self.site.folder / "upload.csv", random.Random(2)
        with path.open("w") as file:
            file.write("item_id,site,text\n")
            file.writelines(f"{text.partition(' ')[0]},site {rng.randrange(8)},{text}\n" for text in texts)

        def upload() -> None:
            with path.open("rb") as file:
                address = f"imports/{self.api('POST', 'imports/', files={'file': file})['id']}/"
            self.api("POST", address, json={"columns": {"reader": ["text"]}})
            while (state := self.api("GET", address))["state"] == "running":
                time.sleep(0.05)
            if state["state"] != "done":
                raise RuntimeError(state["error"])

        return upload

    def wait_for_check(self) -> None:
        while not self.api("GET", "identifiers/")["finished"]:
            time.sleep(0.2)

    def open_round(self, slug: str, purpose: str, **plan: Any) -> None:
        self.api("POST", "rounds/", json={"slug": slug, "purpose": purpose, "despite_warnings": True, **plan})

    def page(self, path: str) -> None:
        self.browser.call("GET", f"/projects/{SLUG}/{path}")
