"""Doubleread's speed targets, judged from the figures of one run."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from benchmarks.figures import Results, markdown
from benchmarks.workload import CROWD, Sizes

DATABASES = ("sqlite", "postgres")


@dataclass(frozen=True)
class Target:
    measure: str
    bound: Literal["at most", "at least"]
    limit: float
    unit: Literal["x", " ms", ""]
    value: Callable[[dict[str, float]], float]  # from one database's figures; KeyError if any is missing

    def verdict(self, ours: dict[str, float]) -> str:
        try:
            value = self.value(ours)
        except KeyError:
            return "-"
        met = (operator.le if self.bound == "at most" else operator.ge)(value, self.limit)
        number = format(value, {"x": ".2f", " ms": "+.1f", "": ",.0f"}[self.unit])
        return f"{number}{self.unit}, {'met' if met else 'missed'}"


def targets(results: Results, sizes: Sizes) -> Iterator[Target]:
    def above_bare(figure: str) -> Callable[[dict[str, float]], float]:
        return lambda ours: ours[figure] - results["bare"][figure]

    def times_less(figure: str, *peers: str) -> Callable[[dict[str, float]], float]:
        return lambda ours: min(results[peer][figure] for peer in peers) / ours[figure]

    def times_more(figure: str, *peers: str) -> Callable[[dict[str, float]], float]:
        return lambda ours: ours[figure] / max(results[peer][figure] for peer in peers)

    def over_control(case: str, statistic: str) -> Callable[[dict[str, float]], float]:
        return lambda ours: ours[f"{case}, {statistic} (ms)"] / ours[f"{case}'s control, {statistic} (ms)"]

    both = ("label_studio", "potato")
    for delay, factor in ((0, 6), (80, 12)):
        name = f"Key to paint +{delay} ms"
        median, p95 = f"{name}, median (ms)", f"{name}, p95 (ms)"
        yield Target(f"{name}, median: ours - bare page", "at most", 4, " ms", above_bare(median))
        yield Target(f"{name}, p95: ours - bare page", "at most", 8, " ms", above_bare(p95))
        yield Target(f"{name}, median: faster peer / ours", "at least", factor, "x", times_less(median, *both))

    name, median = f"Decision at {sizes.items:,} items, median", "Decision, median (ms)"
    yield Target(f"{name}: Label Studio / ours", "at least", 8, "x", times_less(median, "label_studio"))
    yield Target(f"{name}: Potato / ours", "at least", 3, "x", times_less(median, "potato"))

    cases = {"Large study": f"at {sizes.large:,} items", "Reader ahead": f"{sizes.ahead:,} reads ahead"}
    for case, where in cases.items():
        for statistic in ("median", "mean"):
            name = f"Decision {where} / at {sizes.items:,} items, {statistic}"
            yield Target(name, "at most", 1.5, "x", over_control(case, statistic))

    name = f"{CROWD} simulated readers"
    rate = times_more("Load: decisions/s", *both)
    yield Target(f"{name}, decisions/s: ours / faster peer", "at least", 6, "x", rate)
    for fault in ("errors", "lost reads", "over-read items"):
        yield Target(f"{name}, {fault}", "at most", 0, "", operator.itemgetter(f"Load: {fault}"))

    yield Target("First item, bytes: Potato / ours", "at least", 10, "x", times_less("First item (bytes)", "potato"))

    name = f"Import of {sizes.imported:,} items"
    yield Target(f"{name}: Label Studio / ours", "at least", 3, "x", times_less("Import (s)", "label_studio"))
    yield Target(f"{name}, MB", "at most", 250, "", operator.itemgetter("Import, peak memory (MB)"))
    name = f"Import of {sizes.large:,} items"
    yield Target(
        f"{name} / of {sizes.imported:,}",
        "at most",
        12,
        "x",
        lambda ours: ours["Large import (s)"] / ours["Import (s)"],
    )
    yield Target(f"{name}, MB", "at most", 250, "", operator.itemgetter("Large import, peak memory (MB)"))

    name = f"Export of {sizes.items:,} items' reads"
    yield Target(f"{name}: Label Studio / ours", "at least", 20, "x", times_less("Export (s)", "label_studio"))
    yield Target(f"{name}: Potato / ours", "at least", 1, "x", times_less("Export (s)", "potato"))

    yield Target("First start: Label Studio / ours", "at least", 4, "x", times_less("First start (s)", "label_studio"))
    for name in ("Idle memory, proportional (MB)", "Idle memory, resident (MB)"):
        yield Target(name, "at most", 200, "", operator.itemgetter(name))
    for name in ("Key to picture +80 ms, median (ms)", "Key to picture +80 ms, p95 (ms)"):
        yield Target(name, "at most", 50, "", operator.itemgetter(name))
    name = f"{sizes.readers} simulated readers"
    yield Target(f"{name}, p95 (ms)", "at most", 100, "", operator.itemgetter("Hundreds: decision, p95 (ms)"))
    for fault in ("errors", "lost reads", "over-read items"):
        yield Target(f"{name}, {fault}", "at most", 0, "", operator.itemgetter(f"Hundreds: {fault}"))


def table(results: Results, titles: dict[str, str], sizes: Sizes) -> str:
    """A dash stands for a target whose figures were not all taken."""
    databases = [name for name in DATABASES if name in results]
    rows = (
        [
            target.measure,
            f"{target.bound} {target.limit}{target.unit}",
            *(target.verdict(results[db]) for db in databases),
        ]
        for target in targets(results, sizes)
    )
    text = markdown(["measure", "target", *(titles[name] for name in databases)], rows)
    return (
        text if sizes == Sizes() else f"{text}\n\nThe targets are set for the default sizes, and this run used others."
    )
