"""One value for the many ways people type the same word."""

import unicodedata
from collections.abc import Iterable


def fold(text: str) -> str:
    """A key that is equal for texts differing only in case, white space or Unicode composition."""
    # Decomposing first makes case folding treat both forms of an accented letter alike.
    caseless = unicodedata.normalize("NFD", text).casefold()
    return " ".join(unicodedata.normalize("NFC", caseless).split())


class Spellings:
    """Folds a column of labels or strata to one spelling each: the known one, or else the first seen."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        # Exact texts are looked up first, which keeps apart known values such as `mM` and `mm`.
        self._by_text = {value.strip(): value.strip() for value in known}
        self._by_fold: dict[str, str] = {}
        for value in self._by_text:
            self._by_fold.setdefault(fold(value), value)

    def of(self, text: str) -> str:
        spelling = self._by_text.get(text)
        if spelling is None:
            stripped = text.strip()
            spelling = self._by_text.get(stripped) or self._by_fold.setdefault(fold(text), stripped)
            self._by_text[text] = spelling
        return spelling
