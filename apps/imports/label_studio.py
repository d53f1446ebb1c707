"""Label Studio's exports. The CSV and JSON-MIN ones are tables of reads already; the full JSON one is nested."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from doubleread.errors import InputError
from doubleread.tables import Table
from doubleread.tables.columns import name_columns

# What it adds to each row of a flat export, besides the task's id and the answers.
OF_A_READ = ["annotation_id", "annotator", "created_at", "updated_at", "lead_time"]
SAMPLE = 1000

Rows = Iterator[dict[str, Any]]


def is_nested(table: Table) -> bool:
    return {"annotations", "data"} <= set(table.columns) and isinstance(next(iter(table))[1].get("data"), dict)


def is_flat(table: Table) -> bool:
    return {"annotation_id", "annotator"} <= set(table.columns)


def items(task: dict[str, Any]) -> Rows:
    yield {"task_id" if "id" in task["data"] else "id": task.get("id"), **task["data"]}


def reads(task: dict[str, Any]) -> Rows:
    item = next(items(task))
    for annotation in task["annotations"] or [{}]:
        reader = annotation.get("completed_by")
        row = item | {
            "annotator": reader.get("email") or reader.get("id") if isinstance(reader, dict) else reader,
            "created_at": annotation.get("created_at"),
            "lead_time": annotation.get("lead_time"),
            # Not `prediction`, which is filled in even when the reader never saw one.
            "assisted": annotation.get("parent_prediction") is not None,
        }
        for part in [] if annotation.get("was_cancelled") else annotation.get("result", []):
            if name := part.get("from_name"):
                row[f"{name} (answer)" if name in item else name] = part.get("value")
        yield row


class Flattened(Table):
    """A nested export as a table of its `items` or its `reads`."""

    def __init__(self, tasks: Table, flatten: Callable[[dict[str, Any]], Rows], required: Sequence[str]) -> None:
        vars(self).update(vars(tasks))
        self._flatten, self._required = flatten, required
        found = list(dict.fromkeys(name for _, row in islice(self._flat(), SAMPLE) for name in row))
        try:
            self.columns = name_columns(found, required)
        except ValueError as error:
            raise InputError(self.name, None, str(error)) from None
        self._names = dict(zip(found, self.columns, strict=True))

    def _flat(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, task in super().__iter__():
            try:
                yield from [(number, row) for row in self._flatten(task)]
            except (AttributeError, KeyError, TypeError):
                raise self.error(number, "this is not a task as Label Studio exports it") from None

    def __iter__(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, row in self._flat():
            self.columns += [self._names.setdefault(name, name) for name in row if name not in self._names]
            yield number, dict.fromkeys(self._required) | {self._names[name]: value for name, value in row.items()}
