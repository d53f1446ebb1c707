"""Opening a table, whatever its format."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from doubleread.errors import InputError
from doubleread.tables.columns import matches
from doubleread.tables.delimited import DelimitedRows
from doubleread.tables.json_lines import JsonRows
from doubleread.tables.text import TextFile

# A `.json` file is often JSON Lines; when it is not, that reader has the more useful message.
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


class Table:
    """Yields `(line, row)`, where `line` is the line on which the row starts. Each pass reads the file anew.

    For JSON Lines, `columns` starts with the first row's keys and grows as rows are read.
    """

    def __init__(self, name: str, rows: DelimitedRows | JsonRows) -> None:
        self.name = name
        self.columns: list[str] = rows.columns
        self._rows = rows

    def __iter__(self) -> Iterator[tuple[int, dict[str, Any]]]:
        return iter(self._rows)

    @property
    def progress(self) -> float:
        return 0.0

    def place(self, number: int) -> str:
        return f"line {number}"

    def error(self, number: int, cause: str) -> InputError:
        return InputError(self.name, self.place(number), cause)

    def column(self, name: str) -> str | None:
        """The row key of an optional column, matched like a required one; None if absent or ambiguous."""
        found = matches(name, self.columns)
        return found[0] if len(found) == 1 else None


def sheet_names(path: Path, name: str | None = None) -> list[str]:
    return []


def read_table(
    path: Path,
    *,
    required: Sequence[str] = (),
    encoding: str | None = None,
    name: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Open a CSV, TSV or JSON Lines file. Messages call it `name`.

    `required` columns match ignoring case, spaces, hyphens and underscores, and come back in the caller's spelling.
    Raises InputError: here for the file, its header and first row, and during iteration for a later row.
    """
    file = TextFile(path, name or str(path), encoding)
    # An upload's temporary path may have lost the suffix that its name still has.
    is_json = any(text.lower().endswith(_JSON_SUFFIXES) for text in (path.name, file.name))
    return Table(file.name, JsonRows(file, required) if is_json else DelimitedRows(file, required))
