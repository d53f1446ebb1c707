"""Simulated readers who work on through a fault. They try again as the screen's outbox does."""

import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

from tests.support.site import until
from tests.support.studies import write_study

READERS, BASE = ["ana", "ben", "cy", "dee"], "/api/v1/projects/study/"


class Crowd:
    def __init__(self, site):
        team = {name: ["reader"] for name in READERS} | {"cora": ["coordinator"]}
        site.run("load", write_study(site.folder, 3000, team, round={"purpose": "training"}))
        *self.readers, self.cora = map(site.client, site.run("token", *(f"{n}@example.org" for n in team)).split())
        self.site, self.acknowledged, self.setbacks, self.over = site, [], Counter(), threading.Event()

    def insist(self, reader, path, body):
        deadline = time.monotonic() + 90
        while time.monotonic() < deadline:
            try:
                response = reader.post(path, json=body)
                if response.is_success:
                    return response.json()
                self.setbacks[response.status_code, response.json()["code"]] += 1
            except httpx.TransportError:
                self.setbacks["no answer"] += 1
            time.sleep(0.2)
        raise TimeoutError(self.setbacks)

    def work(self, reader):
        while not self.over.wait(0.2):
            assignment = self.insist(reader, f"{BASE}next/", {})["assignment"]
            answer = {"answers": {"label": "mutual"}, "rationale": assignment}
            self.acknowledged.append(
                (self.insist(reader, f"/api/v1/assignments/{assignment}/answer/", answer)["id"], assignment)
            )

    def go_on(self):
        wanted = len(self.acknowledged) + 3 * len(READERS)
        until(lambda: len(self.acknowledged) >= wanted, seconds=60)

    @contextmanager
    def reading(self, *, setbacks=()):
        with ThreadPoolExecutor(len(READERS)) as pool:
            workers = [pool.submit(self.work, reader) for reader in self.readers]
            try:
                self.go_on()
                yield self
                self.go_on()
            finally:
                self.over.set()
        for worker in workers:
            worker.result()
        assert set(self.setbacks) <= set(setbacks)
        stored = [json.loads(line) for line in self.cora.get(f"{BASE}export/reads.jsonl?history").text.splitlines()]
        assert sorted((row["id"], row["rationale"]) for row in stored) == sorted(self.acknowledged)
        assert max(Counter(row["item_id"] for row in stored).values()) <= 2
        until(lambda: self.cora.get(f"{BASE}agreement/").json().get("reads") == len(stored), seconds=90)

    def readiness(self):
        return self.cora.get("/readyz").json()
