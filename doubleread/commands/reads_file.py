"""From a table of item_id,reader,label to the reads that count."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

from doubleread.errors import InputError
from doubleread.stats import MAX_LABELS
from doubleread.tables import Spellings, Table, read_table
from doubleread.tables.columns import listed

Rows = Iterable[tuple[int, dict[str, Any]]]
# A read's line and label, by item, reader and repeat number.
Found = dict[tuple[str, str, int], tuple[int, str]]

NEVER_POOLED = ("question", "guideline_version")
# The marks by which a reads export shows that a read is not a current, independent one.
MARKS = {
    "superseded": ("true", "yes", "1"),
    "assisted": ("true", "yes", "1"),
    "current": ("false", "no", "0"),
    "status": ("stale", "surplus"),
}


@dataclass(frozen=True)
class ReadsFile:
    items: list[str]
    readers: list[str]
    labels: list[str]
    notes: list[str]  # what was left out, and why


def load_reads(
    path: Path, *, encoding: str | None, sheet: str | None, scale: Sequence[str] | None, only: Mapping[str, str | None]
) -> ReadsFile:
    """`scale` lists the labels allowed, if they are known. `only` chooses rows by their value in a column."""
    table = read_table(path, required=["item_id", "reader", "label"], encoding=encoding, sheet=sheet)
    skipped: Counter[str] = Counter()
    rows: Rows = table
    for name, wanted in only.items():
        if wanted is not None:
            rows = _choose(table, rows, name, wanted)
    rows = unmarked(table, rows, skipped)
    for name in NEVER_POOLED:
        if column := table.column(name):
            rows = _refuse_several(table, rows, name, column)

    found = _collect(table, rows, scale, skipped)
    if table.column("repeat"):
        found = _first_reads(found, skipped)
    _check_labels(table, found, scale)
    return ReadsFile(
        items=[item for item, _, _ in found],
        readers=[reader for _, reader, _ in found],
        labels=[label for _, label in found.values()],
        notes=[f"skipped {count:,} {'row' if count == 1 else 'rows'} {why}" for why, count in skipped.items()],
    )


def _choose(table: Table, rows: Rows, name: str, wanted: str) -> Rows:
    column = table.column(name)
    if column is None:
        raise InputError(table.name, None, f"{_option(name)} needs a column {name!r}, and there is none")
    values = Spellings([wanted])
    seen: set[str] = set()
    for line, row in rows:
        seen.add(value := values.of(_text(row, column)))
        if value == wanted.strip():
            yield line, row
    if wanted.strip() not in seen:
        raise InputError(table.name, f"column {column}", f"no row has {wanted!r}; there is {listed(sorted(seen))}")


def unmarked(table: Table, rows: Rows, skipped: Counter[str]) -> Rows:
    marks = {column: values for name, values in MARKS.items() if (column := table.column(name))}
    for line, row in rows:
        for column, values in marks.items():
            if (value := _text(row, column).lower()) in values:
                skipped[f"where {column} is {value}"] += 1
                break
        else:
            yield line, row


def _refuse_several(table: Table, rows: Rows, name: str, column: str) -> Rows:
    values = Spellings()
    seen: set[str] = set()
    for line, row in rows:
        seen.add(values.of(_text(row, column)))
        if len(seen) == 1:
            yield line, row
    if len(seen) > 1:
        cause = f"it holds {listed(sorted(seen))}, which cannot be pooled; choose one with {_option(name)}"
        raise InputError(table.name, f"column {column}", cause)


def _collect(table: Table, rows: Rows, scale: Sequence[str] | None, skipped: Counter[str]) -> Found:
    readers, labels = Spellings(), Spellings(scale or ())
    repeat = table.column("repeat")
    found: Found = {}
    for line, row in rows:
        if not (label := _text(row, "label")):
            skipped["with an empty label"] += 1
            continue
        if isinstance(row["label"], list | dict):
            raise table.error(line, "the label is a list or an object; agreement needs one label per read")
        item, reader = _text(row, "item_id"), readers.of(_text(row, "reader"))
        if not (item and reader):
            raise table.error(line, f"the {'reader' if item else 'item_id'} is empty")
        number = _repeat_number(table, line, _text(row, repeat)) if repeat else 0
        earlier, _ = found.setdefault((item, reader, number), (line, labels.of(label)))
        if earlier != line:
            advice = "choose one round with --round" if table.column("round") else "number them in a 'repeat' column"
            cause = f"{reader!r} read item {item!r} twice; remove one of the rows, or {advice}"
            raise InputError(table.name, table.place(earlier, line), cause)
    return found


def _repeat_number(table: Table, line: int, text: str) -> int:
    """An empty cell comes before every number, for those who number only the later reads."""
    try:
        return int(text.removesuffix(".0") or -1)
    except ValueError:
        raise table.error(line, f"the repeat {listed([text])} is not a whole number") from None


def _first_reads(found: Found, skipped: Counter[str]) -> Found:
    first: dict[tuple[str, str], int] = {}
    for item, reader, number in found:
        first[item, reader] = min(number, first.get((item, reader), number))
    if repeats := len(found) - len(first):
        skipped["of repeats: only each reader's first read of an item counts"] = repeats
    return {key: read for key, read in found.items() if first[key[:2]] == key[2]}


def _check_labels(table: Table, found: Found, scale: Sequence[str] | None) -> None:
    lines: dict[str, int] = {}
    for line, label in found.values():
        lines.setdefault(label, line)
    if scale is not None:
        for label, line in lines.items():
            if label not in scale:
                raise table.error(
                    line, f"the label {listed([label])} is not in --ordinal or --labels ({listed(scale)})"
                )
    elif len(lines) > MAX_LABELS:
        cause = f"it holds {len(lines):,} different labels, and the limit is {MAX_LABELS:,}"
        raise InputError(table.name, "column label", cause)
    else:
        _refuse_one_number_spelled_twice(table, lines)


def _refuse_one_number_spelled_twice(table: Table, lines: Mapping[str, int]) -> None:
    """`1` and `1.0` are probably one label, but the clauses `1.1` and `1.10` are two. Only the user knows."""
    spellings: dict[Decimal, str] = {}
    for label, line in lines.items():
        try:
            number = Decimal(label.replace(",", "."))
        except InvalidOperation:
            continue
        if number.is_finite() and (other := spellings.setdefault(number, label)) != label:
            cause = f"the labels {other!r} and {label!r} are the same number; write it one way, or rename one"
            raise InputError(table.name, table.place(lines[other], line), cause)


def _text(row: dict[str, Any], column: str) -> str:
    """JSON can also hold null and booleans, or leave a key out."""
    value = row.get(column)
    return "" if value is None else str(value).strip()


def _option(column: str) -> str:
    return "--" + column.replace("_", "-")
