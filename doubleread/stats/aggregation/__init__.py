"""A probability for each item and label, from the reads alone. docs/aggregation.md gives the methods."""

from doubleread.stats.aggregation.classic import dawid_skene
from doubleread.stats.aggregation.default import aggregate
from doubleread.stats.aggregation.result import Aggregation

__all__ = ["Aggregation", "aggregate", "dawid_skene"]
