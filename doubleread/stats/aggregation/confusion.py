"""A confusion matrix per reader, drawn toward their one skill and the mistakes that all readers make."""

import numpy as np

from doubleread.stats.aggregation import skill as one_skill
from doubleread.stats.aggregation.numerics import others, snapped, softmax, usage
from doubleread.stats.arrays import Floats, sum_by
from doubleread.stats.columns import Reads

# More steps follow the model further than the reads support it, and lose accuracy.
ITERATIONS = 8
# What each prior is worth, in observations per label: for a row of a reader's matrix, for the mistakes that
# readers share, and for the prevalence.
ROW_PRIOR, MISTAKE_PRIOR, PREVALENCE_PRIOR = 1, 20, 5


def scores(reads: Reads, skill: Floats) -> Floats:
    """Log scores, labels by items, starting from each read's `skill`.

    A read is weighed by a matrix counted from its reader's other reads, so that it cannot vouch for itself.
    """
    item, reader, label = reads.item, reads.reader, reads.label
    labels, share, counted = len(reads.labels), usage(reads), one_skill.compared(reads)
    paired = np.bincount(item) > 1
    cell = np.unique(reader * labels + label, return_inverse=True)[1]
    strength = ROW_PRIOR * labels
    guesses = np.tile(share, (labels, 1))  # true label by guessed label
    result = one_skill.scores(reads, skill)
    for _ in range(ITERATIONS):
        belief = snapped(softmax(result)) * paired
        known = snapped(belief[label, item] * skill / (skill + (1 - skill) * guesses.diagonal()[label]))
        skill = one_skill.estimate(reads, known, counted)
        known_by_label = sum_by(label, known, labels)
        any_guess = _smoothed(sum_by(label, counted, labels) - known_by_label, share, PREVALENCE_PRIOR)
        prevalence = _smoothed(belief.sum(axis=1), share, PREVALENCE_PRIOR)
        # One true label at a time, so that nothing as large as reads by labels is ever held.
        for truth in range(labels):
            weight = belief[truth].take(item)
            guessed = sum_by(label, weight, labels)
            guessed[truth] -= known_by_label[truth]
            guesses[truth] = _smoothed(guessed, any_guess, MISTAKE_PRIOR)
            expected = skill * (label == truth) + (1 - skill) * guesses[truth].take(label)
            chance = (others(cell, weight) + strength * expected) / (others(reader, weight) + strength)
            result[truth] = sum_by(item, snapped(np.log(chance)), 0) + np.log(prevalence[truth])
    return result


def _smoothed(counts: Floats, prior: Floats, per_label: float) -> Floats:
    added = per_label * len(counts)
    shares: Floats = (counts + added * prior) / (counts.sum() + added)
    return shares
