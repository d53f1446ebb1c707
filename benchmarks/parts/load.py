"""Simulated readers decide without pause; what was acknowledged is then checked against the store."""

import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import requests

from benchmarks.figures import Figures
from benchmarks.products.base import Client, Product
from benchmarks.workload import CROWD, LABELS, OVERLAP, Sizes


def load(product: Product, sizes: Sizes) -> Figures:
    readers = [product.sign_in(f"crowd{n}") for n in range(CROWD)]
    began, errors = time.monotonic(), list[str]()

    def work(reader: Client) -> set[tuple[str, str]]:
        saved, item = set[tuple[str, str]](), None
        while time.monotonic() < began + sizes.seconds:
            try:
                if not (item := product.next_item(reader, item)):
                    break
                product.decide(reader, item, LABELS[len(saved) % len(LABELS)])
                saved.add((item, reader.name))
            except requests.RequestException as error:
                errors.append(str(error))
                item = None
        return saved

    with ThreadPoolExecutor(CROWD) as pool:
        saved = {read for reads in pool.map(work, readers) for read in reads}
    seconds = time.monotonic() - began  # less than was asked for if the work ran out
    for error, times in Counter(errors).most_common(3):
        print(f"{product.title}: {times} x {error}", file=sys.stderr)
    stored = product.stored_reads({item for item, _ in saved})
    yield "Load: decisions/s", len(saved) / seconds
    yield "Load: duration (s)", seconds
    yield "Load: errors", len(errors)
    yield "Load: lost reads", len(saved - set(stored))
    yield "Load: over-read items", sum(reads > OVERLAP for reads in Counter(item for item, _ in stored).values())
