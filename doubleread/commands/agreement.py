"""`doubleread agreement`: agreement for any table of item_id,reader,label, or with a column per reader."""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from doubleread.commands.agreement_report import number_report, report
from doubleread.commands.reads_file import load_reads
from doubleread.commands.wide import Wide
from doubleread.stats import MAX_LABELS, agreement, number_agreement
from doubleread.stats.columns import positions
from doubleread.tables import fold


def main(argv: Sequence[str]) -> None:
    options = _parser().parse_args(argv)
    scale = options.ordinal or options.labels
    reads = load_reads(
        options.file,
        encoding=options.encoding,
        sheet=options.sheet,
        scale=scale,
        only={"question": options.question, "round": options.round, "guideline_version": options.guideline_version},
        wide=Wide(options.item, options.readers, options.number),
        group=options.group,
        missing=options.missing,
    )
    for note in reads.notes:
        print(f"{options.file}: {note}", file=sys.stderr)
    item, reader = reads.item.codes, reads.reader.codes
    if reads.values is not None:
        measured = number_agreement(item, reader, reads.values, groups=reads.groups)
        print(json.dumps(measured, allow_nan=False) if options.json else number_report(measured))
        return
    categories = scale or sorted(reads.label.texts)
    label = positions(reads.label.texts, categories)[reads.label.codes]
    result = agreement(item, reader, label, categories=categories, ordered=bool(options.ordinal), groups=reads.groups)
    print(json.dumps(result, allow_nan=False) if options.json else report(result))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="doubleread agreement", description="How far readers agree, with intervals.")
    parser.add_argument(
        "file", type=Path, metavar="READS.csv", help="CSV, JSON or xlsx: item_id, reader, label, or a column per reader"
    )
    known = parser.add_mutually_exclusive_group()
    known.add_argument("--ordinal", type=label_list, metavar="A,B,C", help="every level of an ordered scale, in order")
    known.add_argument("--labels", type=label_list, metavar="A,B,C", help="every label offered, unused ones too")
    known.add_argument("--number", action="store_true", help="the reads are measurements, not labels")
    parser.add_argument("--group", metavar="COLUMN", help="resample whole groups, such as patients, for the intervals")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the report")
    parser.add_argument("--encoding", metavar="NAME", help="needed only beyond UTF-8, UTF-16 and Windows-1252")
    parser.add_argument("--sheet", metavar="NAME", help="needed if several sheets of a workbook have these columns")
    shape = parser.add_argument_group("needed only where the table's shape is unclear")
    shape.add_argument("--item", metavar="COLUMN", help="the column that names the items")
    shape.add_argument("--readers", type=_readers, metavar="A,B,C", help="the readers' columns in a wide table")
    shape.add_argument("--missing", action="append", metavar="TEXT", help="a text that means no read, such as NA")
    export = parser.add_argument_group("choosing rows from a reads export")
    export.add_argument("--question", metavar="KEY", help="needed if there are several")
    export.add_argument("--guideline-version", metavar="N", help="needed if there are several")
    export.add_argument("--round", metavar="SLUG", help="default: all rounds together")
    return parser


def label_list(text: str) -> list[str]:
    levels = [level.strip() for level in text.split(",")]
    if not 2 <= len(levels) <= MAX_LABELS or not all(levels):
        raise argparse.ArgumentTypeError(f"give 2 to {MAX_LABELS:,} labels between commas, such as low,medium,high")
    if len(set(map(fold, levels))) < len(levels):
        raise argparse.ArgumentTypeError("a label is named twice")
    return levels


def _readers(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if len(set(map(fold, names))) < max(len(names), 2) or not all(names):
        raise argparse.ArgumentTypeError("give two or more different columns between commas, such as ana,ben")
    return names
