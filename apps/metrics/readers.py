"""Readers beside each other: the labels that one over-calls, and the figures of each pair."""

from typing import Any

import numpy as np

from apps.guidelines.questions import Choice, Multi, Question
from apps.metrics.drawing import MOST_LABELS
from apps.metrics.pairs import agreement, places
from apps.metrics.table import Array, Table, groups, numbered
from doubleread.stats import slices
from doubleread.stats.significance import LEVEL

MOST_PAIRS = 30
KAPPAS = ("percent_agreement", "cohen_kappa", "cohen_kappa_linear", "cohen_kappa_quadratic")


def over_calls(
    reads: Table, question: Question, rows: tuple[Array, Array], compared: slices.Pairs
) -> list[dict[str, Any]] | None:
    """None for a question without labels."""

    def tested(labels: Array) -> list[slices.OverCall]:
        return slices.over_calls(
            compared, (reads.member[rows[0]], reads.member[rows[1]]), (labels[rows[0]], labels[rows[1]])
        )

    def ticked(key: str) -> Array:
        return reads.each("answers", lambda answers: key in (answers.get(question.key) or ()), int)

    if isinstance(question, Choice):
        return [{**call, "label": question.labels[call["label"]].name} for call in tested(places(reads, question))]
    if not isinstance(question, Multi):
        return None
    return [
        {**call, "label": name, "p": p}
        for key, name in question.names.items()
        for call in tested(ticked(key))
        if call["label"] and (p := call["p"] * len(question.labels)) < LEVEL
    ]


def in_pairs(reads: Table, question: Choice, rows: tuple[Array, Array], people: dict[int, str]) -> list[dict[str, Any]]:
    """Those who share the most items. Cohen's kappa is defined only for two readers."""
    swapped = reads.member[rows[0]] > reads.member[rows[1]]
    one, other = np.where(swapped, rows[::-1], rows)
    labels, size, found = places(reads, question), len(question.labels), []
    shared = sorted((at for _, at in groups(numbered(reads.member[one], reads.member[other]))), key=len, reverse=True)
    for at in shared[:MOST_PAIRS]:
        result: Any = agreement(reads[np.concatenate([one[at], other[at]])], question)
        pair = {"readers": [people[reads.member[side[at[0]]]] for side in (one, other)], "items": len(at)}
        if size <= MOST_LABELS:
            cells = np.bincount(labels[one[at]] * size + labels[other[at]], minlength=size**2)
            pair["matrix"] = cells.reshape(size, size).tolist()
        found.append(pair | {name: result[name] for name in KAPPAS if name in result})
    return found
