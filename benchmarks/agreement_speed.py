"""Agreement on a million simulated reads, beside irrCAC and a script of pandas, krippendorff and irrCAC.

Library: every coefficient with its interval, against irrCAC's AC1 alone. Each starts from its own quickest input,
already in memory: integer columns for Doubleread, and a frame of numbers with a column per reader for irrCAC.
Doubleread is also timed from lists of strings.
Command: a whole process on the same CSV file. The script gives alpha, Fleiss's kappa and AC1.

The two sides take turns, on one thread, and the median counts. Their values must agree.
The peers are installed from PyPI into an environment of their own.

Run: python -m benchmarks.agreement_speed [--reads N] [--repeats N] [--only TEXT]
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.environments import environment
from benchmarks.figures import markdown

PEERS = ("irrCAC==0.4.4", "krippendorff==0.9.0", "pandas")
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
LIBRARY_TARGET, COMMAND_TARGET = 0.5, 0.75
# krippendorff builds an array of items x labels x labels.
MOST_ALPHA_CELLS = 200_000_000

TIMED = """
import json, sys, time
import numpy as np
item, reader, label = np.load(sys.argv[1])
{prepare}
wall, cpu = time.perf_counter(), time.process_time()
ac1 = {call}
print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu, ac1]))
"""
OURS = "from doubleread.stats import agreement\nnames = [str(level) for level in range(label.max() + 1)]"
OUR_CALL = "agreement(item, reader, label, categories=names, ordered=True)['gwet_ac1']['value']"
AS_TEXT = "\nitem, reader, label = (list(map(str, column.tolist())) for column in (item, reader, label))"
FRAME = """
import pandas as pd
from irrCAC.raw import CAC
table = np.full((item.max() + 1, reader.max() + 1), np.nan)
table[item, reader] = label
frame = pd.DataFrame(table)
"""
SCRIPT = """
import json, sys
import krippendorff, pandas as pd
from irrCAC.raw import CAC
reads = pd.read_csv(sys.argv[1])
reads["label"] = pd.factorize(reads["label"])[0]
frame = reads.pivot(index="item_id", columns="reader", values="label")
if sys.argv[2] == "alpha":
    krippendorff.alpha(frame.to_numpy(float).T, level_of_measurement="nominal")
table = CAC(frame)
table.fleiss()
print(json.dumps({"gwet_ac1": {"value": table.gwet()["est"]["coefficient_value"]}}))
"""


class Shape(NamedTuple):
    per_item: int
    readers: int
    labels: int
    shuffled: bool = True  # or else the rows are in the order of the items

    def __str__(self) -> str:
        readers = self.readers if self.per_item == self.readers else f"{self.per_item} of {self.readers}"
        return f"{readers} readers, {self.labels} labels" + ("" if self.shuffled else ", sorted")


class Timing(NamedTuple):
    wall: float
    cpu: float
    ac1: float


SHAPES = [
    Shape(2, 2, 3),
    Shape(2, 2, 3, False),
    Shape(5, 5, 5),
    Shape(5, 5, 5, False),
    Shape(5, 200, 3),
    Shape(5, 5, 200),
]


def simulate(shape: Shape, reads: int, folder: Path) -> tuple[Path, Path]:
    """Each read is the true label four times in five, and otherwise any label. Gives the arrays and the CSV file."""
    rng, items = np.random.default_rng(0), reads // shape.per_item
    item = np.repeat(np.arange(items), shape.per_item)
    reader = rng.random((items, shape.readers), np.float32).argpartition(shape.per_item - 1)[:, : shape.per_item]
    truth, other = rng.integers(shape.labels, size=items)[item], rng.integers(shape.labels, size=len(item))
    columns = np.array([item, reader.ravel(), np.where(rng.random(len(item)) < 0.8, truth, other)])
    columns = np.ascontiguousarray(columns[:, rng.permutation(len(item))]) if shape.shuffled else columns
    np.save(arrays := folder / "reads.npy", columns)
    rows = (f"item{item},reader{reader},label{label}\n" for item, reader, label in columns.T.tolist())
    (table := folder / "reads.csv").write_text("item_id,reader,label\n" + "".join(rows))
    return arrays, table


def output(*command: str | Path) -> str:
    return subprocess.run(command, env=os.environ | ONE_THREAD, check=True, stdout=subprocess.PIPE, text=True).stdout


def call(python: str | Path, prepare: str, expression: str, arrays: Path) -> Timing:
    return Timing(*json.loads(output(python, "-c", TIMED.format(prepare=prepare, call=expression), arrays)))


def process(*command: str | Path) -> Timing:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    wall, before = time.perf_counter(), cpu()
    result = json.loads(output(*command))
    return Timing(time.perf_counter() - wall, cpu() - before, result["gwet_ac1"]["value"])


def compared(shape: str, what: str, ours: list[Timing], theirs: list[Timing], target: float | None) -> list[str]:
    if abs(ours[0].ac1 - theirs[0].ac1) > 1e-5:  # irrCAC rounds to five digits
        sys.exit(f"{shape}: AC1 is {ours[0].ac1} here and {theirs[0].ac1} there.")
    mine, peer = (Timing(*map(statistics.median, zip(*side, strict=True))) for side in (ours, theirs))
    ratios = mine.cpu / peer.cpu, mine.wall / peer.wall
    verdict = "" if target is None else f"under {target}: {'met' if max(ratios) < target else 'missed'}"
    times = [f"{side.cpu:.2f} ({side.wall:.2f})" for side in (mine, peer)]
    return [shape, what, *times, "{:.2f} ({:.2f})".format(*ratios), verdict]


def measure(shape: Shape, reads: int, repeats: int, peer: Path) -> list[list[str]]:
    alpha = reads // shape.per_item * shape.labels**2 <= MOST_ALPHA_CELLS
    with tempfile.TemporaryDirectory() as folder:
        arrays, table = simulate(shape, reads, Path(folder))
        turns = [
            (
                call(sys.executable, OURS, OUR_CALL, arrays),
                call(sys.executable, OURS + AS_TEXT, OUR_CALL, arrays),
                call(peer, FRAME, "CAC(frame).gwet()['est']['coefficient_value']", arrays),
                process(sys.executable, "-m", "doubleread", "agreement", table, "--json"),
                process(peer, "-c", SCRIPT, table, "alpha" if alpha else "no alpha"),
            )
            for _ in range(repeats)
        ]
    codes, texts, irrcac, command, script = map(list, zip(*turns, strict=True))
    return [
        compared(str(shape), "library", codes, irrcac, LIBRARY_TARGET),
        compared(str(shape), "library, from strings", texts, irrcac, None),
        compared(str(shape), "command" if alpha else "command (script without alpha)", command, script, COMMAND_TARGET),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="The speed of agreement beside its peers, with simulated readers.")
    parser.add_argument("--reads", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="", metavar="TEXT", help="only shapes whose name holds this")
    options = parser.parse_args()
    peer = environment("agreement", PEERS) / "bin/python"
    shapes = [shape for shape in SHAPES if options.only in str(shape)]
    rows = [row for shape in shapes for row in measure(shape, options.reads, options.repeats, peer)]
    print("Seconds of CPU time, with wall time in brackets.\n")
    print(markdown(["shape", "what", "Doubleread", "peer", "ratio", "target"], rows))


if __name__ == "__main__":
    main()
