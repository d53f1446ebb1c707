"""The aggregations on public data sets, against figures from crowd-kit."""

import json

import pytest

from benchmarks.aggregation_sets import DATA, NO_TRUTH, SETS, load
from benchmarks.aggregation_studies import credit
from doubleread.stats.aggregation import dawid_skene

pytestmark = pytest.mark.skipif(not SETS, reason="the public data sets are not beside this checkout")
# With two readers and no third, the reads cannot show who is right. docs/aggregation.md gives the figures.
SHORT_OF_THE_PEERS = {"pubmedqa"}


def expected(name):
    return json.loads((DATA / name / "expected.json").read_text())["accuracy_vs_gold"]


def accuracy(study, result, table):
    truth = study.truth[result.items]
    return credit(table[truth != NO_TRUTH], truth[truth != NO_TRUTH]).mean()


@pytest.mark.parametrize("name", SETS)
def test_dawid_skene_and_the_votes_match(name):
    study, figures = load(name)[0], expected(name)
    result = study.fit(dawid_skene)
    found = [accuracy(study, result, table) for table in (result.probabilities, result.votes)]
    wanted = [figures["dawid_skene_100_iterations"]["value"], figures["majority_vote_tie_free"]["ties_split_evenly"]]
    assert found == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize("name", SETS)
def test_the_default_is_no_worse_than_the_vote_and_within_a_point_of_the_peers(name):
    study, figures = load(name)[0], expected(name)
    result = study.fit()
    found = accuracy(study, result, result.probabilities)
    assert found >= accuracy(study, result, result.votes)
    if name not in SHORT_OF_THE_PEERS:
        assert (
            found > max(figures[peer]["value"] or 0 for peer in ("dawid_skene_100_iterations", "mace", "glad")) - 0.01
        )
