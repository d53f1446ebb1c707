"""A workbook's sheets, as rows of text."""

import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from functools import cache, cached_property
from itertools import islice
from lzma import LZMAError
from string import digits
from xml.etree.ElementTree import Element, ParseError
from zipfile import BadZipFile, ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from doubleread.tables.limits import MAX_SHARED_TEXTS, MAX_SHEET_CHARACTERS, MAX_SHEET_ROWS, MAX_SHEETS
from doubleread.tables.source import Source
from doubleread.tables.xlsx.archive import WorkbookError, check_size, children, links, listing, local_name, too_large
from doubleread.tables.xlsx.cells import iso_date, number_writer, plain_number, text_of, unescaped

NOT_CALCULATED = "#NOT CALCULATED"

_TRUE = ("1", "true")
_MAX_STYLES = 1 << 16  # Excel's own limit is just below.
# The built-in dates of East Asian editions are not in openpyxl's list.
_FORMATS = dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd") | BUILTIN_FORMATS
# `zipfile` has no single error for a broken archive, and a missing part or a bad number raises a built-in one.
_DAMAGE = (BadZipFile, zlib.error, LZMAError, EOFError, OSError, RuntimeError, ParseError)
_BAD_CONTENT = (LookupError, ValueError, OverflowError)


@contextmanager
def open_workbook(source: Source) -> Iterator["Workbook"]:
    try:
        with source.open() as file, ZipFile(file) as archive:
            check_size(archive, source.path.stat().st_size)
            with closing(Workbook(source, archive)) as workbook:
                yield workbook
    except WorkbookError as error:
        raise source.error(None, str(error)) from None
    except (*_DAMAGE, *_BAD_CONTENT) as error:
        cause = "the workbook is damaged or incomplete; open it in a spreadsheet program and save it as xlsx or CSV"
        raise source.error(None, cause) from error


class Workbook:
    def __init__(self, source: Source, archive: ZipFile) -> None:
        self._source, self._archive = source, archive
        main = _main_part(archive)
        linked = links(archive, main)
        self._parts = dict(linked.values())
        self.sheets: dict[str, str] = {}  # The part of each, by name.
        self._visible = []
        for count, sheet in enumerate(listing(archive, main, "sheets"), start=1):
            if count > MAX_SHEETS:
                raise too_large(f"{MAX_SHEETS:,} sheets")
            link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
            kind, part = linked.get(link, ("", ""))
            if kind == "worksheet":
                self.sheets[sheet.attrib["name"]] = part
                if sheet.get("state", "visible") == "visible":
                    self._visible.append(sheet.attrib["name"])
        self._epoch, self._awaits_calculation = WINDOWS_EPOCH, False
        for setting in listing(archive, main, "workbook"):
            if local_name(setting) == "workbookPr" and setting.get("date1904") in _TRUE:
                self._epoch = MAC_EPOCH
            self._awaits_calculation |= setting.get("fullCalcOnLoad") in _TRUE
        self._texts: list[str] = []
        self._unread_texts = self._listing("sharedStrings", "sst")

    def close(self) -> None:
        self._unread_texts.close()

    def filled_sheets(self) -> list[str]:
        # A cell that is only formatted has no children.
        return [name for name in self._visible if any(len(cell) for _, row in self._rows(name) for cell in row)]

    def rows(self, sheet: str) -> Iterator[tuple[int, dict[int, str]]]:
        """Each row that is not empty: its number, and the text of its cells by column, counted from 0."""
        characters = 0
        for number, row in self._rows(sheet):
            cells, column = {}, -1
            for cell in row:
                reference = cell.get("r")
                column = _column(reference.rstrip(digits)) if reference else column + 1
                if len(cell) and (text := self._text(cell)):
                    cells[column] = text
                    characters += len(text)
            if characters > MAX_SHEET_CHARACTERS:
                raise too_large(f"{MAX_SHEET_CHARACTERS:,} characters in a sheet")
            if any(map(str.strip, cells.values())):
                yield number, cells

    def _rows(self, sheet: str) -> Iterator[tuple[int, Element]]:
        part = self._archive.getinfo(self.sheets[sheet])
        with self._archive.open(part) as stream:
            self._source.watch(stream, part.file_size)
            number = 0
            for count, row in enumerate(children(stream, "sheetData"), start=1):
                number = int(row.get("r") or number + 1)
                if max(count, number) > MAX_SHEET_ROWS:
                    raise too_large(f"{MAX_SHEET_ROWS:,} rows in a sheet")
                yield number, row

    def _text(self, cell: Element) -> str:
        kind, stored, formula = cell.get("t", "n"), None, False
        for part in cell:
            if part.tag.endswith("}v"):
                stored = part.text or ""
            elif part.tag.endswith("}is"):
                return text_of(part)
            elif part.tag.endswith("}f"):
                formula = True
        if formula and self._is_placeholder(kind, stored):
            return NOT_CALCULATED
        if not stored:
            return ""
        match kind:
            case "s":
                return self._shared_text(int(stored))
            case "n":
                return self._number_writers.get(cell.get("s", "0"), plain_number)(stored)
            case "b":
                return "TRUE" if stored in _TRUE else "FALSE"
            case "d" if "-" in stored:
                return iso_date(datetime.fromisoformat(stored).replace(tzinfo=None))
        return unescaped(stored)  # A formula's text, or an error such as #N/A.

    def _is_placeholder(self, kind: str, stored: str | None) -> bool:
        """Libraries that write formulas store nothing for the result, or store 0 and ask for a calculation."""
        return stored is None or (not stored and kind != "str") or (stored == "0" and self._awaits_calculation)

    def _shared_text(self, index: int) -> str:
        """Texts are mostly listed in the order of their use, so a preview reads only the first."""
        if index >= MAX_SHARED_TEXTS:
            raise too_large(f"{MAX_SHARED_TEXTS:,} different texts")
        if index >= len(self._texts):
            self._texts.extend(map(text_of, islice(self._unread_texts, index - len(self._texts) + 100)))
        return self._texts[index]

    @cached_property
    def _number_writers(self) -> dict[str, Callable[[str], str]]:
        """By style number, as a cell writes it."""
        codes = dict(_FORMATS)
        for custom in islice(self._listing("styles", "numFmts"), _MAX_STYLES):
            codes[int(custom.attrib["numFmtId"])] = custom.get("formatCode", "")[:255]  # Excel allows no more.
        return {
            str(index): number_writer(codes.get(int(style.get("numFmtId", 0)), ""), self._epoch)
            for index, style in enumerate(islice(self._listing("styles", "cellXfs"), _MAX_STYLES))
        }

    def _listing(self, kind: str, parent: str) -> Generator[Element]:
        if kind in self._parts:
            yield from listing(self._archive, self._parts[kind], parent)


def _main_part(archive: ZipFile) -> str:
    names = archive.namelist()
    main = dict(links(archive, "").values()).get("officeDocument", "") if "_rels/.rels" in names else ""
    if main.endswith(".xml") and not main.startswith(("word/", "ppt/")):
        return main
    if "content.xml" in names:
        raise WorkbookError("this is an OpenDocument file (ods), which cannot be read; save it as xlsx or CSV")
    if main.endswith(".bin"):
        raise WorkbookError("this is a binary workbook (xlsb), which cannot be read; save it as xlsx or CSV")
    raise WorkbookError("this is a zip archive or a document, not an xlsx workbook; unpack it, or save it as CSV")


@cache
def _column(letters: str) -> int:
    return column_index_from_string(letters) - 1
