"""Exports, through each product's API; then, for Doubleread alone, what a million stored reads cost."""

import statistics
import time
from collections.abc import Callable

from benchmarks.figures import Figures, spread
from benchmarks.parts.decision import pair, turns
from benchmarks.parts.importing import meanwhile, measured, seconds
from benchmarks.products.base import Client, Product
from benchmarks.products.doubleread import COORDINATOR, SLUG, Doubleread
from benchmarks.workload import OVERLAP, Sizes, item_texts

PAGES = ["", "agreement/", "agreement/slices/", "agreement/readers/", "agreement/cases/?label=0&other=1"]
PAGES += ["agreement/cases/", "agreement/headroom/", "pace/", "sessions/", "hours/", "releases/", "audit/?all=true"]
PAUSE = 0.1  # between the decisions of the reader who goes on meanwhile


def exporting(adapter: type[Product], sizes: Sizes) -> Figures:
    with adapter.fresh() as product:
        product.start()
        export = product.prepare_export(list(item_texts(sizes.items)))
        if export().count("\n") < sizes.items:
            raise RuntimeError(f"{product.title} exported too few rows.")
        yield "Export (s)", statistics.median(seconds(export) for _ in range(3))


def _until(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(1)


def many_reads(adapter: type[Doubleread], sizes: Sizes) -> Figures:
    with adapter.fresh() as site:
        api = site.store_reads(item_texts(sizes.large // OVERLAP + sizes.items), sizes.large // OVERLAP, rest=True)
        site.start()  # only now, or its jobs would run on a part of the reads
        pages, base = site.signed_in(COORDINATOR), f"/api/v1/projects/{SLUG}/"
        decisions = turns(site, pair(site))

        def get(path: str) -> dict:
            return api.call("GET", base + path).json()

        def beside_a_reader(name: str, action: Callable[[], object]) -> Figures:
            with meanwhile(lambda: next(decisions), PAUSE) as waits:
                yield from measured(name, site, action)
            yield from spread(f"{name}: a decision meanwhile", waits)

        yield from beside_a_reader(
            "Many reads: all the jobs", lambda: _until(lambda: get("analysis/")["scopes"] and get("pace/")["readers"])
        )
        yield from beside_a_reader("Many reads: export", lambda: _stream(api, f"{base}export/reads.csv"))
        for page in PAGES:
            taken = (seconds(lambda page=page: pages.call("GET", f"/projects/{SLUG}/{page}")) for _ in range(3))
            yield f"Many reads: page /{page} (ms)", 1000 * statistics.median(taken)
    with adapter.fresh() as control:
        control.start()
        control.import_items(item_texts(sizes.items))
        decisions = turns(control, pair(control))
        with meanwhile(lambda: next(decisions), PAUSE) as waits:
            time.sleep(20)
        yield from spread("No reads stored: a decision at that pace", waits)


def _stream(api: Client, path: str) -> None:
    for _ in api.get(api.url + path, stream=True, timeout=200).iter_content(1 << 20):
        pass
