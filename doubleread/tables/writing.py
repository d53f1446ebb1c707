"""Streaming rows out as CSV or JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import islice
from typing import Any, Literal
from uuid import UUID

_CHUNK_CHARACTERS = 1 << 18
_BATCH_ROWS = 200
_NEEDS_CARE = re.compile(r'[,"\n\r;\t|]|\0\s*[=+\-@]')
_FORMULA = re.compile(r"\s*[=+\-@\t\r]")
_NUMBER_OR_GRADE = re.compile(r" *(?:[+-](?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|[+-]+) *")


def write_table(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], format: Literal["csv", "jsonl"]
) -> Iterator[str]:
    """Yield the file's text in chunks of whole rows. Write them as UTF-8, with `newline=""`.

    JSON Lines is exact. CSV is for spreadsheets: text that they would run as a formula gets a leading apostrophe.
    """
    lines = {"csv": _csv_lines, "jsonl": _json_lines}[format](columns, rows)
    chunk: list[str] = []
    size = 0
    for line in lines:
        chunk.append(line)
        size += len(line)
        if size >= _CHUNK_CHARACTERS:
            yield "".join(chunk)
            chunk, size = [], 0
    if chunk:
        yield "".join(chunk)


def _as_text(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, UUID | Decimal):
        return str(value)
    raise TypeError(f"A table cannot hold a {type(value).__name__}.")


_to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_as_text).encode


def _json_lines(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    for row in rows:
        line = _to_json(dict(zip(columns, row, strict=True)))
        # JSON allows these three unescaped, but `str.splitlines` and its like break lines at them.
        yield line.replace("\u2028", r"\u2028").replace("\u2029", r"\u2029").replace("\x85", r"\u0085") + "\n"


def _csv_lines(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    yield (",".join(map(_csv_cell, columns)) or '""') + "\r\n"
    remaining = iter(rows)
    while batch := list(islice(remaining, _BATCH_ROWS)):
        if wrong := set(map(len, batch)) - {len(columns)}:
            raise ValueError(f"A row has {min(wrong)} cells for {len(columns)} columns.")
        lines = map(",".join, zip(*map(_csv_column, zip(*batch, strict=True)), strict=True))
        yield "".join([(line or '""') + "\r\n" for line in lines])


def _csv_column(values: tuple[Any, ...]) -> Iterable[str]:
    """A column at a time, since most need no quoting at all or repeat a few values."""
    types = set(map(type, values))
    if types == {str} and not _NEEDS_CARE.search("\0" + "\0".join(values)):
        return values
    if types <= {int, float}:
        return map(repr, values)
    keys = values if types <= {str, type(None)} else tuple(map(id, values))
    cells = {key: _csv_cell(value) for key, value in dict(zip(keys, values, strict=True)).items()}
    return map(cells.__getitem__, keys)


def _csv_cell(value: Any) -> str:
    text = value if isinstance(value, str) else _csv_text(value)
    if _FORMULA.match(text) and not _NUMBER_OR_GRADE.fullmatch(text):
        text = "'" + text
    # `csv.writer` would leave `a;=1` bare, and a spreadsheet that also splits at semicolons or tabs would run it.
    if "," in text or '"' in text or "\n" in text or "\r" in text or ";" in text or "\t" in text or "|" in text:
        return '"' + text.replace('"', '""') + '"'
    return text


def _csv_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, (dict, list, tuple)):
        return _to_json(value)
    return value.isoformat() if isinstance(value, (date, time)) else str(value)
