"""Hundreds of simulated readers at a steady pace, in the large study."""

import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import requests

from benchmarks.figures import Figures, spread
from benchmarks.products.base import Client
from benchmarks.products.doubleread import SLUG, Doubleread
from benchmarks.workload import LABELS, OVERLAP, Sizes, item_texts

PACE, BLOCK = 5, 20


def hundreds(adapter: type[Doubleread], sizes: Sizes) -> Figures:
    with adapter.fresh() as site:
        site.import_items(item_texts(sizes.large))
        site.start("--processes", "2")
        readers, chance = site.sign_in_many(sizes.readers), random.Random(0)
        for reader in readers:  # or they would all need their next block in the same five seconds
            site.next_item(reader)
            site.read_ahead(reader, chance.randrange(BLOCK))
        while not site.api().call("GET", f"/api/v1/projects/{SLUG}/identifiers/").json()["finished"]:
            time.sleep(5)  # a round is not opened before this check has finished
        began, errors, waits, saved = time.monotonic() + 3, Counter[str](), list[float](), list[tuple[str, str]]()

        def work(reader: Client, offset: float) -> None:
            for turn in range(sizes.paced // PACE):
                due = began + offset + turn * PACE
                time.sleep(max(0, due - time.monotonic()))
                try:
                    item = next(iter(site.desks[reader].hand))
                    site.decide(reader, item, random.choices(LABELS, [8, 1, 1, 0])[0])
                    saved.append((item, reader.name))
                except (requests.RequestException, StopIteration) as error:
                    errors[repr(error)] += 1
                waits.append(1000 * (time.monotonic() - due))  # from when it was due, so that falling behind counts

        with ThreadPoolExecutor(len(readers)) as pool:
            list(pool.map(work, readers, [chance.uniform(0, PACE) for _ in readers]))
        for error, times in errors.most_common(3):
            print(f"{times} x {error}", file=sys.stderr)
        stored = site.stored_reads({item for item, _ in saved})
        yield from spread("Hundreds: decision", waits)
        yield "Hundreds: slowest decision (ms)", max(waits)
        yield "Hundreds: decisions", len(saved)
        yield "Hundreds: errors", errors.total()
        yield "Hundreds: lost reads", len(set(saved) - set(stored))
        yield (
            "Hundreds: over-read items",
            sum(reads > OVERLAP for reads in Counter(item for item, _ in stored).values()),
        )
