"""How often the 95% intervals hold the true value, with simulated readers.

The true value of a figure is its value in one very large simple sample of the same population.

Run: python benchmarks/coverage.py [--studies N] [--only TEXT]
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from doubleread.stats import COEFFICIENTS, NUMBER_FIGURES, Estimate, agreement, multi_agreement, number_agreement

SIZES = (50, 400)
POPULATION = 2_000_000
TARGET = (92, 97)
HEADINGS = {
    "percent_agreement": "raw",
    "cohen_kappa": "Cohen",
    "fleiss_kappa": "Fleiss",
    "krippendorff_alpha": "alpha",
    "gwet_ac1": "AC1",
    "rarest_label": "rarest label",
    "its_prevalence": "its prevalence",
    "exact_agreement": "exact set",
    "cohen_kappa_linear": "linear kappa",
    "cohen_kappa_quadratic": "quadratic kappa",
    "krippendorff_alpha_ordinal": "ordinal alpha",
    "krippendorff_alpha_interval": "interval alpha",
    "gwet_ac2": "AC2",
    "icc": "ICC",
    "mean_absolute_difference": "mean difference",
}
Ints = NDArray[np.int64]
Figures = dict[str, Estimate]


@dataclass(frozen=True, kw_only=True)
class Design:
    readers: int = 2
    missing: float = 0.0  # the share of reads left out, the first reader's apart
    groups: int = 0  # how many groups the items fall into, at random, so that their sizes differ

    def reads(self, items: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        item, reader = np.divmod(np.arange(items * self.readers), self.readers)
        kept = (reader == 0) | (rng.random(len(item)) >= self.missing)
        return item[kept], reader[kept]

    def group(self, items: int, rng: np.random.Generator) -> Ints:
        return rng.integers(self.groups, size=items) if self.groups else np.arange(items)

    def study(self, items: int, rng: np.random.Generator) -> Figures:
        raise NotImplementedError

    def truth(self, rng: np.random.Generator) -> Figures:
        return replace(self, groups=0).study(POPULATION, rng)


@dataclass(frozen=True)
class Labels(Design):
    """Each read is the item's true label or, at the error rate, another one."""

    name: str
    prevalence: tuple[float, ...]
    error: float
    distant: float = 1.0  # the share of errors that fall on any other label; the rest fall on a neighbour
    ordered: bool = False
    alike: float = 0.0  # the correlation, within a group, of the items' true labels and of their errors
    stratified: bool = False  # half of the sample is from the items that a simulated model gave the last label

    def study(self, items: int, rng: np.random.Generator) -> Figures:
        levels = len(self.prevalence)
        group = self.group(items, rng)
        truth, weight = self._stratified(items, rng) if self.stratified else (self._true_labels(group, rng), None)
        error = np.full(items, self.error)
        if self.alike:
            size = 1 / self.alike - 1
            error = rng.beta(self.error * size, (1 - self.error) * size, group.max() + 1)[group]
        item, reader = self.reads(items, rng)
        wrong = (rng.random((len(item), 1)) > self._errors().cumsum(axis=1)[truth[item], :-1]).sum(axis=1)
        result = agreement(
            item,
            reader,
            np.where(rng.random(len(item)) < error[item], wrong, truth[item]),
            categories=[str(level) for level in range(levels)],
            ordered=self.ordered,
            groups=group[item] if self.groups else None,
            weights=None if weight is None else weight[item],
        )
        rarest = int(np.argmin(self.prevalence))
        return {key: result[key] for key in COEFFICIENTS if key in result} | {
            "rarest_label": result["label_agreement"][rarest],
            "its_prevalence": result["prevalence_intervals"][rarest],
        }

    def truth(self, rng: np.random.Generator) -> Figures:
        return replace(self, groups=0, stratified=False).study(POPULATION, rng)

    def _errors(self) -> NDArray[np.float64]:
        level = np.arange(len(self.prevalence))
        distance = abs(level[:, None] - level)
        anywhere, near = (cells / cells.sum(axis=1, keepdims=True) for cells in (distance > 0, distance == 1))
        return self.distant * anywhere + (1 - self.distant) * near

    def _true_labels(self, group: Ints, rng: np.random.Generator) -> Ints:
        own, shared = (rng.choice(len(self.prevalence), n, p=self.prevalence) for n in (len(group), group.max() + 1))
        return np.where(rng.random(len(group)) < self.alike**0.5, shared[group], own)

    def _stratified(self, items: int, rng: np.random.Generator) -> tuple[Ints, NDArray[np.float64]]:
        """The model flags 80% of the last label's items, and 5% of the others."""
        flagged = np.array([0.05] * (len(self.prevalence) - 1) + [0.8])
        strata, half = [self.prevalence * flagged, self.prevalence * (1 - flagged)], items // 2
        truth = [rng.choice(len(flagged), half, p=stratum / stratum.sum()) for stratum in strata]
        return np.concatenate(truth), np.repeat([POPULATION * stratum.sum() / half for stratum in strata], half)


@dataclass(frozen=True)
class Sets(Design):
    """Each label applies by itself, and each read gets it wrong at the error rate."""

    name: str
    prevalence: tuple[float, ...]
    error: float

    def study(self, items: int, rng: np.random.Generator) -> Figures:
        names = [str(label) for label in range(len(self.prevalence))]
        item, reader = self.reads(items, rng)
        truth = rng.random((items, len(names))) < self.prevalence
        chosen = truth[item] ^ (rng.random((len(item), len(names))) < self.error)
        sets = [[name for bit, name in enumerate(names) if code >> bit & 1] for code in range(2 ** len(names))]
        answers = [sets[code] for code in (chosen @ 2 ** np.arange(len(names))).tolist()]
        result = multi_agreement(item, reader, answers, categories=names)
        rarest = result["per_label"][int(np.argmin(self.prevalence))]
        return {key: rarest[key] for key in ("percent_agreement", "krippendorff_alpha", "gwet_ac1")} | {
            "rarest_label": rarest["positive_agreement"],
            "its_prevalence": rarest["prevalence"],
            "exact_agreement": result["exact_agreement"],
        }


