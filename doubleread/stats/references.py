"""Reference answers that readers agree against."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import TypedDict

FEWEST_READS, AGREEMENT, DIFFICULTY = 3, 0.6, 0.75


class Doubt(TypedDict):
    reads: int
    agreement: float  # the share of pairs of reads that match
    difficulty: float  # the share of reads that differ from the reference
    questionable: bool


def doubt(reference: Hashable, reads: Sequence[Hashable]) -> Doubt:
    """`reads` must not include those that formed the reference. Where they also differ among themselves, it is hard."""
    count, votes = len(reads), Counter(reads)
    agreement = sum(n * (n - 1) for n in votes.values()) / (count * (count - 1) or 1)
    difficulty = (count - votes[reference]) / (count or 1)
    questionable = count >= FEWEST_READS and agreement >= AGREEMENT and difficulty >= DIFFICULTY
    return {"reads": count, "agreement": agreement, "difficulty": difficulty, "questionable": questionable}
