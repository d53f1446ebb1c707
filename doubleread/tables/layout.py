"""Finding a CSV file's separator and header from its first lines.

`csv.Sniffer` counts characters, so prose full of commas misleads it, and it knows nothing of titles.
Here every separator is tried with every plausible header, and the reading that best explains the rows wins.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from doubleread.tables.columns import loose
from doubleread.tables.limits import MAX_COLUMNS

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=(?P<separator>[^"\n])"?[,;\t| ]*$', re.IGNORECASE)
_SAMPLE_LINES = 500
_SAMPLE_CHARACTERS = 4_000_000
_TITLE_ROWS = 10


@dataclass(frozen=True)
class Layout:
    separator: str
    header_line: int
    # Whether rows habitually end in a separator. In a lone row, an extra one may have split a cell instead.
    padded: bool


class _Row(NamedTuple):
    line: int
    cells: list[str]
    filled: list[str]
    width: int  # Up to the last filled cell.
    after_gap: bool


class _Merit(NamedTuple):
    """Compared in this order."""

    required_found: int
    several_columns: bool
    most_rows_fit: bool
    earliness: int
    share_fitting: float
    cells: int


def find_layout(lines: Iterable[str], required: Sequence[str]) -> Layout:
    sample = _first_lines(lines)
    separators = _SEPARATORS
    if sample and (declared := _SEPARATOR_LINE.match(sample[0])):
        separators, sample[0] = declared["separator"], "\n"
    wanted = {loose(name) for name in required}
    readings = [reading for separator in separators for reading in _readings(sample, separator, wanted)]
    if not readings:
        return Layout(separators[0], header_line=len(sample) + 1, padded=False)
    return max(readings, key=lambda reading: reading[0])[1]


def _first_lines(lines: Iterable[str]) -> list[str]:
    sample: list[str] = []
    size = filled = 0
    for line in lines:
        # A row of bare separators is empty, whichever separator is being tried.
        empty = not line.strip(_SEPARATORS + " \n")
        sample.append("\n" if empty else line)
        size += len(sample[-1])
        filled += not empty
        if filled >= _SAMPLE_LINES or size >= _SAMPLE_CHARACTERS:
            break
    return sample


def _readings(sample: list[str], separator: str, wanted: set[str]) -> Iterator[tuple[_Merit, Layout]]:
    rows = _parse(sample, separator)
    for index, header in enumerate(rows[: _TITLE_ROWS + 1]):
        above, below = rows[:index], rows[index + 1 :]
        found = len(wanted & {loose(cell) for cell in header.filled}) if wanted else 0
        fitting = _share([row.width <= header.width <= len(row.cells) for row in below])
        if above and not (_may_be_titles(above, header) if found else fitting > 0.5 and _are_titles(above, header)):
            continue
        merit = _Merit(found, len(header.cells) > 1, fitting > 0.5, -index, fitting, len(header.cells))
        padded = _share([len(row.cells) > len(header.cells) for row in below]) >= 0.5
        yield merit, Layout(separator, header.line, padded)


def _may_be_titles(above: list[_Row], header: _Row) -> bool:
    """Enough when the header holds a required name."""
    return header.after_gap or all(row.width < max(header.width, 2) for row in above)


def _are_titles(above: list[_Row], header: _Row) -> bool:
    """With only shapes to go by, be strict: taking the header for a title would lose a row in silence."""
    narrow = all(row.width < (header.width if header.after_gap else 2) for row in above)
    named = any(character.isalpha() for character in header.filled[0])
    # One column of sentences also splits at its commas, but leaves a space after each.
    prose = not header.after_gap and all(cell.startswith(" ") for cell in header.filled[1:])
    return narrow and named and not prose


def _parse(sample: list[str], separator: str) -> list[_Row]:
    rows: list[_Row] = []
    reader = csv.reader(sample, delimiter=separator)
    line, after_gap = 1, False
    with suppress(csv.Error):  # The real reading reports it, if this separator wins.
        for cells in reader:
            del cells[MAX_COLUMNS + 1 :]
            filled = [cell for cell in cells if cell.strip()]
            if filled:
                width = next(end for end in range(len(cells), 0, -1) if cells[end - 1].strip())
                rows.append(_Row(line, cells, filled, width, after_gap))
            line, after_gap = reader.line_num + 1, not filled
    return rows


def _share(flags: list[bool]) -> float:
    return sum(flags) / len(flags) if flags else 0.0
