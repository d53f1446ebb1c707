"""Figures are named numbers. They are rounded only when shown."""

import statistics
from collections.abc import Iterable, Iterator

Figures = Iterator[tuple[str, float]]
Results = dict[str, dict[str, float]]  # by product, then by figure


def spread(name: str, milliseconds: list[float]) -> Figures:
    yield f"{name}, median (ms)", statistics.median(milliseconds)
    yield f"{name}, mean (ms)", statistics.fmean(milliseconds)
    yield f"{name}, p95 (ms)", statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]


def shown(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"


def markdown(head: list[str], rows: Iterable[list[str]]) -> str:
    rule = ["---", *["---:"] * (len(head) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *rows))


def table(results: Results, titles: dict[str, str]) -> str:
    names = dict.fromkeys(name for column in results.values() for name in column)
    rows = ([name, *(shown(column.get(name)) for column in results.values())] for name in names)
    return markdown(["figure", *(titles[product] for product in results)], rows)
