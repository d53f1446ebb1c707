"""From the command, with no data yet, to the first page; then what the idle server holds."""

import time

from benchmarks.figures import Figures
from benchmarks.parts.importing import megabytes, seconds
from benchmarks.products.base import Product

SETTLE_SECONDS = 70  # past Doubleread's first round of upkeep jobs


def starting(adapter: type[Product]) -> Figures:
    with adapter.fresh() as product:
        yield "First start (s)", seconds(product.start)
        time.sleep(SETTLE_SECONDS)
        yield "Idle memory, proportional (MB)", megabytes(product, "pss")
        yield "Idle memory, resident (MB)", megabytes(product)
