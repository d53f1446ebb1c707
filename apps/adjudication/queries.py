from collections import Counter
from collections.abc import Sequence

from apps.guidelines.questions import Choice
from apps.reads.models import Read


def in_conflict(questions: Sequence[Choice], reads: Sequence[Read]) -> list[Choice]:
    return [question for question in questions if question.conflict([read.answers[question.key] for read in reads])]


def votes(question_key: str, reads: Sequence[Read]) -> dict[str, int]:
    return dict(sorted(Counter(read.answers[question_key] for read in reads).items()))
