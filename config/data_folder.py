import secrets
import sys
from pathlib import Path

from filelock import FileLock


def prepare(folder: Path) -> str:
    """Create the data folder if need be, private to its owner, and return the secret key kept in it."""
    key = folder / "secret-key"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / "secret-key.lock"):
            key.touch(mode=0o600)
            if not key.read_text():
                key.write_text(secrets.token_urlsafe(50))
            return key.read_text()
    except OSError as error:
        sys.exit(f"{folder}: cannot be used as the data folder: {error.strerror}. Name another in DOUBLEREAD_DATA.")
