from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field as Rule
from pydantic import model_validator

from apps.core.shapes import Name, Shape, Text
from apps.items.fields import Field
from apps.items.locating import OpenAt
from doubleread import identifiers

Masks = dict[Name, list[identifiers.Kind]]


class Passage(Shape):
    """Two columns that locate a passage in a field: offsets in characters, from 0, with the end left out."""

    field: Name
    start: Name
    end: Name


class Columns(Shape):
    """What each column of an items file is for."""

    id: Annotated[Text, Rule(max_length=200)] = "item_id"  # if empty, each id is made from its row
    reader: list[Name] = Rule(min_length=1)
    adjudicator: list[Name] = []
    group: Name | None = None
    leave_out: list[Name] = []  # columns that are not stored at all
    mask: Masks = {}

    media: list[Name] = []  # columns that hold the paths of files
    open_at: dict[Name, OpenAt] = {}

    markdown: list[Name] = []
    table: list[Name] = []
    side_by_side: Annotated[list[Name], Rule(min_length=2, max_length=2)] | None = None
    passage: Passage | None = None
    search: list[Name] = Rule([], max_length=200)

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        shown = self.reader + self.adjudicator
        for name in shown:
            if [other.lower() for other in shown].count(name.lower()) > 1:
                raise ValueError(f"{name!r} is named twice; adjudicators see the readers' fields already")
        located = [self.passage.field] if self.passage else []
        for name in (*self.markdown, *self.table, *(self.side_by_side or []), *located, *self.mask, *self.media):
            if name not in shown:
                raise ValueError(f"{name!r} is not shown to anyone; name it in reader or adjudicator too")
        if both := set(self.media) & {*self.markdown, *self.table, *located}:
            raise ValueError(f"{min(both)!r} holds files, so it cannot also be shown as text")
        if others := self.open_at.keys() - set(self.media):
            raise ValueError(f"open_at is for media, and {min(others)!r} is none")
        for name in self.table:
            if name in (*self.markdown, *(self.side_by_side or []), *located):
                raise ValueError(f"{name!r} is in the table, so it cannot also be shown another way")
        if set(located) & set(self.markdown):
            raise ValueError("a passage needs a field of plain text; use search for Markdown")
        if self.side_by_side and len({name in self.reader for name in self.side_by_side}) > 1:
            raise ValueError("fields side by side must be for the same people")
        for name in self.leave_out:
            if name.lower() in map(str.lower, self.named):
                raise ValueError(f"{name!r} is in use, so it cannot be left out")
        return self

    @property
    def named(self) -> list[str]:
        offsets = [self.passage.start, self.passage.end] if self.passage else []
        offsets += [column for at in self.open_at.values() for column in at.columns.values()]
        return list(dict.fromkeys(filter(None, [*self.reader, *self.adjudicator, self.id, self.group, *offsets])))

    @property
    def uses(self) -> dict[str, Any]:
        """What the first import settles."""
        return self.model_dump(exclude={"mask"})

    @cached_property
    def fields(self) -> list[Field]:
        displays = dict.fromkeys(self.markdown, Field.Display.MARKDOWN) | dict.fromkeys(self.table, Field.Display.TABLE)
        displays |= dict.fromkeys(self.media, Field.Display.MEDIA)
        return [
            Field(
                name=name,
                place=place,
                audience=Field.Audience.READER if name in self.reader else Field.Audience.ADJUDICATOR,
                display=displays.get(name, Field.Display.TEXT),
                paired=name in (self.side_by_side or []),
                offsets=[self.passage.start, self.passage.end] if self.passage and self.passage.field == name else [],
                search=self.search,
                mask=self.mask.get(name, []),
            )
            for place, name in enumerate(self.reader + self.adjudicator)
        ]
