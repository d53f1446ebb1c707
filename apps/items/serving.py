"""Sending one part of a medium to someone who may see it."""

import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from django.http import HttpResponse

from apps.core.errors import NotFound
from apps.items import media
from apps.items.fields import Field

# A player that has enough stops reading, and would hold one of the server's threads.
MOST_AT_ONCE = 4_000_000
OTHER_PARTS = {"wave": "image/png", "words": "application/json"}


def _bytes(name: str, start: int = 0, end: int | None = None) -> bytes:
    with media.storage().open(name) as file:
        if end is not None and hasattr(file, "obj"):  # S3's file would first fetch the whole of itself
            return file.obj.get(Range=f"bytes={start}-{end - 1}")["Body"].read()  # type: ignore[no-any-return]
        file.seek(start)
        return file.read(-1 if end is None else end - start)  # type: ignore[no-any-return]


def _ranged(name: str, wanted: str) -> HttpResponse:
    found = re.fullmatch(r"bytes=(\d{0,15})-(\d{0,15})", wanted)
    if not (found and any(found.groups())):
        return HttpResponse(_bytes(name))
    size, (first, last) = media.storage().size(name), found.groups()
    start = int(first) if first else max(0, size - int(last))
    end = min(size, int(last) + 1 if first and last else start + MOST_AT_ONCE if first else size)
    if start >= end:
        return HttpResponse(status=416, headers={"Content-Range": f"bytes */{size}"})
    return HttpResponse(
        _bytes(name, start, end), status=206, headers={"Content-Range": f"bytes {start}-{end - 1}/{size}"}
    )


def part_of(fields: Sequence[Field], content: Mapping[str, Any], place: int, part: str, range: str) -> HttpResponse:
    """`fields` are those that the caller may see. A part is a frame's number from 0, with `.values` for true values."""
    about = next((media.medium(content, one.name) for one in fields if one.place == place and one.is_media), None)
    frame = re.fullmatch(r"(0|[1-9][0-9]{0,4})(\.values)?", part)
    if about is None or not (part in OTHER_PARTS or (frame and ("window" in about or not frame[2]))):
        raise NotFound
    name = f"{about['folder']}/{frame[1] if frame else part}"
    try:
        response = HttpResponse(_bytes(name)) if "window" in about else _ranged(name, range)
    except FileNotFoundError:
        raise NotFound from None
    response["Content-Type"] = OTHER_PARTS.get(part) or about.get("type", "image/png")
    if frame and frame[2]:
        response["Content-Type"], response["Content-Encoding"] = "application/octet-stream", "gzip"
    elif "window" in about:
        pixels = import_module("doubleread.media.pixels")
        values = pixels.unpacked(response.content, about["width"], about["height"])
        response.content = pixels.encoded(pixels.windowed(values, *about["window"], inverted=about["inverted"]))
    else:
        response["Accept-Ranges"] = "bytes"
    return response
