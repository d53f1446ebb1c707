"""Importing through each product's API; then, for Doubleread alone, a large import, its draws and its list pages."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from benchmarks.figures import Figures
from benchmarks.parts.decision import pair, turns
from benchmarks.products.base import Product
from benchmarks.products.coordinator import Coordinator
from benchmarks.products.doubleread import Doubleread
from benchmarks.products.label_studio import LabelStudio
from benchmarks.workload import Sizes, item_texts

PAGES = ["", "items/", "items/?after=900000", "items/?round=eval", "items/?state=conflict", "items/?seal=sealed"]
PAGES += [
    "items/?q=nowhere",
    "items/5/",
    "rounds/",
    "new-round/",
    "people/",
    "plan/",
    "identifiers/",
    "flags/",
    "audit/",
]


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


@contextmanager
def meanwhile(sample: Callable[[], float], pause: float) -> Iterator[list[float]]:
    samples, over = [sample()], threading.Event()

    def run() -> None:
        while not over.wait(pause):
            samples.append(sample())

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield samples
    finally:
        over.set()
        thread.join()


def megabytes(product: Product, kind: str = "rss") -> float:
    """Summed over the server's processes. A page that they share counts for each in `rss`, and is split in `pss`."""
    assert product.process
    total = 0
    for process in (product.process, *product.process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += getattr(process.memory_info() if kind == "rss" else process.memory_full_info(), kind)
    return total / 1e6


def measured(name: str, product: Product, action: Callable[[], object]) -> Figures:
    with meanwhile(lambda: megabytes(product), 0.1) as memory:
        taken = seconds(action)
    yield f"{name} (s)", taken
    yield f"{name}, memory before (MB)", memory[0]
    yield f"{name}, peak memory (MB)", max(memory)


def importing(adapter: type[Product], sizes: Sizes) -> Figures:
    if issubclass(adapter, LabelStudio):
        with adapter.fresh() as peer:
            peer.start()
            yield from measured("Import", peer, peer.prepare_import(item_texts(sizes.imported)))
    if not issubclass(adapter, Doubleread):
        return
    with adapter.fresh() as site:
        site.start()
        coordinator = Coordinator(site)
        yield from measured("Import", site, coordinator.prepare_import(item_texts(sizes.imported)))
        yield "Import: then a round of every item (s)", seconds(lambda: coordinator.open_round("all", "training"))
    with adapter.fresh() as site:
        site.start()
        coordinator = Coordinator(site)
        yield from measured("Large import", site, coordinator.prepare_import(item_texts(sizes.large)))
        yield "Large import: then the identifier check (s)", seconds(coordinator.wait_for_check)
        plan = {"size": 400, "stratify": "site"}
        yield "Large draw: 400, stratified (s)", seconds(lambda: coordinator.open_round("eval", "evaluation", **plan))
        yield "Large draw: all the rest (s)", seconds(lambda: coordinator.open_round("all", "training"))
        for page in PAGES:
            taken = statistics.median(seconds(lambda page=page: coordinator.page(page)) for _ in range(3))
            yield f"Large study: page /{page} (ms)", 1000 * taken
    with adapter.fresh() as site:  # apart, since a reader who never pauses would take one of the cores
        site.start()
        site.import_items(item_texts(sizes.items))
        upload, decisions = Coordinator(site).prepare_import(item_texts(3 * sizes.imported)), turns(site, pair(site))
        with meanwhile(lambda: next(decisions), 0.05) as waits:
            upload()
        yield "Decision during an import, median (ms)", statistics.median(waits)
        yield "Decision during an import, slowest (ms)", max(waits)
