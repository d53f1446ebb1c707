"""`doubleread agreement`: agreement for any table of item_id,reader,label."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from doubleread.commands.agreement_report import report
from doubleread.commands.reads_file import load_reads
from doubleread.stats import MAX_LABELS, agreement
from doubleread.tables import fold


def main(argv: Sequence[str]) -> None:
    options = _parser().parse_args(argv)
    reads = load_reads(
        options.file,
        encoding=options.encoding,
        sheet=options.sheet,
        scale=options.ordinal or options.labels,
        only={"question": options.question, "round": options.round, "guideline_version": options.guideline_version},
    )
    for note in reads.notes:
        print(f"{options.file}: {note}", file=sys.stderr)
    result = agreement(
        reads.items,
        reads.readers,
        reads.labels,
        categories=options.ordinal or options.labels,
        ordered=options.ordinal is not None,
    )
    print(json.dumps(result, allow_nan=False) if options.json else report(result))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="doubleread agreement", description="How far readers agree, with intervals.")
    parser.add_argument("file", type=Path, metavar="READS.csv", help="CSV, JSON or xlsx with item_id, reader, label")
    known = parser.add_mutually_exclusive_group()
    known.add_argument("--ordinal", type=_scale, metavar="A,B,C", help="every level of an ordered scale, in order")
    known.add_argument("--labels", type=_scale, metavar="A,B,C", help="every label offered, unused ones too")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the report")
    parser.add_argument("--encoding", metavar="NAME", help="needed only beyond UTF-8, UTF-16 and Windows-1252")
    parser.add_argument("--sheet", metavar="NAME", help="needed if several sheets of a workbook have these columns")
    export = parser.add_argument_group("choosing rows from a reads export")
    export.add_argument("--question", metavar="KEY", help="needed if there are several")
    export.add_argument("--guideline-version", metavar="N", help="needed if there are several")
    export.add_argument("--round", metavar="SLUG", help="default: all rounds together")
    return parser


def _scale(text: str) -> list[str]:
    levels = [level.strip() for level in text.split(",")]
    if not 2 <= len(levels) <= MAX_LABELS or not all(levels):
        raise argparse.ArgumentTypeError(f"give 2 to {MAX_LABELS:,} labels between commas, such as low,medium,high")
    if len(set(map(fold, levels))) < len(levels):
        raise argparse.ArgumentTypeError("a label is named twice")
    return levels
