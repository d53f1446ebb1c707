"""A PDF as pictures of its pages, and the words on them. The file itself, and all that hides in it, stays behind."""

import json
import re
import threading
import unicodedata
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium

from doubleread.media.base import About, Put, Unusable
from doubleread.media.pixels import encoded

WIDTH, MOST_HEIGHT, MOST_PAGES = 1600, 8000, 2000
Word = tuple[str, int, int, int, int, int]  # its text, its page from 0, and its left, top, width and height
_one_at_a_time = threading.Lock()  # PDFium is not safe for threads


def _words(page: Any, number: int, bitmap: Any) -> list[Word]:
    layer, place, found = page.get_textpage(), bitmap.get_posconv(page), []
    codes = (pdfium.raw.FPDFText_GetUnicode(layer, index) for index in range(layer.count_chars()))
    text = "".join(chr(code) if code < 0x110000 and chr(code).isprintable() else " " for code in codes)
    for word in re.finditer(r"\S+", text):
        boxes = [layer.get_charbox(index, loose=True) for index in (word.start(), word.end() - 1)]
        xs, ys = zip(*(place.to_bitmap(*corner) for box in boxes for corner in (box[:2], box[2:])), strict=True)
        if max(xs) > 0 and min(xs) < bitmap.width and max(ys) > 0 and min(ys) < bitmap.height:
            found.append((word[0], number, min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)))
    return found


def prepare(path: Path, put: Put) -> About:
    sizes, words = [], []
    with _one_at_a_time:
        try:
            document = pdfium.PdfDocument(path)
        except pdfium.PdfiumError as error:
            raise Unusable("needs a password" if "password" in str(error) else "is a damaged PDF") from None
        with document:
            if len(document) > MOST_PAGES:
                raise Unusable(f"has more than {MOST_PAGES:,} pages")
            document.init_forms()
            for number, page in enumerate(document):
                bitmap = page.render(min(WIDTH / page.get_width(), MOST_HEIGHT / page.get_height()))
                put(str(number), encoded(bitmap.to_pil().convert("RGB")))
                sizes.append([bitmap.width, bitmap.height])
                words += _words(page, number, bitmap)
                bitmap.close()
                page.close()
    put("words", json.dumps({"pages": sizes, "words": words}, separators=(",", ":")).encode())
    return {"kind": "document", "type": "image/png", "frames": len(sizes)}


def _letters(text: str) -> str:
    """Without what line breaks, hyphens, ligatures and quotation marks change."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).lower()))


def locate(words: list[Word], quote: str, page: int) -> list[int] | None:
    """Its first and last word, where it first stands from that page on."""
    parts = [_letters(word[0]) if word[1] >= page else "" for word in words]
    ends, at = list(accumulate(map(len, parts))), "".join(parts).find(wanted := _letters(quote))
    return [bisect_right(ends, at), bisect_right(ends, at + len(wanted) - 1)] if wanted and at >= 0 else None
