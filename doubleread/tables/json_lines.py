"""Rows of a JSON Lines file."""

import json
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NoReturn

from doubleread.tables.columns import listed, name_columns
from doubleread.tables.limits import (
    CELL_TOO_LONG,
    MAX_CELL_CHARACTERS,
    MAX_COLUMNS,
    MAX_JSON_DEPTH,
    TOO_DEEP,
    TOO_MANY_COLUMNS,
)
from doubleread.tables.spellings import Spellings
from doubleread.tables.text import TextFile, has_surrogate

_SHAPE = "each line must hold one whole object, {...}"


class JsonRows:
    def __init__(self, file: TextFile, required: Sequence[str]) -> None:
        self._file, self._required = file, required
        self._spellings = Spellings()
        # Rows mostly repeat a few sets of keys.
        self._names = lru_cache(maxsize=256)(self._add_columns)
        self.columns: list[str] = []
        if next(iter(self), None) is None:
            raise file.error(None, "the file is empty")

    def __iter__(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for line, text in enumerate(self._file.lines(), start=1):
            if not text.strip():
                continue
            try:
                record = _parse(text)
                row = dict(zip(self._names(tuple(record)), map(_cell, record.values()), strict=True))
            except ValueError as error:
                raise self._file.error(line, str(error)) from None
            yield line, row

    def _add_columns(self, keys: tuple[str, ...]) -> list[str]:
        if not all(_storable(key).strip() for key in keys):
            raise ValueError("a value has no name: its key is empty")
        names = [
            name if name in self._required else self._spellings.of(name) for name in name_columns(keys, self._required)
        ]
        known = set(self.columns)
        self.columns.extend(name for name in names if name not in known)
        if len(self.columns) > MAX_COLUMNS:
            raise ValueError(TOO_MANY_COLUMNS)
        return names


class _Number(str):
    """A number as it was written."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for key, value in pairs:
        if key in record:
            raise ValueError(f"the key {listed([key])} is repeated")
        record[key] = value
    return record


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value; write null, or put it in quotes")


_DECODER = json.JSONDecoder(
    parse_int=_Number, parse_float=_Number, parse_constant=_refuse_constant, object_pairs_hook=_object
)


def _parse(text: str) -> dict[str, Any]:
    try:
        record = _DECODER.decode(text.rstrip())
    except json.JSONDecodeError as error:
        fault = error.msg.removesuffix(" at")
        raise ValueError(f"not valid JSON ({fault} at character {error.pos + 1}); {_SHAPE}") from None
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if not isinstance(record, dict):
        raise ValueError(f"not a JSON object; {_SHAPE}")
    return record


def _cell(value: Any) -> Any:
    # A number in a column may be an id, so it stays as written: 1E5 is not 100000.0.
    return _storable(str(value)) if isinstance(value, str) else _nested(value, depth=1)


def _nested(value: Any, depth: int) -> Any:
    if isinstance(value, _Number):
        if not math.isfinite(float(value)):
            raise ValueError(f"the number {listed([value])} is too large; put it in quotes")
        return int(value) if value.lstrip("-").isdigit() else float(value)
    if isinstance(value, str):
        return _storable(value)
    if not isinstance(value, list | dict):
        return value
    if depth > MAX_JSON_DEPTH:
        raise ValueError(TOO_DEEP)
    if isinstance(value, list):
        return [_nested(element, depth + 1) for element in value]
    return {_storable(key): _nested(element, depth + 1) for key, element in value.items()}


def _storable(text: str) -> str:
    """Escapes can spell characters that PostgreSQL refuses."""
    if len(text) > MAX_CELL_CHARACTERS:
        raise ValueError(CELL_TOO_LONG)
    if "\0" in text:
        raise ValueError(r"a NUL character (\u0000) cannot be stored; remove it")
    if has_surrogate(text):
        raise ValueError(r"half of a character (a lone surrogate, \ud800 to \udfff) cannot be stored; remove it")
    return text
