"""Wide tables: a row per item and a column per reader."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doubleread.commands.cells import Cells, Rows
from doubleread.commands.number_cells import as_float, plain_number
from doubleread.errors import InputError
from doubleread.stats.columns import number
from doubleread.tables import Table, fold
from doubleread.tables.columns import INDEX, listed, loose

_ID = re.compile(r"(.*[ _-])?id|item(id)?|case|subject")
_NOTES = re.compile(r"(note|comment|remark|rationale)s?")
_NOT_A_READER = re.compile(r"\b(truth|gold|reference|consensus|final|majority|adjudicated|mean|median|average|total)\b")
_ADVICE = (
    "if it has a column per reader, name them with --readers A,B; "
    "if it has a row per read, call its columns item_id, reader and label"
)


@dataclass(frozen=True)
class Wide:
    """What the user said of a table's shape."""

    item: str | None = None
    readers: Sequence[str] | None = None
    numbers: bool = False


def stacked(table: Table, rows: Rows, wide: Wide, others: list[str]) -> Rows:
    """A row for each filled cell under a reader. `others` are columns that are known to be neither item nor reader."""
    free = [name for name in rows.columns if name not in {*others, wide.item, *(wide.readers or ())}]
    item = wide.item or _item_column(rows, free)
    free = [name for name in free if name not in (item, INDEX) and not _NOTES.fullmatch(fold(name))]
    readers = list(wide.readers or (name for name in free if any(rows[name].texts)))
    if not wide.readers:
        _refuse_doubt(table, rows, item, readers, wide.numbers)

    filled = [np.flatnonzero(rows[name].where(bool)) for name in readers]
    texts = [text for name in readers for text in rows[name].texts]
    codes = np.split(number(texts)[0], np.cumsum([len(rows[name].texts) for name in readers]))
    label = np.concatenate([codes[at][rows[name].codes[filled[at]]] for at, name in enumerate(readers)])
    reader = np.repeat(np.arange(len(readers)), list(map(len, filled)))
    order = np.argsort(row := np.concatenate(filled), kind="stable")
    row = row[order]
    items = rows[item] if item else Cells(np.arange(len(rows.lines)), list(map(str, rows.lines.tolist())))
    columns = {name: rows[name].take(row) for name in others} | {
        "item_id": items.take(row),
        "reader": Cells(reader, readers).take(order),
        "label": Cells(label, list(dict.fromkeys(texts))).take(order),
    }
    return Rows(rows.lines[row], columns)


def _item_column(rows: Rows, free: list[str]) -> str | None:
    """A column that is named like an id or, failing that, a first column that holds names or counts the rows."""
    named = [name for name in free if loose(name) == "itemid"] or [name for name in free if _ID.fullmatch(fold(name))]
    if named:
        return named[0] if len(named) == 1 else None
    if not free or free[0] != next(iter(rows.columns)) or len(texts := rows[free[0]].texts) < len(rows.lines):
        return None
    if all(map(plain_number, texts)):
        return free[0] if texts in ([str(start + row) for row in range(len(texts))] for start in (0, 1)) else None
    shared = set(texts) & {text for name in rows.columns if name != free[0] for text in rows[name].texts}
    return None if shared else free[0]


def _refuse_doubt(table: Table, rows: Rows, item: str | None, readers: list[str], numbers: bool) -> None:
    """Taking a column of sites or of true labels for a reader would give wrong figures in silence."""
    if item is None:
        doubt = "no one column names the items (choose it with --item)"
    elif len(readers) < 2:
        doubt = "there are not two columns of reads"
    elif odd := [name for name in readers if _NOT_A_READER.search(fold(name).replace("_", " "))]:
        doubt = f"{listed(odd)} may not be a reader"
    elif odd := _out_of_range(rows, readers) if numbers else _own_labels(rows, readers):
        doubt = f"the values under {listed(odd)} are unlike those in the other columns"
    else:
        return
    cause = f"the columns are {listed(table.columns)}, and the table's shape is unclear: {doubt}; {_ADVICE}"
    raise InputError(table.name, None, cause)


def _own_labels(rows: Rows, readers: list[str]) -> list[str]:
    """The columns in which most cells hold a value that no other column has."""
    folded = {name: rows[name].mapped(fold) for name in readers}
    columns = Counter(text for cells in folded.values() for text in cells.texts)
    return [
        name
        for name, cells in folded.items()
        if 2 * cells.where(lambda text: text and columns[text] == 1).sum() > cells.where(bool).sum()
    ]


def _out_of_range(rows: Rows, readers: list[str]) -> list[str]:
    """The columns that hold mostly text, or whose numbers lie wholly outside those of most others."""
    ranges = {}
    for name in readers:
        if 2 * rows[name].where(plain_number).sum() < rows[name].where(bool).sum():
            return [name]
        values = [as_float(plain) for text in rows[name].texts if (plain := plain_number(text))]
        ranges[name] = min(values), max(values)
    return [
        name
        for name, (low, high) in ranges.items()
        if 2 * sum(high < least or most < low for least, most in ranges.values()) >= len(readers)
    ]
