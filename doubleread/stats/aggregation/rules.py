"""Readers that are rules: each gives one label or abstains, so a confusion matrix learns nothing from it."""

import numpy as np

from doubleread.stats.aggregation.frame import tally
from doubleread.stats.aggregation.numerics import snapped, usage, weighted_vote
from doubleread.stats.arrays import Floats, sum_by
from doubleread.stats.columns import Reads

# A run of one label is taken for a habit when chance would give it less often than this.
BY_CHANCE = 0.001
# Rules seldom overlap enough to show how good they are, so every rule starts from this skill.
ASSUMED_SKILL = 0.65


def present(reads: Reads) -> bool:
    """Whether enough of the reads come from rules to spoil a model of people."""
    given = np.bincount(reads.reader)[reads.reader]
    _, cell, same = np.unique(reads.reader * len(reads.labels) + reads.label, return_inverse=True, return_counts=True)
    varied = same[cell] < given
    fixed = ~varied & (given * np.log(usage(reads))[reads.label] < np.log(BY_CHANCE))
    if fixed.mean() < 0.1:
        return False
    if fixed.sum() > 9 * varied.sum():
        return True
    # An idle person can give one label too. A rule differs in choosing items where the others give its label.
    witnesses = Reads(reads.item[varied], reads.reader[varied], reads.label[varied], reads.items, 0, reads.labels)
    item, label = reads.item[fixed], reads.label[fixed]
    heard, chance = np.bincount(witnesses.item, minlength=reads.items)[item], usage(witnesses)[label]
    excess = snapped(tally(witnesses)[label, item] - heard * chance)
    # Summed per item first, since an item's reads are not independent.
    per_item = sum_by(item, excess, 0)
    return bool(per_item.sum() > max(3 * np.linalg.norm(per_item), 0.05 * heard.sum()))


def scores(reads: Reads) -> Floats:
    """Log scores, labels by items: a vote in which narrow rules, and rules seldom opposed, count for more."""
    labels, share = len(reads.labels), usage(reads)
    opposed = np.bincount(reads.item)[reads.item] - tally(reads)[reads.label, reads.item]
    opposed_by_chance = snapped((1 - share) * len(reads.item) / reads.items)[reads.label]
    # The added counts keep a rule that fires a few times close to the others.
    opposition = (np.bincount(reads.reader, opposed) + 3) / (sum_by(reads.reader, opposed_by_chance, 0) + 6)
    merit = snapped(-np.log(opposition * (np.bincount(reads.reader) + 10)) / 2)[reads.reader]
    plain = np.log1p(labels * ASSUMED_SKILL / (1 - ASSUMED_SKILL))
    # Within a third of the plain weight, one rule never outweighs two.
    weight = plain * (1 + np.tanh((merit - merit.mean()) * 3 / plain) / 3)
    # The use of a label reflects how many rules were written for it as much as its prevalence, so it counts little.
    return weighted_vote(reads, weight, np.log(share) / 4)
