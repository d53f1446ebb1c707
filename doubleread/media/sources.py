"""Which files make up one piece of evidence, and what kind it is."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from doubleread.media.base import About, Put, Unusable
from doubleread.media.files import Files, suffix

SERIES = "#series"  # after a file's path: all the slices of its series that lie beside it
CLIPS = {".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".mpg", ".mpeg", ".wmv", ".ogv"}
CLIPS |= {".wav", ".mp3", ".m4a", ".aac", ".flac", ".ogg", ".oga", ".opus", ".aif", ".aiff", ".wma"}
IMAGES = {".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".gif"}
NOTES = {"", ".txt", ".md", ".xml", ".ini", ".inf"}
SUFFIXES = CLIPS | IMAGES | {".pdf", ".dcm", ".dicom"}


def is_dicom(name: str, start: bytes) -> bool:
    return start[128:132] == b"DICM" or suffix(name) in (".dcm", ".dicom")


class Sources:
    def __init__(self, files: Files) -> None:
        self.files = files
        self._stacks: dict[str, list[list[str]]] = {}

    def _grouped(self, folder: str) -> list[list[str]]:
        """A folder's own files, with the slices of each DICOM series together."""
        if folder not in self._stacks:
            found, dicom = defaultdict(list), set()
            for path in self.files.walk(folder, below=False):
                key = None
                with suppress(Exception):  # `prepare` says what is wrong with it
                    if suffix(path) not in CLIPS | IMAGES:
                        with self.files.open(path) as file:
                            if is_dicom(path, file.read(132)):
                                dicom.add(path)
                                file.seek(0)
                                key = import_module("doubleread.media.dicom").series_key(file)
                found[key or path].append(path)
            # Beside DICOM, an export has files of its own. Elsewhere a strange file is refused by its name.
            self._stacks[folder] = [
                paths
                for paths in found.values()
                if paths[0] in dicom or suffix(paths[0]) in SUFFIXES or not (dicom or suffix(paths[0]) in NOTES)
            ]
        return self._stacks[folder]

    def every(self) -> Iterator[str]:
        """For an import with no table: each piece of evidence, as a table would name it."""
        for folder in dict.fromkeys(path[: path.rfind("/") + 1] for path in self.files.walk()):
            stacks = self._grouped(folder)
            for first, *others in stacks:
                yield first if not others else folder.rstrip("/") if folder and len(stacks) == 1 else first + SERIES

    def paths(self, written: str) -> list[str]:
        found = self.files.find(written.removesuffix(SERIES))
        if found.endswith("/"):
            stacks = self._grouped(found)
            if len(stacks) != 1:
                hint = f"; name one, as in {stacks[0][0]}{SERIES}" if stacks else ""
                raise Unusable(f"is a folder that holds {len(stacks)} series or files, and not one{hint}")
            return stacks[0]
        beside = self._grouped(found[: found.rfind("/") + 1]) if written.endswith(SERIES) else []
        return next((paths for paths in beside if found in paths), [found])


def prepare(name: str, copies: Sequence[Path], put: Put) -> About:
    """Each decoder is imported only when it is needed, since they are large."""
    with copies[0].open("rb") as file:
        start = file.read(1024)
    kind = "documents" if b"%PDF-" in start else "clips" if suffix(name) in CLIPS else "images"
    kind = "dicom" if is_dicom(name, start) else kind
    if kind == "clips" and not find_spec("av"):
        raise Unusable("is video or audio, which needs the `clips` extra: pip install '.[clips]'")
    failures: list[Exception] = []

    def store(part: str, data: bytes) -> None:
        try:
            put(part, data)
        except Exception as failure:
            failures.append(failure)
            raise

    try:
        return import_module(f"doubleread.media.{kind}").prepare(copies if kind == "dicom" else copies[0], store)  # type: ignore[no-any-return]
    except Exception as fault:  # a decoder can raise anything at a damaged file
        if failures or isinstance(fault, Unusable):
            raise (failures or [fault])[0] from None
        raise Unusable("is damaged, or is of a kind that cannot be shown") from fault
