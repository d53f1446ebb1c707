"""One skill per reader: how often they know the label. Otherwise they guess, leaning toward common labels."""

import numpy as np

from doubleread.stats.aggregation.numerics import others, snapped, usage, weighted_vote
from doubleread.stats.arrays import Floats, shares, sum_by
from doubleread.stats.columns import Reads

ITERATIONS = 20
# The skill assumed before any two reads are compared, and how many reads that assumption is worth.
ASSUMED_SKILL, ASSUMED_READS = 0.75, 10
# How many reads the skill of all readers together is worth, in the estimate for one of them.
POOLED_READS = 4


def compared(reads: Reads) -> Floats:
    """1 for a read whose item has another read, or 0: a lone read says nothing about its reader."""
    return (np.bincount(reads.item)[reads.item] > 1).astype(np.float64)


def estimate(reads: Reads, known: Floats, counted: Floats) -> Floats:
    """For each read, its reader's skill on their other reads, given the chance that each read was known."""
    pooled = (known.sum() + ASSUMED_SKILL * ASSUMED_READS) / (counted.sum() + ASSUMED_READS)
    skill: Floats = (others(reads.reader, known) + POOLED_READS * pooled) / (
        others(reads.reader, counted) + POOLED_READS
    )
    return skill


def fit(reads: Reads) -> Floats:
    """For each read, its reader's skill. Only labels with a vote are visited, so their number costs nothing."""
    share, counted = _leaning(reads), compared(reads)
    votes, vote = np.unique(reads.item * len(share) + reads.label, return_inverse=True)
    item, label = np.divmod(votes, len(share))
    unvoted = np.log(np.maximum(1 - sum_by(item, snapped(share)[label], 0), 1e-12))
    skill = np.full(len(vote), ASSUMED_SKILL)
    for _ in range(ITERATIONS):
        odds = _odds(skill, share[reads.label])
        score = sum_by(vote, snapped(np.log1p(odds)), 0) + np.log(share)[label]
        highest = unvoted.copy()
        np.maximum.at(highest, item, score)
        belief = snapped(np.exp(score - highest[item]))
        belief /= (sum_by(item, belief, 0) + np.exp(unvoted - highest))[item]
        skill = estimate(reads, snapped(belief[vote] * odds / (1 + odds)) * counted, counted)
    return skill


def scores(reads: Reads, skill: Floats) -> Floats:
    """Log scores, labels by items."""
    share = _leaning(reads)
    return weighted_vote(reads, np.log1p(_odds(skill, share[reads.label])), np.log(share))


def _leaning(reads: Reads) -> Floats:
    """Halfway between even and the labels' use, since that reflects the readers' biases as well as the truth."""
    return shares(np.sqrt(usage(reads)))


def _odds(skill: Floats, guess: Floats) -> Floats:
    """The odds that a right answer was known and not guessed."""
    return skill / ((1 - skill) * guess)
