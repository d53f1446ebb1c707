"""Reads spent against accuracy, replaying real crowd reads: adaptive reading beside a double read with a tie-break.

Run: python -m benchmarks.adaptive
"""

import csv
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.environments import CHECKOUT, environment
from benchmarks.figures import markdown
from doubleread.stats.assistance import posterior

DATA, NEEDS = CHECKOUT.parent / "shared" / "data", ("scikit-learn==1.7.2",)
REPLAYS, OVERLAP, THRESHOLDS = 200, 0.1, (0.5, 0.8, 0.9, 0.95, 0.98)


def rows(name: str, table: str) -> list[dict[str, str]]:
    with Path(DATA, name, f"{table}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def out_of_fold(items: list[dict[str, str]], labels: list[str]) -> list[dict[str, float]]:
    from sklearn import calibration, linear_model, model_selection, pipeline, preprocessing
    from sklearn.feature_extraction.text import TfidfVectorizer

    inputs: Any = [[float(value) for name, value in item.items() if name.startswith("feature")] for item in items]
    first: Any = preprocessing.StandardScaler()
    if "text" in items[0]:
        inputs, first = [item["text"] for item in items], TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    model = pipeline.make_pipeline(first, linear_model.LogisticRegression(max_iter=2000))
    folds = model_selection.StratifiedKFold(5, shuffle=True, random_state=0)
    found = model_selection.cross_val_predict(
        calibration.CalibratedClassifierCV(model, cv=3), inputs, labels, cv=folds, method="predict_proba"
    )
    return [dict(zip(sorted(set(labels)), row, strict=True)) for row in found.tolist()]


def settled(reads: list[str]) -> tuple[str | None, int]:
    """Two reads, and a third where they differ. If all three do, there is no label."""
    if reads[0] == reads[1]:
        return reads[0], 2
    return (reads[2] if reads[2] in reads[:2] else None), 3


def replay(name: str) -> Iterator[list[str]]:
    truth, reads = {row["item_id"]: row["label"] for row in rows(name, "truth")}, defaultdict[str, dict[str, str]](dict)
    for row in rows(name, "reads"):
        reads[row["item_id"]].setdefault(row["reader"], row["label"])
    every = [item for item in rows(name, "items") if item["item_id"] in truth and reads[item["item_id"]]]
    # The model learns from other items' votes, never from the truth.
    votes = [Counter(reads[item["item_id"]].values()).most_common(1)[0][0] for item in every]
    cases = [
        (truth[item["item_id"]], list(reads[item["item_id"]].values()), chances)
        for item, chances in zip(every, out_of_fold(every, votes), strict=True)
        if len(reads[item["item_id"]]) >= 3
    ]
    reader = float(np.mean([np.mean([read == right for read in given]) for right, given, _ in cases]))
    model = np.mean([max(chances, key=chances.__getitem__) == right for right, _, chances in cases])
    chance, totals = np.random.default_rng(0), defaultdict[str, Any](lambda: np.zeros(2))
    for _ in range(REPLAYS):
        for right, given, chances in cases:
            order, overlaps = chance.permutation(given).tolist(), chance.random() < OVERLAP
            sure, both = posterior(chances.get(order[0], 0), reader, len(chances)), settled(order)
            outcomes = {"double read, tie-break": both, "one read": (order[0], 1)}
            outcomes |= {
                f"adaptive, sure at {at}": both if overlaps or sure < at else (order[0], 1) for at in THRESHOLDS
            }
            for method, (label, spent) in outcomes.items():
                totals[method] += label == right, spent
    about = f"{name}: {len(cases)} items; a reader is right on {reader:.0%}, the model on {model:.0%}"
    for method, total in totals.items():
        accuracy, spent = total / REPLAYS / len(cases)
        yield [
            about,
            method,
            f"{spent:.2f}",
            f"{1 - total[1] / totals['double read, tie-break'][1]:.0%}",
            f"{accuracy:.1%}",
        ]
        about = ""


if __name__ == "__main__":
    python = environment("adaptive", NEEDS) / "bin/python"
    if Path(sys.executable) != python:
        sys.exit(subprocess.run([python, "-m", "benchmarks.adaptive"], cwd=CHECKOUT).returncode)
    found = [row for name in ("music_genre", "crowdtruth_treat") for row in replay(name)]
    print(markdown(["data", "method", "reads for an item", "saved", "accuracy"], found))
