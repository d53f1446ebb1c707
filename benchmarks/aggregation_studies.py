"""Simulated studies with known truth, from two experts to crowds and rules. None follows the default's own model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from doubleread.stats.aggregation import Aggregation, aggregate
from doubleread.stats.arrays import Floats, Ints

EVEN, RARE = (0.5, 0.5), (0.9, 0.1)


class Study(NamedTuple):
    """Three columns of reads, and the true label of every item number."""

    item: Ints
    reader: Ints
    label: Ints
    truth: Ints

    def fit(self, method: Callable[..., Aggregation] = aggregate, **options: int) -> Aggregation:
        names = [f"{label:03}" for label in range(max(self.label.max(), self.truth.max()) + 1)]
        return method(self.item, self.reader, self.label, categories=names, **options)


def credit(table: Floats | Ints, truth: Ints) -> Floats:
    """For each row, 1 if the true label leads and 0 if not. Labels that tie share the 1 evenly."""
    leading = table >= table.max(axis=1, keepdims=True) - 1e-9
    return leading[np.arange(len(truth)), truth] / leading.sum(axis=1)


@dataclass(frozen=True)
class People:
    """A reader scores every label, with a bonus for the true one, and gives the label that scores highest."""

    prevalence: tuple[float, ...]
    readers: int
    reads: int
    items: int = 1000
    skill: float = 3.0  # the typical bonus
    spread: float = 0.3  # of skill between readers, on a log scale
    difficulty: float = 0.4  # the same between items
    misleading: float = 0.7  # noise that an item gives to all of its readers, so that they err together
    bias: float = 0.3  # each reader's liking for each label
    confusion: float = 0.0  # each reader's own mix-ups between labels
    likeness: float = 0.0  # mix-ups that all readers share
    caution: float = 0.5  # how far readers lean toward common labels
    ordered: bool = False
    idle: float = 0.0  # the share of readers who answer without looking

    def study(self, rng: np.random.Generator) -> Study:
        labels = len(self.prevalence)
        truth = rng.choice(labels, self.items, p=self.prevalence)
        # In a crowd, a few readers do most of the work.
        activity = rng.normal(0, 1.3 if self.readers > 10 else 0, self.readers)
        reader = np.argsort(-activity - rng.gumbel(size=(self.items, self.readers)))[:, : self.reads].ravel()
        item = np.repeat(np.arange(self.items), self.reads)

        distance = abs(np.arange(labels)[:, None] - np.arange(labels))
        bonus = 1 - distance**1.3 / 2 if self.ordered else distance == 0
        bonus = bonus + (distance > 0) * self.likeness * rng.random((labels, labels)) ** 3
        bonus = bonus + rng.normal(0, self.confusion, (self.readers, labels, labels))
        idle = rng.random(self.readers) < self.idle
        skill = self.skill * rng.lognormal(0, self.spread, self.readers)
        ease = rng.lognormal(0, self.difficulty, self.items)
        seen = (skill[reader] * ease[item])[:, None] * bonus[reader, truth[item]]
        seen += rng.normal(0, self.misleading, (self.items, labels))[item] + self.caution * np.log(self.prevalence)
        liking = rng.normal(0, np.where(idle, 1.5, self.bias)[:, None], (self.readers, labels))
        score = seen * ~idle[reader, None] + liking[reader] + rng.gumbel(size=seen.shape)
        return Study(item, reader, score.argmax(axis=1), truth)


@dataclass(frozen=True)
class Rules:
    """A rule gives its one label or abstains. Rules that share a topic fire together, whatever the truth."""

    prevalence: tuple[float, ...]
    rules: int
    items: int = 2000
    coverage: float = 0.25  # of the rule's own label
    topics: float = 0.0
    classifiers: int = 0  # further readers, which label every item

    def study(self, rng: np.random.Generator) -> Study:
        labels = len(self.prevalence)
        truth = rng.choice(labels, self.items, p=self.prevalence)
        gives = np.concatenate([np.arange(labels), rng.integers(labels, size=self.rules - labels)])
        own = np.array(self.prevalence)[gives]
        precision = own + (1 - own) * rng.uniform(0.35, 0.97, self.rules)
        false_rate = own * (1 - precision) / (precision * (1 - own))
        rate = self.coverage * rng.lognormal(0, 0.6, self.rules) * np.where(truth[:, None] == gives, 1, false_rate)
        rate *= rng.lognormal(-(self.topics**2) / 2, self.topics, (self.items, 4))[:, rng.integers(4, size=self.rules)]
        right = rng.random((self.items, self.classifiers)) < rng.uniform(0.3, 0.7, self.classifiers)
        classified = np.where(right, truth[:, None], rng.integers(labels, size=right.shape))
        table = np.hstack([np.where(rng.random(rate.shape) < rate, gives, -1), classified])
        item, reader = np.nonzero(table >= 0)
        return Study(item, reader, table[item, reader], truth)


THREE, FOUR, SCALE = (0.6, 0.3, 0.1), (0.25,) * 4, (0.1, 0.2, 0.3, 0.25, 0.15)
DESIGNS: dict[str, People | Rules] = {
    "1 read, 3 labels": People(THREE, 4, 1),
    "1 read, rare positives": People(RARE, 4, 1),
    "2 experts, 2 labels": People(EVEN, 2, 2, skill=2.5),
    "2 experts, 40 items": People(THREE, 2, 2, items=40),
    "2 experts, 3 labels": People(THREE, 2, 2),
    "2 unequal experts": People(THREE, 2, 2, spread=0.6, bias=0.7),
    "2 experts, rare positives": People(RARE, 2, 2),
    "2 experts, 5 levels": People(SCALE, 2, 2, ordered=True, bias=0.5),
    "2 of 6 experts": People(THREE, 6, 2),
    "3 experts, 3 labels": People(THREE, 3, 3),
    "3 experts, 60 items": People(FOUR, 3, 3, items=60),
    "3 experts, independent errors": People(FOUR, 3, 3, difficulty=0, misleading=0),
    "3 experts, 50 labels": People((0.02,) * 50, 3, 3, skill=6, likeness=0.7),
    "crowd, equal readers": People(FOUR, 100, 5, skill=2, spread=0, bias=0),
    "crowd, many idle": People(EVEN, 150, 10, skill=2, idle=0.35),
    "crowd, strong biases": People((0.55, 0.45), 39, 39, items=110, skill=0.9, spread=0.7, bias=1.2, misleading=0.3),
    "crowd, rare positives": People(RARE, 170, 3, items=3000, skill=2.2, bias=0.7, idle=0.15),
    "crowd, rare and hard": People((0.85, 0.15), 200, 15, skill=2, difficulty=0.8, misleading=1.2, idle=0.1),
    "crowd, 5 levels": People(SCALE, 170, 6, items=2000, skill=2, spread=0.7, ordered=True, bias=0.6, idle=0.15),
    "crowd, shared mix-ups": People(FOUR, 30, 9, items=600, likeness=1.0, misleading=1.2),
    "crowd, own mix-ups": People(FOUR, 25, 5, skill=2.2, confusion=0.35),
    "crowd, 10 labels": People((0.1,) * 10, 45, 4, skill=3.2, spread=0.5, likeness=0.6, bias=0.5, idle=0.1),
    "crowd, few reads each": People((0.45, 0.3, 0.15, 0.07, 0.03), 500, 5, items=300, idle=0.1),
    "crowd, one label dominates": People((0.7, 0.12, 0.1, 0.08), 300, 5, likeness=0.6, bias=0.6, idle=0.15),
    "8 rules": Rules(EVEN, 8),
    "8 rules with topics": Rules(EVEN, 8, topics=1.0),
    "60 rules, rare positives": Rules((0.87, 0.13), 60, coverage=0.04, topics=0.7),
    "40 rules, 6 labels": Rules((0.3, 0.25, 0.2, 0.1, 0.1, 0.05), 40, coverage=0.2, topics=0.7),
    "12 rules and 2 classifiers": Rules(THREE, 12, topics=0.7, classifiers=2),
}
