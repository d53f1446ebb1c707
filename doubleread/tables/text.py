"""From a file's bytes to lines of text that the database can store."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from charset_normalizer import from_bytes

from doubleread.errors import InputError
from doubleread.tables.limits import CELL_TOO_LONG, LINE_TOO_LONG, MAX_CELL_CHARACTERS, MAX_LINE_CHARACTERS
from doubleread.tables.source import Source

_ENCODINGS = ["utf_16", "utf_8", "cp1252"]  # In order of preference. UTF-16 needs its byte order mark.
_MAX_CHAOS = 0.65  # Above this, what decodes as Windows-1252 is more likely Cyrillic, Greek or Chinese.
_BLOCK_BYTES = 1 << 20
_BLOCK_CHARACTERS = 1 << 16
_BINARY_FORMATS = {
    b"PK\x03\x04": "a workbook (xlsx, ods) or a zip archive",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook (xls) or an Office file with a password",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF-": "a PDF",
    b"PAR1\x15": "a Parquet file",
}
_ADVICE = "save it as CSV in UTF-8, or name its encoding (such as cp1251, shift_jis or utf-16-le)"


class TextFile:
    """A file that can be read as text, any number of times. Every line ending becomes `\\n`."""

    def __init__(self, source: Source, encoding: str | None) -> None:
        self.source = source
        with source.open() as file:
            start = file.peek()
            for signature, kind in _BINARY_FORMATS.items():
                if start.startswith(signature):
                    raise source.error(None, f"this is {kind}, not text; save it as CSV, or as xlsx with no password")
            self.encoding = self._known(encoding) if encoding else self._detect(file)

    def lines(self) -> Iterator[str]:
        with self._open() as file:
            number = 0
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                if len(line) > MAX_LINE_CHARACTERS:
                    raise self.source.error(number, LINE_TOO_LONG)
                if "\0" in line or (not line.isascii() and _has_surrogate(line)):
                    raise self._unstorable(number, line)
                yield line.removeprefix("\ufeff") if number == 1 else line

    def blocks(self) -> Iterator[str]:
        """The text in pieces that end anywhere, for a format that may put everything on one line."""
        with self._open() as file:
            line = 1
            block = file.read(_BLOCK_CHARACTERS).removeprefix("\ufeff")
            while block:
                if "\0" in block or _has_surrogate(block):
                    raise self._unstorable(line, block)
                yield block
                line += block.count("\n")
                block = file.read(_BLOCK_CHARACTERS)

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        # Bad bytes pass as surrogates, so that the message can name their line.
        with io.TextIOWrapper(self.source.open(), self.encoding, errors="surrogateescape") as file:
            self.source.watch(file.buffer, self.source.path.stat().st_size)
            try:
                yield file
            except UnicodeError:
                raise self.source.error(None, self._undecodable()) from None

    def _unstorable(self, line: int, text: str) -> InputError:
        """`line` is the one on which `text` starts."""
        at = next(at for at, character in enumerate(text) if character == "\0" or _has_surrogate(character))
        nul = f"a NUL character cannot be stored; remove it, or {_ADVICE}"
        line += text.count("\n", 0, at)
        return InputError(self.source.name, f"line {line}", nul if text[at] == "\0" else self._undecodable())

    def _undecodable(self) -> str:
        return f"the text is not valid {self.encoding.replace('_', '-')}; {_ADVICE}"

    def _known(self, encoding: str) -> str:
        try:
            "".encode(encoding)
        except (LookupError, ValueError):
            raise self.source.error(
                None, f"unknown encoding {encoding!r}; use a name such as utf-8 or cp1252"
            ) from None
        return encoding

    def _detect(self, file: BinaryIO) -> str:
        # The library's own threshold and ranking go by looks: they refuse short Windows-1252 files, and can prefer
        # `Â½` to `½`. So ask for every encoding that decodes; bytes are hardly ever valid Unicode by chance.
        matches = from_bytes(
            _telling_block(file), cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        )
        match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if match is None or (match.encoding == "cp1252" and match.chaos > _MAX_CHAOS):
            raise self.source.error(None, f"this does not look like text in UTF-8, UTF-16 or Windows-1252; {_ADVICE}")
        return match.encoding


def read_text(path: Path, name: str, max_bytes: int) -> str:
    """The whole of a small text file, decoded as a table would be."""
    file = TextFile(Source(path, name), None)
    if path.stat().st_size > max_bytes:
        raise file.source.error(None, f"this file may hold at most {max_bytes:,} bytes")
    return "".join(file.lines())


def storable(text: str) -> str:
    """Escapes in JSON and xlsx can spell characters that PostgreSQL refuses. Raises ValueError with the cause."""
    if len(text) > MAX_CELL_CHARACTERS:
        raise ValueError(CELL_TOO_LONG)
    if "\0" in text:
        raise ValueError(r"a NUL character (\u0000) cannot be stored; remove it")
    if not text.isascii() and _has_surrogate(text):
        raise ValueError(r"half of a character (a lone surrogate, \ud800 to \udfff) cannot be stored; remove it")
    return text


def _has_surrogate(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def _telling_block(file: BinaryIO) -> bytes:
    """The first block that is not plain ASCII, however late it comes. The whole file may not fit in memory."""
    while (block := file.read(_BLOCK_BYTES)) and block.isascii():
        pass
    # Two ASCII bytes end a character in all three encodings; a block cut inside one would not decode.
    whole = bytearray(block)
    while not whole[-2:].isascii() and len(whole) < 2 * _BLOCK_BYTES and (pair := file.read(2)):
        whole += pair
    return bytes(whole)
