"""The ways in which pairs of reads are sliced."""

from collections.abc import Callable
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from django.db.models import TextField
from django.db.models.functions import Cast
from pydantic_core import from_json

from apps.items.fields import as_text
from apps.items.queries import item_set, shown_fields
from apps.metrics.record import Record
from apps.metrics.table import Array, Table
from apps.tasks.queries import fully_read
from doubleread.stats.slices import Cut
from doubleread.tables import fold

MOST_VALUES = 200  # of a field; one with more is an id or free text, unless it is a number
LONGEST_VALUE = 80
MOST_WEEKS = 26


class Named(NamedTuple):
    cut: Cut
    name: Callable[[int], str]


class Values(NamedTuple):
    """A hidden field: for each of `Record.tasks`, an index into `names`."""

    codes: Array
    names: list[str]


class _Field:
    def __init__(self, tasks: int) -> None:
        self.codes, self.numbers = np.zeros(tasks, np.int32), np.full(tasks, np.nan)
        self.known, self.numeric = dict[str, int](), True

    def add(self, at: int, text: str) -> bool:
        """False once the field is of no use."""
        if len(self.known) <= MOST_VALUES * 4:  # spellings, some of which may be one value
            self.codes[at] = self.known.setdefault(text[: LONGEST_VALUE + 1], len(self.known))
        if self.numeric and text:
            try:
                self.numbers[at] = float(text)
            except ValueError:
                self.numeric = False
        return self.numeric or (len(self.known) <= MOST_VALUES * 4 and len(text) <= LONGEST_VALUE)

    def values(self) -> Values | None:
        spelling = {fold(text): text for text in reversed(self.known)}
        finite = np.isfinite(self.numbers)
        # Whole numbers may be codes, such as of sites, and stand for themselves while there are few.
        if self.numeric and finite.any() and len(spelling) > (20 if (self.numbers[finite] % 1 == 0).all() else 8):
            edges = np.unique(np.quantile(self.numbers[finite], [0, 0.25, 0.5, 0.75, 1], method="lower")).tolist()
            names = [f"{'over ' * (low > edges[0])}{low:.12g} to {high:.12g}" for low, high in pairwise(edges)]
            return Values(np.where(finite, np.searchsorted(edges[1:], self.numbers), len(names)), [*names, "(empty)"])
        if not 1 < len(spelling) <= MOST_VALUES or len(self.known) > MOST_VALUES * 4:
            return None
        places = {folded: place for place, folded in enumerate(spelling)}
        codes = np.array([places[fold(text)] for text in self.known])[self.codes]
        return Values(codes, [text or "(empty)" for text in spelling.values()])


def hidden_fields(record: Record, rounds: list[int]) -> dict[str, Values]:
    found, shown = item_set(record.sight.project_id), shown_fields(record.sight.project_id, adjudicator=False)
    skipped = [found.columns.id, found.columns.group, *(field.name for field in shown)] if found else []
    fields = {name: _Field(len(record.tasks)) for name in (found.names if found else []) if name not in skipped}
    places = dict(zip(record.tasks.id.tolist(), range(len(record.tasks)), strict=True))
    tasks = (
        fully_read(record.sight.tasks()).filter(round__in=rounds).values_list("pk", Cast("item__content", TextField()))
    )
    for pk, text in tasks.iterator(2000):
        if not fields:
            break
        if pk in places:
            content = from_json(text)
            fields = {
                name: one for name, one in fields.items() if one.add(places[pk], as_text(content.get(name)).strip())
            }
    return {name: values for name, one in fields.items() if (values := one.values())}


def _either(one: Array, other: Array) -> Cut:
    """A pair lies in the slice of each of its two reads."""
    every, both = np.arange(len(one)), one != other
    return Cut(np.concatenate([every, every[both]]), np.concatenate([one, other[both]]).astype(np.int64))


def cuts(reads: Table, one: Array, other: Array, people: dict[int, str], fields: dict[str, Values]) -> dict[str, Named]:
    every, span = np.arange(len(one)), max(people) + 1
    low, high = np.sort([reads.member[one], reads.member[other]], axis=0)
    unsure = reads.unsure[one] | reads.unsure[other]
    found = {
        "reader": Named(_either(low, high), people.__getitem__),
        "pair": Named(Cut(every, low * span + high), lambda key: " and ".join(people[pk] for pk in divmod(key, span))),
        "difficulty": _difficulty(np.sqrt(reads.seconds[one] * reads.seconds[other]), unsure),
        "time": _time(reads, np.where(reads.id[one] > reads.id[other], one, other)),
        "device": Named(
            _either(reads.device[one], reads.device[other]), lambda key: reads.texts["device"][key] or "not recorded"
        ),
    }
    for name, values in fields.items():
        found[f"field {name}"] = Named(
            Cut(every, values.codes[reads.place[one]].astype(np.int64)), values.names.__getitem__
        )
    return found


def _difficulty(seconds: Array, unsure: Array) -> Named:
    """By what the item cost its readers. By how they differed, the hard items would disagree by definition."""
    timed, marked = np.flatnonzero(np.isfinite(seconds)), np.flatnonzero(unsure)
    edges = np.quantile(seconds[timed], [1 / 3, 2 / 3]) if len(timed) else np.zeros(2)
    thirds = [
        f"read in up to {edges[0]:.3g} s",
        f"read in {edges[0]:.3g} to {edges[1]:.3g} s",
        f"read in over {edges[1]:.3g} s",
    ]
    keys = np.concatenate([np.searchsorted(edges, seconds[timed]), np.full(len(marked), 3)])
    return Named(Cut(np.concatenate([timed, marked]), keys), [*thirds, "marked unsure"].__getitem__)


def _time(reads: Table, later: Array) -> Named:
    days = reads.each("day", lambda day: date.fromisoformat(day).toordinal(), int)[later]
    weekly = len(np.unique((days - 1) // 7)) <= MOST_WEEKS

    def start(day: str) -> int:
        on = date.fromisoformat(day)
        return (on - timedelta(days=on.weekday()) if weekly else on.replace(day=1)).toordinal()

    words = "week of %d %b %Y" if weekly else "%B %Y"
    return Named(
        Cut(np.arange(len(later)), reads.each("day", start, int)[later]),
        lambda key: date.fromordinal(key).strftime(words),
    )
