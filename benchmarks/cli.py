"""Measure Doubleread beside its peers, one after another on loopback, and print Markdown tables."""

import argparse
import json
import os
import signal
import sys
import time
from dataclasses import asdict
from pathlib import Path

from benchmarks import figures, targets
from benchmarks.parts import chromium
from benchmarks.parts.decision import WARM_UP, decision
from benchmarks.parts.hundreds import hundreds
from benchmarks.parts.importing import importing
from benchmarks.parts.load import load
from benchmarks.parts.paint import paint
from benchmarks.parts.pictures import pictures
from benchmarks.parts.results import exporting, many_reads
from benchmarks.parts.scale import scale
from benchmarks.parts.starting import starting
from benchmarks.parts.transfer import transfer
from benchmarks.products.bare import BarePage
from benchmarks.products.base import Product, Site
from benchmarks.products.doubleread import Doubleread
from benchmarks.products.label_studio import LabelStudio
from benchmarks.products.postgres import DoublereadOnPostgres
from benchmarks.products.potato import Potato
from benchmarks.workload import Sizes, item_texts

ADAPTERS: dict[str, type[Site]] = {
    "sqlite": Doubleread,
    "postgres": DoublereadOnPostgres,
    "bare": BarePage,
    "label_studio": LabelStudio,
    "potato": Potato,
}
TITLES = {name: adapter.title for name, adapter in ADAPTERS.items()}
PARTS = ["decision", "bytes", "paint", "load", "scale", "import", "export", "reads", "start", "hundreds", "pictures"]
SIZE_HELP = {
    "items": "items in the study",
    "imported": "import: items in the file",
    "large": "scale, import and hundreds: items in the large study; reads: its reads",
    "ahead": "scale: the leading reader's lead, in reads",
    "decisions": "decision and scale: timed decisions",
    "seconds": "load: its duration",
    "readers": "hundreds: how many",
    "paced": "hundreds: its duration, in seconds",
    "paints": "paint: samples for Doubleread and the bare page",
    "peer_paints": "paint: samples for a peer",
}


def measure(adapter: type[Site], parts: set[str], sizes: Sizes) -> figures.Figures:
    if not issubclass(adapter, Product):
        if "paint" in parts:
            with adapter.fresh() as site:
                site.start()
                yield from paint(site, sizes)
        return
    if parts & {"decision", "bytes", "paint", "load"}:
        with adapter.fresh() as product:
            product.start()
            product.import_items(item_texts(sizes.items))
            if "decision" in parts:
                yield from decision(product, sizes)
            if "bytes" in parts:
                yield from transfer(product)
            if "paint" in parts:
                yield from paint(product, sizes)
            if "load" in parts:  # last, because it may use up the work
                yield from load(product, sizes)
    if "scale" in parts and issubclass(adapter, Doubleread):
        yield from scale(adapter, sizes)
    if "import" in parts:
        yield from importing(adapter, sizes)
    if "export" in parts:
        yield from exporting(adapter, sizes)
    if "reads" in parts and issubclass(adapter, Doubleread):
        yield from many_reads(adapter, sizes)
    if "pictures" in parts and issubclass(adapter, Doubleread):
        yield from pictures(adapter, sizes)
    if "start" in parts and adapter in (Doubleread, LabelStudio):
        yield from starting(adapter)
    if "hundreds" in parts and adapter is DoublereadOnPostgres:
        yield from hundreds(adapter, sizes)


def options() -> tuple[list[str], set[str], Sizes, Path | None]:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("products", nargs="*", help=f"default: {' '.join(ADAPTERS)}")
    parser.add_argument("--parts", default=",".join(PARTS), help="default: %(default)s")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    for name, default in asdict(Sizes()).items():
        text = f"{SIZE_HELP[name]} (default: {default})"
        parser.add_argument(f"--{name.replace('_', '-')}", type=int, default=default, metavar="N", help=text)
    args = parser.parse_args()
    products, parts = args.products or list(ADAPTERS), set(args.parts.split(","))
    sizes = Sizes(**{name: getattr(args, name) for name in SIZE_HELP})
    if unknown := (set(products) - set(ADAPTERS)) | (parts - set(PARTS)):
        parser.error(f"unknown product or part: {', '.join(sorted(unknown))}")
    if min(asdict(sizes).values()) < 2:
        parser.error("every size must be at least 2")
    needed = 2 * (WARM_UP + sizes.decisions) + 2 * max(sizes.paints, sizes.peer_paints) + 200  # and some held in hand
    if sizes.items < needed:
        parser.error(f"--items must be at least {needed}, or the readers run out of work")
    if "scale" in parts and sizes.large < sizes.ahead + needed:
        parser.error(f"--large must be at least {sizes.ahead + needed}, or the leading reader runs out of work")
    if parts & {"bytes", "paint", "pictures"} and not chromium.EXECUTABLE:
        parser.error("the bytes, paint and pictures parts need chromium on PATH")
    return products, parts, sizes, args.json


def main() -> None:
    products, parts, sizes, json_file = options()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))  # unwind, so that servers stop
    results: figures.Results = {}
    began = time.monotonic()
    for name in products:
        if reason := ADAPTERS[name].unavailable():
            print(f"Skipping {TITLES[name]}: {reason}.", file=sys.stderr)
            continue
        taken, busiest = {}, 0.0
        for figure, value in measure(ADAPTERS[name], parts, sizes):
            print(
                f"{time.monotonic() - began:4.0f} s  {TITLES[name]}: {figure}: {figures.shown(value)}", file=sys.stderr
            )
            taken[figure], busiest = value, max(busiest, os.getloadavg()[0])
            results[name] = {"Peak load average": busiest, **taken}
            if json_file:  # each time, so that a later failure loses nothing
                json_file.write_text(json.dumps({"sizes": asdict(sizes), "results": results}, indent=2) + "\n")
    if results:
        print(figures.table(results, TITLES))
    if results.keys() & targets.DATABASES:
        print(f"\n{targets.table(results, TITLES, sizes)}")


if __name__ == "__main__":
    main()
