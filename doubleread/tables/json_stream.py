"""Walking through a JSON document that may not fit in memory.

The `json` module decodes each value. ijson would stream too, but refuses NaN and respells numbers such as 1E5.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from doubleread.tables.columns import listed
from doubleread.tables.json_values import DECODER
from doubleread.tables.limits import MAX_LINE_CHARACTERS, RECORD_TOO_LONG, TOO_DEEP

_NEXT_CHARACTER = re.compile(r"\S")
_LONGEST_TOKEN = 16  # This near the end of the buffer, a word, number or escape may have been cut in two.


class JsonStream:
    """Its methods raise ValueError with the cause."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks = blocks
        self._buffer, self._at, self._lines_dropped = "", 0, 0

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while not (found := _NEXT_CHARACTER.search(self._buffer, self._at)):
            self._at = len(self._buffer)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def take(self, character: str) -> bool:
        """Step over `character` if it comes next."""
        taken = self.peek() == character
        self._at += taken
        return taken

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or self._near_end(error.pos)
                if not (cut and self._read_more()):
                    raise self.fault(error.msg.removesuffix(" at"), error.pos) from None
            except RecursionError:
                raise ValueError(TOO_DEEP) from None
            else:
                if not (self._near_end(end) and self._read_more()):
                    self._at = end
                    return value

    def elements(self) -> Iterator[Any]:
        """The values of an array whose `[` has been taken."""
        for _ in self._until("]"):
            yield self.value()

    def keys(self) -> Iterator[str]:
        """The keys of an object whose `{` has been taken. After each, the caller reads its value."""
        for _ in self._until("}"):
            if self.peek() != '"':
                raise self.fault("Expecting a key in double quotes")
            key = self.value()
            if not self.take(":"):
                raise self.fault("Expecting ':'")
            yield key

    def fault(self, what: str, at: int | None = None) -> ValueError:
        at = self._at if at is None else at
        line = self._lines_dropped + self._buffer.count("\n", 0, at) + 1
        if rest := self._buffer[at : at + 20].strip():
            return ValueError(f"not valid JSON ({what} on line {line}, at {listed([rest])})")
        return ValueError(f"not valid JSON ({what} on line {line}); was the file cut short?")

    def _until(self, closing: str) -> Iterator[None]:
        while not self.take(closing):
            yield
            if not self.take(",") and self.peek() != closing:
                raise self.fault(f"Expecting ',' or {closing!r}")

    def _near_end(self, at: int) -> bool:
        return at + _LONGEST_TOKEN > len(self._buffer)

    def _read_more(self) -> bool:
        """At least double what is unread, so that a long value is decoded only a few times."""
        unread = len(self._buffer) - self._at
        if unread > MAX_LINE_CHARACTERS:
            raise ValueError(RECORD_TOO_LONG)
        more, size = [], 0
        for block in self._blocks:
            more.append(block)
            size += len(block)
            if size >= unread or size + unread > MAX_LINE_CHARACTERS:
                break
        if more:
            self._lines_dropped += self._buffer.count("\n", 0, self._at)
            self._buffer, self._at = "".join([self._buffer[self._at :], *more]), 0
        return bool(more)
