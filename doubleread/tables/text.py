"""From a file's bytes to lines of text that the database can store."""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from charset_normalizer import from_bytes

from doubleread.errors import InputError
from doubleread.tables.limits import LINE_TOO_LONG, MAX_LINE_CHARACTERS

_ENCODINGS = ["utf_16", "utf_8", "cp1252"]  # In order of preference. UTF-16 needs its byte order mark.
_MAX_CHAOS = 0.65  # Above this, what decodes as Windows-1252 is more likely Cyrillic, Greek or Chinese.
_BLOCK_BYTES = 1 << 20
_BINARY_FORMATS = {
    b"PK\x03\x04": "a workbook (xlsx, ods) or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (xls) or another Office file",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF-": "a PDF",
    b"PAR1\x15": "a Parquet file",
}
_ADVICE = "save it as CSV in UTF-8, or name its encoding (such as cp1251, shift_jis or utf-16-le)"


class TextFile:
    """A file that can be read line by line, any number of times. Every line ending becomes `\\n`."""

    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self.path, self.name = path, name
        with self._open() as file:
            start = file.peek()
            for signature, kind in _BINARY_FORMATS.items():
                if start.startswith(signature):
                    raise self.error(None, f"this is {kind}, not text; save it as CSV")
            self.encoding = self._known(encoding) if encoding else self._detect(file)

    def error(self, line: int | None, cause: str) -> InputError:
        return InputError(self.name, f"line {line}" if line else None, cause)

    def lines(self) -> Iterator[str]:
        undecodable = f"the text is not valid {self.encoding.replace('_', '-')}; {_ADVICE}"
        # Bad bytes pass as surrogates, so that the message can name their line.
        with io.TextIOWrapper(self._open(), self.encoding, errors="surrogateescape") as file:
            number = 0
            try:
                while line := file.readline(MAX_LINE_CHARACTERS + 1):
                    number += 1
                    if len(line) > MAX_LINE_CHARACTERS:
                        raise self.error(number, LINE_TOO_LONG)
                    if "\0" in line:
                        raise self.error(number, f"a NUL character cannot be stored; remove it, or {_ADVICE}")
                    if has_surrogate(line):
                        raise self.error(number, undecodable)
                    yield line.removeprefix("\ufeff") if number == 1 else line
            except UnicodeError:
                raise self.error(None, undecodable) from None

    def _open(self) -> io.BufferedReader:
        try:
            if self.path.is_dir():
                raise self.error(None, "this is a folder, not a file")
            if self.path.exists() and not self.path.is_file():
                raise self.error(None, "this is a pipe or a device; save its content to a file first")
            return self.path.open("rb")
        except FileNotFoundError:
            raise self.error(None, "there is no such file") from None
        except OSError as error:
            raise self.error(None, f"the file cannot be read ({error.strerror})") from None

    def _known(self, encoding: str) -> str:
        try:
            "".encode(encoding)
        except (LookupError, ValueError):
            raise self.error(None, f"unknown encoding {encoding!r}; use a name such as utf-8 or cp1252") from None
        return encoding

    def _detect(self, file: BinaryIO) -> str:
        # The library's own threshold and ranking go by looks: they refuse short Windows-1252 files, and can prefer
        # `Â½` to `½`. So ask for every encoding that decodes; bytes are hardly ever valid Unicode by chance.
        matches = from_bytes(
            _telling_block(file), cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
        )
        match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        if match is None or (match.encoding == "cp1252" and match.chaos > _MAX_CHAOS):
            raise self.error(None, f"this does not look like text in UTF-8, UTF-16 or Windows-1252; {_ADVICE}")
        return match.encoding


def read_text(path: Path, name: str, max_bytes: int) -> str:
    """The whole of a small text file, decoded as a table would be."""
    file = TextFile(path, name, None)
    if path.stat().st_size > max_bytes:
        raise file.error(None, f"this file may hold at most {max_bytes:,} bytes")
    return "".join(file.lines())


def has_surrogate(text: str) -> bool:
    if not text.isascii():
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