@dataclass(frozen=True)
class Numbers(Design):
    """Each read is the item's true value, which has variance 1, plus normal noise."""

    name: str
    noise: float
    skewed: bool = False  # values are log-normal, and the noise grows with them, as with sizes
    alike: float = 0.0  # the correlation of true values within a group

    def study(self, items: int, rng: np.random.Generator) -> Figures:
        group = self.group(items, rng)
        shared, own = rng.normal(size=group.max() + 1)[group], rng.normal(size=items)
        truth = self.alike**0.5 * shared + (1 - self.alike) ** 0.5 * own
        item, reader = self.reads(items, rng)
        value = truth[item] + self.noise * rng.normal(size=len(item))
        groups = group[item] if self.groups else None
        result = number_agreement(item, reader, np.exp(0.4 * value) if self.skewed else value, groups=groups)
        return {key: result[key] for key in NUMBER_FIGURES}


SCALE = (0.15, 0.25, 0.3, 0.2, 0.1)
DESIGNS = [
    Labels("2 labels, even", (0.5, 0.5), 0.1),
    Labels("2 labels, 90:10", (0.9, 0.1), 0.05),
    Labels("3 labels, 5 readers, sparse", (0.5, 0.3, 0.2), 0.15, readers=5, missing=0.6),
    Labels("10 labels", (0.1,) * 10, 0.1),
    Labels("5 levels, near errors", SCALE, 0.2, distant=0, ordered=True),
    Labels("5 levels, a tenth distant", SCALE, 0.2, distant=0.1, ordered=True),
    Labels("5 levels, distant errors", SCALE, 0.1, ordered=True),
    Labels("10 levels, near errors", (0.1,) * 10, 0.2, distant=0, ordered=True),
    Labels("5 levels, a tenth distant, 5 readers", SCALE, 0.1, distant=0.1, ordered=True, readers=5),
    Labels("10 levels, a tenth distant", (0.1,) * 10, 0.2, distant=0.1, ordered=True),
    Labels("4 levels, 80% the lowest", (0.8, 0.1, 0.06, 0.04), 0.07, distant=0.2, ordered=True),
    Labels("3 labels, 10 groups", (0.5, 0.3, 0.2), 0.15, alike=0.2, groups=10),
    Labels("3 labels, 40 groups", (0.5, 0.3, 0.2), 0.15, alike=0.2, groups=40),
    Labels("2 labels, 90:10, stratified", (0.9, 0.1), 0.05, stratified=True),
    Labels("4 levels, stratified", (0.4, 0.3, 0.2, 0.1), 0.15, distant=0.2, ordered=True, stratified=True),
    Sets("sets of 3 labels", (0.5, 0.3, 0.15), 0.06),
    Numbers("numbers", 0.5),
    Numbers("numbers, 5 readers, sparse", 0.5, readers=5, missing=0.6),
    Numbers("numbers, skewed", 0.5, skewed=True),
    Numbers("numbers, 10 groups", 0.5, alike=0.2, groups=10),
]


def coverage(design: Design, truth: Figures, items: int, studies: int, rng: np.random.Generator) -> dict[str, float]:
    """The percentage of intervals that hold the truth, among the studies where the figure is defined."""
    hits = defaultdict(list)
    for _ in range(studies):
        for key, estimate in design.study(items, rng).items():
            true = truth[key]["value"]
            if estimate["value"] is not None and true is not None:
                hits[key].append(estimate["low"] <= true <= estimate["high"])
    return {key: round(100 * float(np.mean(held)), 1) for key, held in hits.items()}


def on_target(percent: float) -> bool:
    return TARGET[0] <= percent <= TARGET[1]


def print_table(rows: dict[tuple[str, int], dict[str, float]], keys: list[str]) -> None:
    """The rows that have the first of these figures. A cell that misses the target is bold."""
    print("| design | items |", " | ".join(HEADINGS[key] for key in keys), "|")
    print("| --- " * (2 + len(keys)) + "|")
    for (name, items), row in rows.items():
        if keys[0] in row:
            cells = [
                "" if key not in row else f"{row[key]}" if on_target(row[key]) else f"**{row[key]}**" for key in keys
            ]
            print(f"| {name} | {items} |", " | ".join(cells), "|")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description="Coverage of the 95% intervals, with simulated readers.")
    parser.add_argument("--studies", type=int, default=1000, help="simulated studies per row (default 1000)")
    parser.add_argument("--only", default="", metavar="TEXT", help="only designs whose name holds this")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rows = {}
    for index, design in enumerate(DESIGNS):
        if options.only in design.name:
            rng = np.random.default_rng([options.seed, index])
            truth = design.truth(rng)
            rows |= {(design.name, items): coverage(design, truth, items, options.studies, rng) for items in SIZES}
    keys = list(HEADINGS)
    for table in (keys[:8], keys[12:7:-1], ["icc", "krippendorff_alpha_interval", "mean_absolute_difference"]):
        print_table(rows, table)
    cells = [percent for row in rows.values() for percent in row.values()]
    print(f"{sum(map(on_target, cells))} of {len(cells)} cells are from {TARGET[0]} to {TARGET[1]}%.")


if __name__ == "__main__":
    main()
