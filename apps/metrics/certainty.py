"""A probability for each label of each item, beside its votes. It informs, and never changes a label of record."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np

from apps.guidelines.models import GuidelineVersion
from apps.guidelines.questions import Choice
from apps.metrics import tallies
from apps.metrics.pairs import answered, places
from apps.metrics.record import Record
from apps.metrics.table import Array, Table
from apps.reads.visibility import Sight
from apps.tasks.queries import CHECKS
from doubleread import stats

MOST_CELLS = 50_000_000  # items times labels
WORTH_KEEPING = 0.01
LEAST_CERTAIN = 100


def _key(version: GuidelineVersion, question: Choice) -> str:
    # A label is stored by its place, which even an editorial version can change.
    return f"certainty/{version.pk}/{question.key}"


def keys(record: Record) -> list[str]:
    return [_key(record.current, question) for question in record.current.questions if isinstance(question, Choice)]


def blind_reads(record: Record, version: GuidelineVersion) -> Table:
    return record.carried(record.reads[~record.reads.among("kind", *CHECKS) & ~record.reads.exposed], version)


def fitted(reads: Table, question: Choice) -> Array:
    reads = reads[answered(reads, question)]
    tasks, first, items = np.unique(reads.task, return_index=True, return_inverse=True)
    if not 0 < len(tasks) * len(question.labels) <= MOST_CELLS:
        return np.zeros(0, tallies.ENTRY)
    found = stats.aggregate(items, reads.member, places(reads, question), categories=list(question.names))
    rows, labels = np.nonzero((found.votes > 0) | (found.probabilities >= WORTH_KEEPING))
    at = np.array(found.items)[rows]
    figures = {"votes": found.votes[rows, labels], "probability": found.probabilities[rows, labels].round(3)}
    return np.sort(tallies.entries(tasks[at], reads.round[first[at]], labels, **figures), order=["task", "label"])


def work_out(record: Record) -> dict[str, list[int]]:
    """Store every item's probabilities, and give the least certain tasks of each question."""
    version, least = record.current, {}
    reads = blind_reads(record, version)
    sealed = [pk for pk, round in record.rounds.items() if round.sealed]
    for question in (question for question in version.questions if isinstance(question, Choice)):
        # What is learnt of the readers from sealed items must not reach training, even in a probability.
        found = fitted(reads[~np.isin(reads.round, sealed)], question)
        if np.isin(reads.round, sealed).any():
            with_all = fitted(reads, question)
            found = np.concatenate([found, with_all[np.isin(with_all["round"], sealed)]])
        tallies.store(record.sight, _key(version, question), found)
        ranked = found[np.lexsort((-found["probability"], found["task"]))]
        best = ranked[np.unique(ranked["task"], return_index=True)[1]]
        least[question.key] = best["task"][np.argsort(best["probability"], kind="stable")[:LEAST_CERTAIN]].tolist()
    return least


def by_task(found: Array, question: Choice) -> dict[int, dict[str, Any]]:
    names, tasks = list(question.names), defaultdict[int, Any](lambda: {"votes": {}, "probabilities": {}})
    for task, _, label, votes, _, probability in found.tolist():
        tasks[task]["probabilities"][names[label]] = round(probability, 3)
        if votes:
            tasks[task]["votes"][names[label]] = votes
    return dict(tasks)


def stored(
    sight: Sight, version: GuidelineVersion, question: Choice, task_ids: Collection[int]
) -> dict[int, dict[str, Any]]:
    """From the last job, for those of the tasks that it covered: their `votes` then, and their `probabilities`."""
    return by_task(tallies.of_tasks(sight, _key(version, question), task_ids), question)
