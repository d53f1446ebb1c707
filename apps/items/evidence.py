"""An item's fields as the screen shows them, with the passages that matter already found."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.token import Token

from apps.items import media
from apps.items.fields import Field, as_text

MAX_HITS = 500

Span = tuple[int, int]


def passage(field: Field, content: Mapping[str, Any]) -> Span | None:
    """Where the item's own columns place its passage. Raises ValueError if they cannot be right."""
    written = [as_text(content.get(column)).strip() for column in field.offsets]
    if not any(written):
        return None
    length = len(as_text(content.get(field.name)))
    if all(
        re.fullmatch(r"[0-9]{1,9}(\.0*)?", number) for number in written
    ):  # a column with gaps is often saved as 7.0
        start, end = (int(float(number)) for number in written)
        if start < end <= length:
            return start, end
    raise ValueError(
        f"the passage from {written[0]!r} to {written[1]!r} is not within the {length} characters of {field.name}"
    )


@lru_cache(maxsize=64)
def _pattern(terms: tuple[str, ...]) -> re.Pattern[str]:
    """A term matches from the start of a word to its end, in the scripts that put spaces between words."""
    letter = r"[0-9A-Za-z\u00c0-\u052f]"

    def one(term: str) -> str:
        words = r"\s+".join(map(re.escape, term.rstrip("*").split())) or re.escape(term)
        return f"(?<!{letter}){words}{letter}*" if re.match(letter, term) else words

    return re.compile("|".join(map(one, sorted(terms, key=len, reverse=True))), re.IGNORECASE)


def _hits(text: str, terms: Sequence[str]) -> list[Span]:
    return [hit.span() for hit in islice(_pattern(tuple(terms)).finditer(text), MAX_HITS)] if terms else []


def _marked(text: str, spans: Iterable[Span], located: Span | None = None) -> str:
    parts, done = [], 0
    for start, end in spans:
        mark = "<mark data-located>" if (start, end) == located else "<mark>"
        parts += [escape(text[done:start]), mark, escape(text[start:end]), "</mark>"]
        done = end
    # A browser would drop a bare carriage return, and every later offset would be one too few.
    return "".join([*parts, escape(text[done:])]).replace("\r", "&#13;")


def _marked_token(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    return _marked(tokens[index].content, _hits(tokens[index].content, env["search"]))


# HTML stays text. Links and images do too: a browser looks up a link's host even before it is clicked.
_markdown = MarkdownIt("js-default").disable(["image", "link", "autolink", "reference"])
_markdown.add_render_rule("text", _marked_token)


def _html(field: Field, content: Mapping[str, Any]) -> SafeString:
    text = as_text(field.value(content))
    if field.display == Field.Display.MARKDOWN:
        # Alignment would be an inline style, which the content security policy refuses.
        html = _markdown.render(text, {"search": field.search})
        return SafeString(re.sub(r'<(t[hd]) style="text-align:\w+">', r"<\1>", html))
    spans = _hits(text, field.search)
    if located := passage(field, content):
        spans = sorted([located, *(span for span in spans if span[1] <= located[0] or span[0] >= located[1])])
    return SafeString(_marked(text, spans, located))


@dataclass
class Block:
    """One field, two side by side, a table of facts, or the media."""

    table: bool
    parts: list[tuple[Field | str, str]]
    media: bool = False  # then each part is what its viewer needs, as JSON


def blocks(fields: Iterable[Field], content: Mapping[str, Any], media_url: str = "") -> list[Block]:
    """Facts gather in one table, and media and paired fields in a row, each where its first field stands."""
    found: dict[str, Block] = {}
    for field in fields:
        if field.is_media:
            if about := media.medium(content, field.name):
                shown = json.dumps(media.for_a_viewer(about, f"{media_url}{field.place}/"))
                found.setdefault(media.KEY, Block(False, [], media=True)).parts.append((field, shown))
        elif field.display == Field.Display.TABLE:
            value = field.value(content)
            facts = value if isinstance(value, dict) else {field.name: value}
            found.setdefault(" table", Block(True, [])).parts += [(name, as_text(facts[name])) for name in facts]
        elif field.paired or as_text(content.get(field.name)).strip():
            found.setdefault(" pair" if field.paired else field.name, Block(False, [])).parts.append(
                (field, _html(field, content))
            )
    return list(found.values())
