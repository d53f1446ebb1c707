"""Checking the shape of what users send: request bodies and study files."""

import re
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError

from apps.core.errors import Invalid

S = TypeVar("S", bound="Shape")


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL character")
    return text


def _slug(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", text):
        raise ValueError(f"{text!r} cannot stand in an address: use up to 60 letters, digits, - and _")
    return text


Slug = Annotated[str, AfterValidator(_slug)]
Text = Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_storable)]
Name = Annotated[Text, StringConstraints(min_length=1, max_length=200)]
Paragraph = Annotated[Text, StringConstraints(max_length=5000)]


class Shape(BaseModel):
    # A misspelt key must not pass for a default.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def parse(shape: type[S], data: Any) -> S:
    """`data` is a request's body, as bytes of JSON, or Python values."""
    try:
        return shape.model_validate_json(data or "{}") if isinstance(data, bytes) else shape.model_validate(data)
    except ValidationError as error:
        place, cause = explain(error)
        raise Invalid("invalid", f"{place}: {cause}" if place else cause) from None


def explain(faults: ValidationError) -> tuple[str, str]:
    """The place and the cause of the first fault. Lists count from 1, as people do."""
    # A misspelt key is also a missing one, and the misspelling is the news.
    error = min(faults.errors(), key=lambda error: error["type"] == "missing")
    place = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in error["loc"])
    place = re.sub(r"(questions\[\d+\])\.\w+", r"\1", place)  # pydantic adds a question's type, which is no key
    place = re.sub(r"allocation\.(rule|typed)", "allocation", place)
    causes = {
        "missing": "this is required",
        "extra_forbidden": "there is no such key",
        "model_type": "this should be a table of keys and values",
    }
    cause = causes.get(error["type"]) or error["msg"].removeprefix("Value error, ").replace("Input", "this", 1)
    if error["type"] == "too_short" and error.get("ctx", {}).get("min_length") == 1:
        cause = "this must not be empty"
    if error["type"] in ("literal_error", "enum"):
        cause += f", not {error['input']!r}"
    return place.lstrip("."), cause
