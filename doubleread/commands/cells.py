"""A table by columns. Each distinct text is kept once, so that checks cost little however many rows there are."""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np

from doubleread.stats.arrays import Flags, Ints
from doubleread.stats.columns import first_rows, number, varied
from doubleread.tables import Table
from doubleread.tables.layout import Layout, find_layout
from doubleread.tables.source import Source
from doubleread.tables.text import TextFile

NESTED = "\0"  # stands for a JSON list or object; no file can hold this character
_BATCH_ROWS = 2000

# Some rows' line numbers, and their cells in each column asked for.
Batch = tuple[Sequence[int], list[Sequence[str]]]


@dataclass(frozen=True)
class Cells:
    """A column: `codes` index `texts`, which are in the order of their first rows."""

    codes: Ints
    texts: list[str]

    def __getitem__(self, row: int) -> str:
        return self.texts[int(self.codes[row])]

    def tolist(self) -> list[str]:
        texts: list[str] = np.array(self.texts, object)[self.codes].tolist()
        return texts

    def mapped(self, change: Callable[[str], str]) -> "Cells":
        changed = list(map(change, self.texts))
        if changed == self.texts:
            return self
        return Cells(number(changed)[0][self.codes], list(dict.fromkeys(changed)))

    def where(self, test: Callable[[str], object]) -> Flags:
        return np.fromiter(map(test, self.texts), bool, len(self.texts))[self.codes]

    def first_rows(self) -> Ints:
        first = np.full(len(self.texts), len(self.codes))
        np.minimum.at(first, self.codes, np.arange(len(self.codes)))
        return first

    def take(self, rows: Flags | Ints) -> "Cells":
        codes = self.codes[rows]
        first = Cells(codes, self.texts).first_rows()
        order = np.argsort(first)
        used = order[: np.count_nonzero(first < len(codes))]
        return Cells(np.argsort(order)[codes], [self.texts[code] for code in used.tolist()])


@dataclass(frozen=True)
class Rows:
    lines: Ints
    columns: dict[str, Cells]

    def __getitem__(self, name: str) -> Cells:
        return self.columns[name]

    def line(self, row: int | np.integer[Any]) -> int:
        return int(self.lines[row])

    def take(self, kept: Flags) -> "Rows":
        if kept.all():
            return self
        return Rows(self.lines[kept], {name: cells.take(kept) for name, cells in self.columns.items()})


def read_columns(table: Table, names: list[str], path: Path, encoding: str | None, required: Sequence[str]) -> Rows:
    """The named columns, trimmed. The last three arguments are those with which the table was opened."""
    if table.place(1).startswith("line") and path.suffix.lower() not in (".json", ".jsonl", ".ndjson"):
        try:
            return _gather(names, _plain_batches(TextFile(Source(path, table.name), encoding), table, names, required))
        except csv.Error:
            pass  # The general reader copes with the file, or names the line.
    return _gather(names, _batches(table, names))


class _Gatherer:
    """Numbers a column of few texts as it is read, which saves memory, and one of many at the end, which is quicker."""

    def __init__(self) -> None:
        self._rows = 0
        self._seen: dict[str, int] = {}
        self._first_rows: list[Ints] = []
        self._held: list[str] = []

    def add(self, texts: Sequence[str]) -> None:
        if self._held or (not self._rows and varied(texts)):
            self._held += texts
        else:
            found = map(self._seen.setdefault, texts, count(self._rows))
            self._first_rows.append(np.fromiter(found, np.int64, len(texts)))
        self._rows += len(texts)

    def cells(self) -> Cells:
        first = first_rows(self._held) if self._held else np.concatenate(self._first_rows)
        texts = list(compress(self._held, (first == np.arange(self._rows)).tolist()) if self._held else self._seen)
        return Cells(number(first)[0], texts).mapped(str.strip)


def _gather(names: list[str], batches: Iterator[Batch]) -> Rows:
    gatherers = {name: _Gatherer() for name in names}
    lines = []
    for numbers, columns in batches:
        lines.append(np.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else np.array(numbers))
        for gatherer, column in zip(gatherers.values(), columns, strict=True):
            gatherer.add(column)
    rows = Rows(np.concatenate(lines), {name: gatherer.cells() for name, gatherer in gatherers.items()})
    if not all("" in cells.texts for cells in rows.columns.values()):
        return rows
    return rows.take(np.any([cells.where(bool) for cells in rows.columns.values()], axis=0))


def _batches(table: Table, names: list[str]) -> Iterator[Batch]:
    rows = iter(table)
    while batch := list(islice(rows, _BATCH_ROWS)):
        yield [line for line, _ in batch], [[_nested_or_text(row.get(name)) for _, row in batch] for name in names]


def _nested_or_text(value: object) -> str:
    return NESTED if isinstance(value, list | dict) else as_text(value)


def as_text(value: object) -> str:
    """JSON can also hold null and booleans, or leave a key out."""
    return "" if value is None else str(value).strip()


def _plain_batches(file: TextFile, table: Table, names: list[str], required: Sequence[str]) -> Iterator[Batch]:
    """Several times quicker than a dict per row. Raises csv.Error unless every line is one whole row."""
    layout, width = find_layout(file.lines(), required), len(table.columns)
    places = [table.columns.index(name) for name in names]
    line = 1
    for lines in _whole_lines(file):
        # The header is split like a row, because its width shows that no unnamed column shifts the others.
        start, line = max(line, layout.header_line), line + len(lines)
        if start < line:
            cells = _split(lines[start - line :], layout, width)
            skip = int(start == layout.header_line)
            yield range(start + skip, line), [cells[skip * width + place :: width] for place in places]


def _whole_lines(file: TextFile) -> Iterator[list[str]]:
    rest = ""
    for block in file.blocks():
        if "\n" not in block and len(rest) > len(block):  # The general reader limits the length of a line.
            raise csv.Error
        *lines, rest = (rest + block).split("\n")
        yield lines
    yield [rest] if rest else []


def _split(lines: list[str], layout: Layout, width: int) -> list[str]:
    """All the lines' cells, one after another."""
    separator = layout.separator
    text = separator.join(lines)
    if '"' not in text and set(map(str.count, lines, repeat(separator))) == {width - 1}:
        return text.split(separator)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=layout.spaced, strict=True)
    rows = [row or [""] * width for row in reader]
    if len(rows) < len(lines) or set(map(len, rows)) != {width}:
        raise csv.Error
    return [cell for row in rows for cell in row]
