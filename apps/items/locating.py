"""Where a medium opens, from the item's own columns."""

from collections.abc import Callable, Mapping
from importlib import import_module
from math import inf, isfinite
from typing import Any

from apps.core.shapes import Name, Shape
from apps.items.fields import as_text
from doubleread.media.base import About, Unusable

REGION = ("x", "y", "width", "height")
FOR_KIND = {"picture": {*REGION, "slice"}, "clip": {"start", "end"}, "document": {"page", "quote"}}


class OpenAt(Shape):
    """Each names a column. Slices and pages count from 1, and times are seconds or m:ss."""

    x: Name | None = None
    y: Name | None = None
    width: Name | None = None
    height: Name | None = None
    slice: Name | None = None
    start: Name | None = None
    end: Name | None = None
    page: Name | None = None
    quote: Name | None = None

    @property
    def columns(self) -> dict[str, str]:
        return self.model_dump(exclude_none=True)


def _number(name: str, cell: str) -> float:
    try:
        parts = [float(part.replace(",", ".")) for part in cell.split(":")]
    except ValueError:
        parts = [-1]
    if not all(isfinite(part) and part >= 0 for part in parts) or len(parts) > (3 if name in ("start", "end") else 1):
        raise Unusable(f"cannot open at the {name} {cell[:40]!r}")
    return sum(part * 60**place for place, part in enumerate(reversed(parts)))


def located(about: About, open_at: OpenAt, content: Mapping[str, Any], read: Callable[[str], Any]) -> dict[str, Any]:
    cells = {name: as_text(content.get(column)).strip() for name, column in open_at.columns.items()}
    cells = {name: cell for name, cell in cells.items() if cell and name in FOR_KIND[about["kind"]]}
    quote, given, at = (
        cells.pop("quote", ""),
        {name: _number(name, cell) for name, cell in cells.items()},
        dict[str, Any](),
    )
    for name in given.keys() & {"slice", "page"}:
        if given[name] % 1 or not 1 <= given[name] <= about["frames"]:
            raise Unusable(f"has no {name} {cells[name]}; they go from 1 to {about['frames']:,}")
        at["frame"] = int(given[name]) - 1
    if given.keys() & REGION:
        x, y, width, height = (given.get(name, 0.0) for name in REGION)
        if not (given.keys() >= {"x", "y"} and x < about["width"] and y < about["height"]):
            raise Unusable(
                f"is {about['width']} by {about['height']} pixels, and the region's x and y are not within it"
            )
        at["region"] = [x, y, min(width, about["width"] - x), min(height, about["height"] - y)]
    if given.keys() & {"start", "end"}:
        start, end = at["segment"] = [given.get("start", 0.0), min(given.get("end", inf), float(about["seconds"]))]
        if start >= end:
            raise Unusable(f"lasts {about['seconds']:.1f} seconds, and the segment is not within it")
    if quote:
        every = read("words")["words"]
        found = import_module("doubleread.media.documents").locate(every, quote, at.get("frame", 0))
        if found and every[found[0]][1] == at.get("frame", every[found[0]][1]):
            at |= {"words": found, "frame": every[found[0]][1]}
        elif "frame" not in at:  # a scanned page has no words, but can still be opened
            raise Unusable("does not hold the passage that the row quotes; give its page instead")
    return at
