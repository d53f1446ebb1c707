"""From JSON values to cells."""

import json
import math
from collections import Counter
from typing import Any

from doubleread.tables.columns import listed
from doubleread.tables.limits import MAX_JSON_DEPTH, TOO_DEEP
from doubleread.tables.text import storable


class _Number(str):
    """A number as it was written."""

    __slots__ = ()


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {listed([key])} is repeated")
    return record


# The constants are NaN and Infinity, which Python and pandas write for a missing or undefined number.
DECODER = json.JSONDecoder(
    parse_int=_Number, parse_float=_Number, parse_constant=lambda _: None, object_pairs_hook=_object
)


def cell(value: Any) -> Any:
    """Raises ValueError with the cause."""
    # A number in a column may be an id, so it stays as written: 1E5 is not 100000.0.
    return storable(str(value)) if isinstance(value, str) else _nested(value, depth=1)


def _nested(value: Any, depth: int) -> Any:
    if isinstance(value, _Number):
        if not math.isfinite(float(value)):
            raise ValueError(f"the number {listed([value])} is too large; put it in quotes")
        return int(value) if value.lstrip("-").isdigit() else float(value)
    if isinstance(value, str):
        return storable(value)
    if not isinstance(value, list | dict):
        return value
    if depth > MAX_JSON_DEPTH:
        raise ValueError(TOO_DEEP)
    if isinstance(value, list):
        return [_nested(element, depth + 1) for element in value]
    return {storable(key): _nested(element, depth + 1) for key, element in value.items()}
