"""A JSON Lines table as Parquet, with nothing lost."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic_core import from_json

Kind = Literal["text", "whole", "number", "boolean", "json"]
GROUP_BYTES = 8_000_000
EXACT = 2**53


def _groups(path: Path) -> Iterator[list[dict[str, Any]]]:
    with path.open("rb") as file:
        while lines := file.readlines(GROUP_BYTES):
            yield from_json(b"[%b]" % b",".join(lines))


def _kind(types: set[type]) -> Kind:
    """A column that no one type holds exactly is written as JSON text."""
    kinds: dict[frozenset[type], Kind] = {
        frozenset(): "text",
        frozenset([str]): "text",
        frozenset([int]): "whole",
        frozenset([float]): "number",
        frozenset([int, float]): "number",
        frozenset([bool]): "boolean",
    }
    return kinds.get(frozenset(types - {type(None)}), "json")


def write_parquet(source: Path, columns: Sequence[str], target: Path) -> dict[str, Kind]:
    """Gives each column's kind."""
    import pyarrow as pa  # it is large, and only releases need it
    import pyarrow.parquet as pq

    types: dict[str, set[type]] = {name: set() for name in columns}
    for rows in _groups(source):
        for name, seen in types.items():
            values = [row[name] for row in rows]
            seen.update(map(type, values))
            if int in seen and any(type(value) is int and abs(value) > EXACT for value in values):
                seen.add(object)
    kinds = {name: _kind(seen) for name, seen in types.items()}
    stored = {"whole": pa.int64(), "number": pa.float64(), "boolean": pa.bool_()}
    schema = pa.schema([(name, stored.get(kind, pa.string())) for name, kind in kinds.items()])
    as_json = json.JSONEncoder(ensure_ascii=False).encode
    with pq.ParquetWriter(target, schema) as writer:
        for rows in _groups(source):
            data = {name: [row[name] for row in rows] for name in columns}
            for name in (name for name, kind in kinds.items() if kind == "json"):
                data[name] = [None if value is None else as_json(value) for value in data[name]]
            writer.write_table(pa.table(data, schema))
    return kinds
