"""The study that every product is given, and its sizes."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

OVERLAP = 2
LABELS = ["mutual", "one-way", "absent", "unclear"]
RATIONALE = "clause 4 wording"
WORDS = "party shall indemnify defend supplier customer against any claims arising from breach"
MARK = re.compile(r"ITEM-\d+")
CROWD = 8


@dataclass(frozen=True)
class Sizes:
    """The defaults are the sizes that the targets are set for."""

    items: int = 10_000
    imported: int = 100_000
    large: int = 1_000_000
    ahead: int = 50_000
    decisions: int = 200
    seconds: int = 15
    readers: int = 500
    paced: int = 300
    paints: int = 100
    peer_paints: int = 40


def item_texts(count: int) -> Iterator[str]:
    """500 characters each, opening with the mark by which the item is known."""
    rng, words = random.Random(1), WORDS.split()
    return (f"ITEM-{n:06d} {' '.join(rng.choices(words, k=130))}"[:500] for n in range(count))
