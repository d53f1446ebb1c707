"""The XML parts of a workbook's zip archive, read within the limits."""

import posixpath
from collections.abc import Generator
from typing import IO
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser
from zipfile import ZipFile

from doubleread.tables.limits import FREELY_COMPRESSED_BYTES, MAX_COMPRESSION, MAX_SHEET_ROW_BYTES, MAX_WORKBOOK_BYTES

_BLOCK_BYTES = 1 << 14


class WorkbookError(Exception):
    """A fault of the whole workbook, in words for its owner."""


def check_size(archive: ZipFile, packed: int) -> None:
    # The stated sizes can be trusted: `zipfile` reads no further.
    size = sum(part.file_size for part in archive.infolist())
    if size > MAX_WORKBOOK_BYTES:
        raise too_large(f"{MAX_WORKBOOK_BYTES:,} bytes when unpacked")
    if size > max(FREELY_COMPRESSED_BYTES, MAX_COMPRESSION * packed):
        raise too_large(f"{MAX_COMPRESSION} times its own size when unpacked")


def too_large(limit: str) -> WorkbookError:
    return WorkbookError(f"the workbook exceeds the limit of {limit}; save the sheet as CSV")


def links(archive: ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the name of each part that `part` refers to, by id."""
    folder, name = posixpath.split(part)
    found = {}
    for link in listing(archive, posixpath.join(folder, "_rels", f"{name}.rels"), "Relationships"):
        target = posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
        found[link.attrib["Id"]] = (posixpath.basename(link.attrib["Type"]), target)
    return found


def listing(archive: ZipFile, part: str, parent: str) -> Generator[Element]:
    with archive.open(part) as stream:
        yield from children(stream, parent)


def children(stream: IO[bytes], parent: str) -> Generator[Element]:
    """The children of the root or of the root's child, whichever is called `parent`, each forgotten once yielded."""
    # Unlike `iterparse`, taking finished elements from the growing tree costs no event for every cell.
    builder = TreeBuilder()
    document = builder.start("document", {})
    parser = XMLParser(target=builder)
    holder, unfinished = None, 0
    while block := stream.read(_BLOCK_BYTES):
        # No workbook has a DOCTYPE, whose entities could swell past every limit. It would come before the root.
        if not len(document) and (unfinished or b"<!DOCTYPE" in block.replace(b"\0", b"")):
            raise ParseError("a DOCTYPE, or no root")
        parser.feed(block)
        unfinished += len(block)
        if unfinished > MAX_SHEET_ROW_BYTES:
            raise too_large(f"{MAX_SHEET_ROW_BYTES:,} bytes in one row")
        if holder is None:
            holder = next((one for root in document for one in (root, *root) if local_name(one) == parent), None)
        if holder is None:
            continue
        if holder is not document[0] and holder is not document[0][-1]:
            while stream.read(_BLOCK_BYTES):  # Only at its end is a part's checksum verified.
                pass
            break
        if finished := holder[:-1]:
            del holder[:-1]
            unfinished = 0
            yield from finished
    else:
        parser.close()
    yield from () if holder is None else holder


def local_name(element: Element) -> str:
    """Strict and transitional workbooks differ in their namespaces."""
    return element.tag.rpartition("}")[2]
