"""Text that looks like an identifier. It finds shapes, not names or places: an aid, and not de-identification."""

import re
from collections.abc import Collection, Iterator
from typing import Literal

Kind = Literal["email", "date", "phone", "record"]
NAMES: dict[Kind, str] = {
    "email": "E-mail addresses",
    "phone": "Phone numbers",
    "date": "Dates",
    "record": "Record numbers",
}

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|(?-i:May|MAY)|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b\.?"
)
_DAY, _YEAR = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:1[89]|20)\d\d"
_NTH = rf"{_DAY}(?:st|nd|rd|th|\.)?"
_CALLED = r"(?:MRN|NHS|SSN|ID|patient|record|account|accession|case|claim|policy|file)"
# Every repeat is bounded, so the time taken grows only with the text. Where two match, the first wins.
_SHAPES: dict[Kind, list[str]] = {
    "email": [r"[\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"],
    "date": [
        rf"{_YEAR}[-/.]{_DAY}[-/.]{_DAY}(?!\d)",
        rf"{_DAY}[-/.]{_DAY}[-/.]{_YEAR}(?!\d)",
        rf"{_DAY}/{_DAY}/\d\d(?![\d/])",
        r"[0-3]\d[-.][0-3]\d[-.]\d\d(?![-.]?\d)",  # in full, since 4.2.10 is a clause
        rf"{_NTH}(?: of | day of |[ -])?{_MONTH}(?:,? ?{_YEAR}|-(?:{_YEAR}|\d\d))?(?!\d)",
        rf"{_MONTH} (?:{_NTH}(?:,? {_YEAR})?|{_YEAR})(?!\d)",
    ],
    "phone": [
        r"\+[1-9](?:[ ().-]{0,2}\d){7,14}(?!\d)",
        r"(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?!\d)",
        r"(?!\d{3}-\d\d-\d{4})\(?0[1-9]\d{0,3}\)?[ /-]\d(?:[ -]?\d){5,8}(?!\d)",
    ],
    "record": [
        rf"{_CALLED}(?: (?:no\.?|number|ID))?[ :#]{{1,3}}[A-Z/-]{{0,5}}(?:\d\d[/-])?\d{{4}}[\w/-]{{0,20}}",
        r"\d{3}-\d\d-\d{4}(?!\d)",
        r"(?<![$£€])(?:[A-Z]{1,4}[-_]?)?(?:\d\d-)?\d{6,20}(?![.,]?\d)",
    ],
}
_ANY = "|".join(f"(?P<{kind}>{'|'.join(shapes)})" for kind, shapes in _SHAPES.items())
_PATTERN = re.compile(rf"(?<!\w)(?<!\d[.,])(?:{_ANY})", re.IGNORECASE)
# Every shape holds a digit or an @ near its start. Looking only around those is many times quicker.
_CLUES = re.compile(r"[0-9@](?:[^0-9@]{0,150}[0-9@])*+")
_REACH = 70


def find(text: str) -> Iterator[tuple[Kind, int, int]]:
    """The kind, start and end of each likely identifier."""
    for clues in _CLUES.finditer(text):
        for match in _PATTERN.finditer(text, max(0, clues.start() - _REACH), clues.end() + _REACH):
            yield match.lastgroup, match.start(), match.end()  # type: ignore[misc]


def mask(text: str, kinds: Collection[Kind]) -> str:
    """The text keeps its length, so that offsets into it still hold."""
    parts, done = [], 0
    for kind, start, end in find(text):
        if kind in kinds:
            parts += [text[done:start], "█" * (end - start)]
            done = end
    return "".join([*parts, text[done:]])
