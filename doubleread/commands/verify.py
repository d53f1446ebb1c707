"""`doubleread verify`: a release against its manifest and, where the project lives, against the record."""

import argparse
import os
import sys
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from doubleread import launcher, manifests


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="doubleread verify", description="Exits 0 only if a release is as it was made."
    )
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument(
        "--live", action="store_true", help="fail unless this instance's log and reads can be checked too"
    )
    options = parser.parse_args(argv)
    manifest, faults = manifests.check_folder(options.folder)
    if faults:
        sys.exit("\n  ".join([f"{options.folder} does not match its manifest:", *faults]))
    print(f"Every file matches the manifest, whose SHA-256 is {sha256(manifest).hexdigest()}.")
    # Someone who was only handed the folder gets no database made for them.
    if os.environ.get("DATABASE_URL") or any(launcher.data_folder().glob("*.sqlite3")):
        launcher.manage(["verify_live", *["--live"] * options.live, "--", str(options.folder)])
    elif options.live:
        sys.exit("There is no Doubleread database here to check it against.")
    else:
        print("There is no Doubleread database here, so no log or reads were checked.", file=sys.stderr)
