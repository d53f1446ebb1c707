"""Cached virtual environments for the harness and the peers."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "doubleread-bench"


def environment(name: str, requirements: tuple[str, ...]) -> Path:
    """Return a virtual environment that holds `requirements`, building it if need be."""
    venv = CACHE / f"{name}-{hashlib.sha256(repr(requirements).encode()).hexdigest()[:8]}"
    if (venv / "complete").exists():
        return venv
    print(f"Installing {' '.join(requirements)} into {venv}", file=sys.stderr)
    python = str(venv / "bin/python")
    if uv := shutil.which(CHECKOUT / ".tools/bin/uv") or shutil.which("uv"):
        create = [uv, "venv", "-q", "--no-project", "--python", sys.executable]
        # Compiled now, as pip does, so that it is not timed as start-up.
        install = [uv, "pip", "install", "-q", "--compile-bytecode", "--python", python]
    else:
        create, install = [sys.executable, "-m", "venv"], [python, "-m", "pip", "install", "-q"]
    shutil.rmtree(venv, ignore_errors=True)
    subprocess.run([*create, str(venv)], check=True, stdout=sys.stderr)
    subprocess.run([*install, *requirements], check=True, stdout=sys.stderr)
    (venv / "complete").touch()
    return venv
