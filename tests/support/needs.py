import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED_DATA = ROOT.parent / "shared" / "data"
CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)

PRESENT = {
    "chromium": (CHROMIUM, "Chromium is not on PATH"),
    "git": (shutil.which("git") and (ROOT / ".git").exists(), "this is not a git checkout"),
    "postgresql": (os.environ.get("DATABASE_URL", "").startswith("postgres"), "DATABASE_URL names no PostgreSQL"),
    "redis": (os.environ.get("REDIS_URL"), "REDIS_URL is not set"),
    "data": (SHARED_DATA.is_dir(), "the public data sets are not beside the checkout"),
}


def need(*names):
    """Skip without these, except in CI, which lists what it provides."""
    for name in names:
        present, reason = PRESENT[name]
        if not present:
            promised = name in os.environ.get("DOUBLEREAD_TEST_NEEDS", "").split(",")
            (pytest.fail if promised else pytest.skip)(reason)
