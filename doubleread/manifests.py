"""A release's manifest: writing it, and checking a folder against it. It needs no database."""

import json
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from doubleread.errors import InputError

MANIFEST, ITS_HASH, SIGNATURES = "manifest.json", "manifest.sha256", "signatures.json"
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}  # what file managers leave behind
FORMAT = 1


def as_json(value: Any) -> bytes:
    return (json.dumps(value, ensure_ascii=False, indent=2, allow_nan=False) + "\n").encode()


def described(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return {"sha256": file_digest(file, "sha256").hexdigest(), "bytes": path.stat().st_size}


def _hash_line(manifest: bytes) -> bytes:
    return f"{sha256(manifest).hexdigest()}  {MANIFEST}\n".encode()


def _files(folder: Path) -> dict[str, Path]:
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if not path.is_dir()}
    return {
        name: found[name]
        for name in sorted(found.keys() - {MANIFEST, ITS_HASH, SIGNATURES})
        if found[name].name not in LITTER
    }


def write_manifest(folder: Path, about: dict[str, Any]) -> bytes:
    """Of every file that is in the folder."""
    manifest = as_json(
        {"format": FORMAT, **about, "files": {name: described(path) for name, path in _files(folder).items()}}
    )
    (folder / MANIFEST).write_bytes(manifest)
    (folder / ITS_HASH).write_bytes(_hash_line(manifest))
    return manifest


def signatures_file(signatures: list[dict[str, Any]]) -> bytes:
    """They come after the manifest, which they name, so the file carries its own hash."""
    return as_json({"signatures": signatures, "sha256": sha256(as_json(signatures)).hexdigest()})


def signatures_in(folder: Path) -> list[dict[str, Any]] | None:
    """None if the file has been changed."""
    if not (folder / SIGNATURES).exists():
        return []
    try:
        written = (folder / SIGNATURES).read_bytes()
        signatures = list(map(dict, json.loads(written)["signatures"]))
        return signatures if signatures_file(signatures) == written else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def check_folder(folder: Path) -> tuple[bytes, list[str]]:
    """The manifest, and all that does not match it."""
    try:
        manifest = (folder / MANIFEST).read_bytes()
        listed = dict(json.loads(manifest)["files"])
    except OSError as error:
        raise InputError(str(folder / MANIFEST), None, f"it cannot be read: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise InputError(str(folder / MANIFEST), None, "it has been changed, or is not a release's manifest") from None
    if isinstance(version := json.loads(manifest).get("format"), int) and version > FORMAT:
        raise InputError(str(folder / MANIFEST), None, f"its format {version} needs a newer Doubleread than this one")
    present, faults = _files(folder), []
    if not (folder / ITS_HASH).is_file():
        faults.append(f"{ITS_HASH} is missing")
    elif (folder / ITS_HASH).read_bytes() != _hash_line(manifest):
        faults.append(f"{MANIFEST} does not match {ITS_HASH}")
    for name, expected in listed.items():
        if name not in present or not present[name].is_file():
            faults.append(f"{name} is missing")
        elif described(present[name]) != expected:
            faults.append(f"{name} has been changed")
    faults += [f"{name} is not in the manifest" for name in present if name not in listed]
    signatures = signatures_in(folder)
    if signatures is None:
        faults.append(f"{SIGNATURES} has been changed")
    elif any(one.get("manifest_sha256") != sha256(manifest).hexdigest() for one in signatures):
        faults.append(f"{SIGNATURES} holds a signature of another manifest")
    return manifest, faults
