"""The time to save one decision and have the next item, one request at a time."""

import time
from collections.abc import Iterator
from itertools import count, islice

from benchmarks.figures import Figures, spread
from benchmarks.products.base import Client, Product
from benchmarks.workload import LABELS, Sizes

WARM_UP = 10


def turns(product: Product, readers: list[Client]) -> Iterator[float]:
    """The milliseconds of each decision, for as long as asked, as the readers take turns."""
    items = {reader: product.next_item(reader) for reader in readers}
    for n in count():
        reader = readers[n % len(readers)]
        if not (item := items[reader]):
            raise RuntimeError(f"{product.title} offered no work.")
        began = time.perf_counter()
        product.decide(reader, item, LABELS[n % len(LABELS)])
        items[reader] = product.next_item(reader, item)
        yield (time.perf_counter() - began) * 1000


def pair(product: Product) -> list[Client]:
    return [product.sign_in(f"pair{n}") for n in range(2)]


def decision(product: Product, sizes: Sizes) -> Figures:
    yield from spread("Decision", list(islice(turns(product, pair(product)), WARM_UP, WARM_UP + sizes.decisions)))
