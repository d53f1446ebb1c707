"""An agreement result as text for a terminal."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from heapq import nlargest
from itertools import combinations

from doubleread.stats import COEFFICIENTS, NUMBER_FIGURES, Agreement, Estimate, NumberAgreement, number_reading, reading
from doubleread.stats.design import Counts
from doubleread.stats.prose import significant

MAX_MATRIX_LABELS = 20
CONFLICTS_LISTED = 20
WIDTH = 100


def report(result: Agreement) -> str:
    result = result.copy()
    # A line break or an escape code in a label would garble the terminal.
    result["labels"] = [label if label.isprintable() else repr(label) for label in result["labels"]]
    matrix = _matrix if len(result["labels"]) <= MAX_MATRIX_LABELS else _largest_conflicts
    sections = [matrix(result), _labels(result)] if result["paired_items"] else []
    shown = {name: _estimate(result[key]) for key, name in COEFFICIENTS.items() if key in result}
    return _page(result, [*sections, _coefficients(shown)], reading(result))


def number_report(result: NumberAgreement) -> str:
    shown = {
        name: _estimate(result[key], significant if key == "mean_absolute_difference" else _decimals)
        for key, name in NUMBER_FIGURES.items()
    }
    return _page(result, [_coefficients(shown)], number_reading(result))


def _page(result: Counts, sections: list[list[str]], findings: list[str]) -> str:
    counts = [
        f"Reads: {result['reads']:,}",
        f"Readers: {result['readers']:,}",
        f"Items: {result['items']:,}",
        f"Items with two or more reads (n): {result['paired_items']:,}",
    ]
    if "groups" in result:
        counts.append(f"Groups: {result['groups']:,}")
    sections = [["   ".join(counts)], *sections, *(textwrap.wrap(finding, WIDTH) for finding in findings)]
    return "\n\n".join("\n".join(lines) for lines in sections)


def _matrix(result: Agreement) -> list[str]:
    rows = [[label, *map(_count, row)] for label, row in zip(result["labels"], result["matrix"], strict=True)]
    title = "Each read against the other reads of its item (a row sums to its label's paired reads)"
    return [title, *_align([["", *result["labels"]], *rows])]


def _largest_conflicts(result: Agreement) -> list[str]:
    labels, matrix = result["labels"], result["matrix"]
    cells = nlargest(CONFLICTS_LISTED, combinations(range(len(labels)), 2), key=lambda at: matrix[at[0]][at[1]])
    rows = [[f"{labels[a]} against {labels[b]}", _count(matrix[a][b])] for a, b in cells if matrix[a][b]]
    return [f"The largest disagreements among {len(labels):,} labels (--json has the whole matrix)", *_align(rows)]


def _labels(result: Agreement) -> list[str]:
    rows = [
        [label, f"{share:.1%}" if interval["value"] is None else _estimate(interval, "{:.1%}".format)]
        for label, share, interval in zip(
            result["labels"], result["prevalence"], result["prevalence_intervals"], strict=True
        )
    ]
    estimates = ["Agreement on label (95% interval)", *map(_estimate, result["label_agreement"])]
    lines = _align([["Label", "Prevalence"], *rows])
    return [f"{line}  {estimate}" for line, estimate in zip(lines, estimates, strict=True)]


def _coefficients(shown: Mapping[str, str]) -> list[str]:
    width = max(map(len, shown))
    return ["Coefficients (95% interval)", *(f"{name:{width}}  {text}" for name, text in shown.items())]


def _decimals(value: float) -> str:
    return f"{value:z.3f}"


def _estimate(estimate: Estimate, write: Callable[[float], str] = _decimals) -> str:
    if estimate["value"] is None:
        return f"undefined: {estimate['reason']}"
    return f"{write(estimate['value'])} ({write(estimate['low'])} to {write(estimate['high'])})"


def _count(cell: float) -> str:
    return f"{cell:,}" if isinstance(cell, int) else f"{cell:,.2f}"


def _align(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
