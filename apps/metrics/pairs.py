"""Which reads are compared with which: only those made under one meaning of the guideline, and by one route."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from apps.guidelines.models import GuidelineVersion
from apps.guidelines.questions import Choice
from apps.metrics.table import Array, Table, numbered
from apps.tasks.models import Kind
from doubleread import stats


class Row(NamedTuple):
    task: int
    round: int
    member: int
    kind: str
    guideline: int
    exposed: bool
    answers: dict[str, Any]


def differ(one: dict[str, Any], other: dict[str, Any], version: GuidelineVersion) -> bool:
    """Leaving out text answers, whose words are stored apart."""
    asked = (question for question in version.questions if question.compared and not question.free_text)
    return one != other and not all(q.same(q.in_order(one.get(q.key)), q.in_order(other.get(q.key))) for q in asked)


def differing(reads: Table, one: Array, other: Array, last: dict[int, GuidelineVersion]) -> Array:
    """For pairs of rows that share a meaning. Each different pair of answers is compared once."""
    answers, kinds = reads.texts["answers"], numbered(reads.meaning[one], reads.answers[one], reads.answers[other])
    sample = np.unique(kinds, return_index=True)[1]
    compared = zip(reads.answers[one[sample]], reads.answers[other[sample]], reads.meaning[one[sample]], strict=True)
    return np.array([differ(answers[a], answers[b], last[meaning]) for a, b, meaning in compared], bool)[kinds]


@dataclass
class Pairs:
    columns: dict[str, tuple[list[int], list[int], list[Any]]] = field(
        default_factory=lambda: defaultdict(lambda: ([], [], []))
    )
    abstentions: Counter[str] = field(default_factory=Counter)
    paired: int = 0  # tasks
    differing: int = 0  # of those
    left_out: int = 0  # pairs across two meanings; in rework, reads by exposed readers

    def add(self, reads: Sequence[Row], version: GuidelineVersion) -> None:
        if len(reads) > 1:
            self.paired += 1
            self.differing += any(differ(reads[0].answers, read.answers, version) for read in reads[1:])
        for read in reads:
            for key, label in read.answers.items():
                if label is None:
                    self.abstentions[key] += 1
                elif isinstance(label, str):
                    for column, value in zip(self.columns[key], (read.task, read.member, label), strict=True):
                        column.append(value)

    def figures(self, version: GuidelineVersion) -> dict[str, Any]:
        questions = {
            q.key: stats.agreement(*self.columns[q.key], categories=list(q.names), ordered=q.type == "ordinal")
            for q in version.questions
            if isinstance(q, Choice)
        }
        return {"version": version.meaning, "questions": questions, "abstentions": dict(self.abstentions)}


class Sorted:
    """`rows` come task by task. Each group is keyed by its meaning; an imported one, by its round too."""

    def __init__(self, rows: Iterable[Row], versions: Sequence[GuidelineVersion], imported: set[int]) -> None:
        self.first: dict[int, Pairs] = defaultdict(Pairs)
        self.imported: dict[tuple[int, int], Pairs] = defaultdict(Pairs)
        self.reworked: dict[int, Pairs] = defaultdict(Pairs)
        self._meaning = {version.pk: version.meaning for version in versions}
        self._last = {version.meaning: version for version in versions}
        for _, group in groupby(rows, attrgetter("task")):
            reads = list(group)
            first = [read for read in reads if read.kind == Kind.READ]
            for meaning in {self._meaning[read.guideline] for read in first}:
                pairs = self.imported[first[0].round, meaning] if first[0].round in imported else self.first[meaning]
                under_it = [read for read in first if self._meaning[read.guideline] == meaning]
                pairs.left_out += len(under_it) * (len(first) - len(under_it))
                if len(under_it) > 1 or len(first) == 1:
                    pairs.add(under_it, self._last[meaning])
            for meaning in {self._meaning[read.guideline] for read in reads if read.kind == Kind.REWORK}:
                self._add_reworked(meaning, reads)

    def _add_reworked(self, meaning: int, reads: list[Row]) -> None:
        """The reads that held under that meaning: those done again, and those carried forward."""
        version, pairs, blind = self._last[meaning], self.reworked[meaning], []
        for read in reads:
            if read.guideline <= version.pk and (answers := version.carry(read.answers, read.guideline)) is not None:
                pairs.left_out += read.exposed
                blind += [] if read.exposed else [read._replace(answers=answers)]
        if len(blind) > 1:
            pairs.add(blind, version)
