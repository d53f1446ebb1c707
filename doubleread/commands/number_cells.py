"""Reads that are numbers, as people and spreadsheets write them."""

import re
import unicodedata

import numpy as np

from doubleread.commands.cells import Rows
from doubleread.stats.arrays import Floats
from doubleread.stats.numbers import LARGEST
from doubleread.tables import Table
from doubleread.tables.columns import listed

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
# A space, or a second mark, leaves no doubt about which mark is which.
_GROUPED = re.compile(r"[+-]?\d{1,3}(?:( )\d{3}( \d{3})*([.,]\d+)?|(,)\d{3}(,\d{3})*\.\d+|(\.)\d{3}(\.\d{3})*,\d+)")
_SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "mean", "average", "median"})


def plain_number(text: str) -> str | None:
    """The text without marks between thousands, if it is a number. It may still have a decimal comma."""
    if _NUMBER.fullmatch(text) and text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1] or grouped[4] or grouped[6], "")
    return text if _NUMBER.fullmatch(text) else None


def as_float(plain: str) -> float:
    return float(plain.replace(",", "."))


def numbers(table: Table, rows: Rows) -> Floats:
    """The label of each row as a number. A decimal comma is taken where the column leaves no doubt about it."""
    cells = rows["label"]

    def refuse(code: int, cause: str) -> Exception:
        return table.error(rows.line(cells.first_rows()[code]), f"{listed([cells.texts[code]])} {cause}")

    # One such row would swamp the differences between items, and make any readers look reliable.
    if (summary := rows["item_id"].where(lambda text: text.lower().rstrip(":") in _SUMMARIES)).any():
        row = int(summary.argmax())
        raise table.error(rows.line(row), f"{rows['item_id'][row]!r} looks like a summary row; remove or rename it")
    texts = [plain_number(text) or "" for text in cells.texts]
    if "" in texts:
        raise refuse(texts.index(""), "is not a number; correct it, or skip such cells with --missing")
    commas = [text for text in texts if "," in text]
    if commas and (any("." in text for text in texts) or all(map(_THOUSANDS.fullmatch, commas))):
        cause = "has a comma that may mark decimals or thousands; write numbers like 1234.5"
        raise refuse(texts.index(commas[0]), cause)
    values = np.array(list(map(as_float, texts)))
    if (huge := abs(values) > LARGEST).any():
        raise refuse(int(huge.argmax()), "is too large")
    return values[cells.codes]
