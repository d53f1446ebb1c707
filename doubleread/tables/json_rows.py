"""Rows of a JSON or JSON Lines file."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from doubleread.tables.columns import matches, missing_columns, name_columns
from doubleread.tables.json_records import find_form, on_lines
from doubleread.tables.json_values import cell
from doubleread.tables.limits import MAX_COLUMNS, TOO_MANY_COLUMNS
from doubleread.tables.spellings import Spellings
from doubleread.tables.text import TextFile, storable

_SAMPLE_RECORDS = 1_000


class JsonRows:
    def __init__(self, file: TextFile, required: Sequence[str], *, named_lines: bool) -> None:
        self._file, self._required = file, required
        self._records = find_form(file, required, named_lines)
        file.source.unit = "line" if self._records is on_lines else "record"
        self._spellings = Spellings()
        # Rows mostly repeat a few sets of keys.
        self._names = lru_cache(maxsize=256)(self._add_columns)
        self.columns: list[str] = []
        if not sum(1 for _ in islice(self, _SAMPLE_RECORDS)):
            raise file.source.error(None, "the file is empty")
        if missing := [name for name in required if name not in self.columns]:
            raise file.source.error(None, missing_columns(missing, self.columns))

    def __iter__(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, record in self._records(self._file):
            try:
                names, absent = self._names(tuple(record))
                row = dict(zip(names, map(cell, record.values()), strict=True))
            except ValueError as error:
                raise self._file.source.error(number, str(error)) from None
            yield number, row | absent if absent else row

    def _add_columns(self, keys: tuple[str, ...]) -> tuple[list[str], dict[str, None]]:
        """The column of each key, and None for each required column that they lack."""
        if not all(storable(key).strip() for key in keys):
            raise ValueError("a value has no name: its key is empty")
        present = [name for name in self._required if matches(name, keys)]
        names = [name if name in present else self._spellings.of(name) for name in name_columns(keys, present)]
        known = set(self.columns)
        self.columns.extend(name for name in names if name not in known)
        if len(self.columns) > MAX_COLUMNS:
            raise ValueError(TOO_MANY_COLUMNS)
        return names, {name: None for name in self._required if name not in present}
