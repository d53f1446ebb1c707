"""Counting votes: what a task's reads, or a panel's rulings, come to. Nothing here touches the database."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

from apps.adjudication.models import LabelOfRecord
from apps.guidelines.questions import Choice, Question
from apps.reads.models import Decision, is_text
from apps.tasks.models import Kind

Method = LabelOfRecord.Method


class Outcome(NamedTuple):
    label: Any
    method: Method


def _agree(question: Question, first: Any, other: Any) -> bool:
    return first is other if None in (first, other) else question.joins(first, other)


def _outcome(question: Question, decisions: Sequence[Decision], needed: int) -> Outcome:
    voters = [decision for decision in decisions if question.key in decision.answers]
    values = [voter.values[question.key] for voter in voters]
    blocs = {tuple(n for n, other in enumerate(values) if _agree(question, first, other)) for first in values}
    best, *rest = sorted(blocs, key=len, reverse=True) or [()]
    if len(best) < needed or (rest and len(rest[0]) == len(best)):  # numbers can tie, by overlapping
        first_two = [decision for decision in decisions if decision.kind != Kind.TIE_BREAK]
        if len(first_two) < len(decisions):  # a third read, called for another question, does not reopen this one
            label, method = _outcome(question, first_two, needed)
            return Outcome(label, Method.MAJORITY if method == Method.UNANIMOUS else method)
        return Outcome(None, Method.OPEN)
    if values[best[0]] is None:
        return Outcome(None, Method.UNRESOLVED)
    label = question.merge([voters[n].answers[question.key] for n in best])
    whole = Method.UNANIMOUS if len(decisions) > 1 else Method.SINGLE
    return Outcome(label, whole if len(best) == len(decisions) else Method.MAJORITY)


def tally(questions: Sequence[Question], decisions: Sequence[Decision], needed: int) -> dict[str, Outcome]:
    """Each question's outcome: open unless `needed` of the decisions agree on it, and on what it depends on."""
    outcomes: dict[str, Outcome] = {}
    for question in questions:
        if not question.compared:
            continue
        earlier = outcomes.get(question.when.question) if question.when else None
        if earlier and earlier.method == Method.OPEN:
            outcomes[question.key] = earlier
        elif earlier and not question.applies({key: outcome.label for key, outcome in outcomes.items()}):
            outcomes[question.key] = Outcome(None, Method.NOT_ASKED)
        else:
            outcomes[question.key] = _outcome(question, decisions, needed)
    return outcomes


def still_open(questions: Sequence[Question], outcomes: dict[str, Outcome]) -> list[Question]:
    return [question for question in questions if question.compared and outcomes[question.key].method == Method.OPEN]


def in_conflict(questions: Sequence[Question], reads: Sequence[Decision], needed: int) -> list[Question]:
    """The questions that need a ruling. One on which the readers agree waits only to learn whether it applies."""
    asked, agreed = [], dict[str, Any]()
    for question in still_open(questions, tally(questions, reads, needed)):
        label, method = _outcome(question, reads, needed)
        if question.when and question.when.question in agreed and not question.applies(agreed):
            agreed[question.key] = None
        elif method == Method.OPEN:
            asked.append(question)
        else:
            agreed[question.key] = label
    return asked


def after_ruling(
    questions: Sequence[Question], reads: Sequence[Decision], needed: int, ruled: dict[str, Outcome]
) -> dict[str, Outcome]:
    """The outcomes that a ruling changes: its own, and those of the questions that depend on them."""
    before, after = tally(questions, reads, needed), dict[str, Outcome]()
    for question in (question for question in questions if question.compared):
        if question.applies({key: outcome.label for key, outcome in after.items()}):
            after[question.key] = ruled.get(question.key) or _outcome(question, reads, needed)
        else:
            after[question.key] = Outcome(None, Method.NOT_ASKED)
    return {key: outcome for key, outcome in after.items() if outcome != before[key]}


def upholds(question: Question, recheck: Decision, reads: Sequence[Decision], agreed: Outcome) -> bool:
    if question.key not in recheck.answers or agreed.method == Method.NOT_ASKED:
        return question.key not in recheck.answers and agreed.method == Method.NOT_ASKED
    label, answer = agreed.label, recheck.values[question.key]
    if is_text(label):
        label = next(read.values[question.key] for read in reads if read.answers.get(question.key) == label)
    return question.same(label, answer)


def votes(question: Question, reads: Sequence[Decision]) -> list[list[Any]]:
    counted: dict[str, list[Any]] = {}
    for read in reads:
        if question.key in read.answers:
            counted.setdefault(repr(read.values[question.key]), [read.answers[question.key], 0])[1] += 1
    return [counted[value] for value in sorted(counted)]


def contested(question: Question, reads: Sequence[Decision]) -> list[str]:
    """The labels that a conflict is between, in the guideline's order."""
    given = [read.answers.get(question.key) for read in reads]
    return [name for key, name in question.names.items() if key in given] if isinstance(question, Choice) else []


def topic(question: Question, reads: Sequence[Decision]) -> int:
    return int.from_bytes(blake2b(repr([question.key, *contested(question, reads)]).encode(), digest_size=7).digest())
