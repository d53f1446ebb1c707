"""Whether a decision slows with the study's size or a reader's lead. Doubleread alone."""

import time
from collections.abc import Iterator
from itertools import islice

from benchmarks.figures import Figures, spread
from benchmarks.parts.decision import WARM_UP, pair, turns
from benchmarks.products.doubleread import Doubleread
from benchmarks.workload import Sizes, item_texts


def interleaved(name: str, subject: Iterator[float], control: Iterator[float], decisions: int) -> Figures:
    """One decision on each server in turn, so that the machine's mood falls on both."""
    times = list(islice(zip(subject, control, strict=True), WARM_UP, WARM_UP + decisions))
    yield from spread(name, [ms for ms, _ in times])
    yield from spread(f"{name}'s control", [ms for _, ms in times])


def scale(adapter: type[Doubleread], sizes: Sizes) -> Figures:
    with adapter.fresh() as large, adapter.fresh() as control:
        large.start()
        large.write_study(item_texts(sizes.large))
        began = time.perf_counter()
        large.load_study()
        yield "Large study: load (s)", time.perf_counter() - began
        control.start()
        control.import_items(item_texts(sizes.items))
        readers, controls = pair(large), pair(control)
        yield from interleaved("Large study", turns(large, readers), turns(control, controls), sizes.decisions)

        began = time.perf_counter()
        large.read_ahead(readers[0], sizes.ahead)
        yield "Reader ahead: getting there (s)", time.perf_counter() - began
        # A reader who is ahead makes only first reads, which settle nothing. So the control reads alone too.
        yield from interleaved("Reader ahead", turns(large, readers[:1]), turns(control, controls[:1]), sizes.decisions)
