"""How often the 95% intervals hold the true value, with simulated readers.

Run: python benchmarks/coverage.py [--studies N]
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from doubleread.stats import COEFFICIENTS, Agreement, Estimate, agreement

SIZES = (50, 400)
# At this size the estimates stand in for the true values.
POPULATION = 2_000_000
COLUMNS = [*COEFFICIENTS, "rarest_label"]
HEADINGS = ["raw", "Cohen", "Fleiss", "alpha", "AC1", "ordinal alpha", "AC2", "rarest label"]


@dataclass(frozen=True)
class Design:
    """Each read is the item's true label or, at the error rate, another one."""

    name: str
    prevalence: tuple[float, ...]
    error: float
    distant: float = 1.0  # the share of errors that fall on any other label; the rest fall on a neighbour
    ordered: bool = False
    readers: int = 2
    missing: float = 0.0  # the share of reads left out, the first reader's apart

    def confusion(self) -> NDArray[np.float64]:
        level = np.arange(len(self.prevalence))
        distance = abs(level[:, None] - level)
        anywhere, near = (cells / cells.sum(axis=1, keepdims=True) for cells in (distance > 0, distance == 1))
        errors = self.distant * anywhere + (1 - self.distant) * near
        return np.where(distance == 0, 1 - self.error, self.error * errors)

    def study(self, items: int, rng: np.random.Generator) -> Agreement:
        names = [str(level) for level in range(len(self.prevalence))]
        truth = rng.choice(len(names), items, p=self.prevalence)
        item, reader = np.divmod(np.arange(items * self.readers), self.readers)
        label = (rng.random((len(item), 1)) > self.confusion().cumsum(axis=1)[truth[item], :-1]).sum(axis=1)
        kept = (reader == 0) | (rng.random(len(item)) >= self.missing)
        labels = [names[index] for index in label[kept]]
        return agreement(item[kept].tolist(), reader[kept].tolist(), labels, categories=names, ordered=self.ordered)


SCALE = (0.15, 0.25, 0.3, 0.2, 0.1)
DESIGNS = [
    Design("2 labels, even", (0.5, 0.5), 0.1),
    Design("2 labels, 90:10", (0.9, 0.1), 0.05),
    Design("3 labels, 5 readers, sparse", (0.5, 0.3, 0.2), 0.15, readers=5, missing=0.6),
    Design("10 labels", (0.1,) * 10, 0.1),
    Design("5 levels, near errors", SCALE, 0.2, distant=0, ordered=True),
    Design("5 levels, a tenth distant", SCALE, 0.2, distant=0.1, ordered=True),
    Design("5 levels, distant errors", SCALE, 0.1, ordered=True),
    Design("10 levels, near errors", (0.1,) * 10, 0.2, distant=0, ordered=True),
    Design("5 levels, a tenth distant, 5 readers", SCALE, 0.1, distant=0.1, ordered=True, readers=5),
]


def estimates(result: Agreement, design: Design) -> dict[str, Estimate]:
    found: dict[str, Estimate] = {key: result[key] for key in COEFFICIENTS if key in result}
    return found | {"rarest_label": result["label_agreement"][int(np.argmin(design.prevalence))]}


def coverage(
    design: Design, truth: dict[str, Estimate], items: int, studies: int, rng: np.random.Generator
) -> dict[str, float]:
    """The share of intervals that hold the truth, among the studies where the figure is defined."""
    hits = defaultdict(list)
    for _ in range(studies):
        for key, estimate in estimates(design.study(items, rng), design).items():
            true = truth[key]["value"]
            if estimate["value"] is not None and true is not None:
                hits[key].append(estimate["low"] <= true <= estimate["high"])
    return {key: float(np.mean(held)) for key, held in hits.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Coverage of the 95% intervals, with simulated readers.")
    parser.add_argument("--studies", type=int, default=1000, help="simulated studies per row (default 1000)")
    studies = parser.parse_args().studies
    print("| design | items |", " | ".join(HEADINGS), "|")
    print("| --- " * (2 + len(HEADINGS)) + "|")
    for seed, design in enumerate(DESIGNS):
        rng = np.random.default_rng(seed)
        truth = estimates(design.study(POPULATION, rng), design)
        for items in SIZES:
            covered = coverage(design, truth, items, studies, rng)
            cells = [f"{100 * covered[key]:.1f}" if key in covered else "" for key in COLUMNS]
            print(f"| {design.name} | {items} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
