from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from json import dumps
from typing import Any

from apps.items import media
from doubleread import identifiers


@dataclass(frozen=True)
class Field:
    """A field that someone is shown. Every other field of an item is hidden: that is the evidence boundary."""

    class Audience(StrEnum):
        READER = "reader"
        ADJUDICATOR = "adjudicator"

    class Display(StrEnum):
        TEXT = "text"
        MARKDOWN = "markdown"
        TABLE = "table"
        MEDIA = "media"

    name: str
    place: int  # among the shown fields
    audience: Audience
    display: Display
    paired: bool  # shown beside the other paired field
    offsets: Sequence[str]  # the two columns that locate a passage in it, if any
    search: Sequence[str]  # terms to highlight
    mask: Sequence[identifiers.Kind]

    @property
    def is_media(self) -> bool:
        return self.display == self.Display.MEDIA

    def value(self, content: Mapping[str, Any]) -> Any:
        """As it is shown."""
        return media.in_words(media.medium(content, self.name)) if self.is_media else self.exported(content)

    def exported(self, content: Mapping[str, Any]) -> Any:
        """A medium goes by its path."""
        return self._masked(content.get(self.name)) if self.mask else content.get(self.name)

    def _masked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {identifiers.mask(key, self.mask): self._masked(part) for key, part in value.items()}
        if isinstance(value, list):
            return [self._masked(part) for part in value]
        masked = identifiers.mask(as_text(value), self.mask)
        return value if masked == as_text(value) else masked


def values(fields: Sequence[Field], content: Mapping[str, Any]) -> dict[str, Any]:
    return {field.name: field.value(content) for field in fields}


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else dumps(value, ensure_ascii=False)
