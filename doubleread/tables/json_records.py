"""Where the records of a JSON file are: one to a line, in an array, or in an array inside an object."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from doubleread.tables.columns import listed, matches
from doubleread.tables.json_stream import JsonStream
from doubleread.tables.json_values import DECODER
from doubleread.tables.limits import TOO_DEEP
from doubleread.tables.text import TextFile

Records = Iterator[tuple[int, dict[str, Any]]]

_HEAD_BLOCKS = 16
_ONE_TO_A_LINE = "each line must hold one whole object, {...}"
_AN_ARRAY = 'write one array of objects, [{...}, {...}] (with pandas, orient="records")'


def find_form(file: TextFile, required: Sequence[str], named_lines: bool) -> Callable[[TextFile], Records]:
    """The function that reads this file. Only a `.json` file, which is not `named_lines`, can be a wrapper."""
    head = "".join(islice(file.blocks(), _HEAD_BLOCKS)).lstrip()
    if head.startswith("["):
        return _in_array
    if not head.startswith("{"):
        return on_lines
    try:
        first, end = DECODER.raw_decode(head)
    except (ValueError, RecursionError):
        # Longer than the head, or faulty.
        return on_lines if named_lines or _starts_with_record(file) else _in_wrapper
    if not (named_lines or head[end:].strip() or _is_record(first, required)):
        return _in_wrapper
    return _in_sequence if "\n" in head[:end] else on_lines


def on_lines(file: TextFile) -> Records:
    for line, text in enumerate(file.lines(), start=1):
        if not text.strip():
            continue
        try:
            record = DECODER.decode(text.rstrip())
        except json.JSONDecodeError as error:
            fault = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
            raise file.source.error(line, f"not valid JSON ({fault}); {_ONE_TO_A_LINE}") from None
        except RecursionError:
            raise file.source.error(line, TOO_DEEP) from None
        except ValueError as error:
            raise file.source.error(line, str(error)) from None
        if not isinstance(record, dict):
            raise file.source.error(line, f"not a JSON object; {_ONE_TO_A_LINE}")
        yield line, record


def _in_array(file: TextFile) -> Records:
    stream = JsonStream(file.blocks())
    stream.take("[")
    yield from _numbered(file, stream.elements())
    if stream.peek():
        raise file.source.error(None, str(stream.fault("More after the end of the array")))


def _in_sequence(file: TextFile) -> Records:
    """Indented objects one after another, as jq writes them."""
    stream = JsonStream(file.blocks())
    return _numbered(file, (stream.value() for _ in iter(stream.peek, "")))


def _in_wrapper(file: TextFile) -> Records:
    stream = JsonStream(file.blocks())
    found = None
    try:
        for key in _arrays_of_objects(stream):
            if found is not None:
                raise ValueError(f"both {listed([found])} and {listed([key])} hold records; {_AN_ARRAY}")
            found = key
            yield from _numbered(file, stream.elements())
        if found is None:
            raise ValueError(f"the file holds one object with no array of records in it; {_AN_ARRAY}")
        if stream.peek():
            raise ValueError("more follows the first object; if this is JSON Lines, end the file's name in .jsonl")
    except ValueError as error:
        raise file.source.error(None, str(error)) from None


def _arrays_of_objects(stream: JsonStream) -> Iterator[str]:
    """Walk an object, stopping just inside each such array with its key."""
    stream.take("{")
    for key in stream.keys():  # noqa: SIM118
        if not stream.take("["):
            stream.value()
        elif stream.peek() == "{":
            yield key
        else:
            for _ in stream.elements():
                pass


def _numbered(file: TextFile, values: Iterator[Any]) -> Records:
    number = 1
    try:
        for value in values:
            if not isinstance(value, dict):
                raise ValueError(f"not a JSON object; {_AN_ARRAY}")
            yield number, value
            number += 1
    except ValueError as error:
        raise file.source.error(number, str(error)) from None


def _is_record(lone: dict[str, Any], required: Sequence[str]) -> bool:
    """Whether a file's only object is its only row, rather than a wrapper or a table stored by column."""
    if all(isinstance(value, list | dict) for value in lone.values()):
        return False
    if required and all(matches(name, list(lone)) for name in required):
        return True
    return not any(value and isinstance(value, list) and isinstance(value[0], dict) for value in lone.values())


def _starts_with_record(file: TextFile) -> bool:
    """Whether the first object holds no array of objects, and another follows it."""
    stream = JsonStream(file.blocks())
    try:
        return next(_arrays_of_objects(stream), None) is None and bool(stream.peek())
    except ValueError:
        return False
