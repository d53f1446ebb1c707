"""Groups, strata and weights. Every reader here is simulated."""

import json

import numpy as np
import pytest
from scipy import stats

from doubleread.stats import COEFFICIENTS, agreement, bootstrap, reading
from doubleread.stats.intervals import student_t


def measure(cases, **per_item):
    """Each case is an item's two labels. The options have an entry per item."""
    item, reader = np.divmod(np.arange(2 * len(cases)), 2)
    columns = {name: [values[at] for at in item] for name, values in per_item.items()}
    result = agreement(item, reader, list("".join(cases)), ordered=True, **columns)
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    return result


def width(estimate):
    return estimate["high"] - estimate["low"]


def random_cases(count, seed=0):
    return np.random.default_rng(seed).choice(["aa", "bb", "cc", "aa", "bb", "ab", "cb", "ac"], count).tolist()


def test_copies_within_a_group_add_no_certainty():
    cases = random_cases(200)
    alone, copied = measure(cases), measure(cases * 9, groups=list(range(200)) * 9)
    assert (copied["groups"], copied["paired_items"], "groups" in alone) == (200, 1800, False)
    for key in ("percent_agreement", "cohen_kappa", "fleiss_kappa", "gwet_ac2"):
        assert copied[key]["value"] == pytest.approx(alone[key]["value"])
        assert width(copied[key]) == pytest.approx(width(alone[key]), rel=0.12)


def test_ten_groups_give_students_interval():
    agreed = np.array([30, 34, 28, 36, 31, 25, 33, 29, 35, 27])
    cases = [case for count in agreed for case in ["aa"] * count + ["ab"] * (40 - count)]
    found = measure(cases, groups=np.arange(400) // 40)["percent_agreement"]
    expected = stats.ttest_1samp(agreed / 40, 0).confidence_interval()
    assert (found["low"], found["high"]) == pytest.approx(expected, abs=0.008)


@pytest.mark.parametrize("freedom", [2, 4, 9, 49, 1000])
def test_students_t(freedom):
    assert student_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.01)


@pytest.mark.parametrize("groups", [list("wxyz") * 25, ["big"] * 90 + [None] * 10])
def test_too_few_groups_leave_the_values_and_promise_nothing(groups):
    result = measure(random_cases(100), groups=groups)
    assert result["fleiss_kappa"] == {
        "value": pytest.approx(measure(random_cases(100))["fleiss_kappa"]["value"]),
        "low": -1,
        "high": 1,
    }
    assert result["matrix"] == measure(random_cases(100))["matrix"]


def test_items_without_a_group_stand_alone():
    assert measure(random_cases(30), groups=[None] * 30) == measure(random_cases(30), groups=range(30))
    assert measure(["aa", "ab"], groups=[None, None])["percent_agreement"]["value"] == 0.5


def test_weights_give_the_populations_figures():
    cases = ["bb"] * 80 + ["ab"] * 20 + ["aa"] * 98 + ["ba"] * 2
    result = measure(cases, weights=[2] * 100 + [98] * 100)
    assert (result["population"], result["paired_items"]) == (10_000, 200)
    assert result["matrix"] == [[19208, 236], [236, 320]]
    assert result["percent_agreement"]["value"] == pytest.approx(0.9764)
    # The two conflicts that weigh 98 each are all that is known of most of the population.
    assert result["percent_agreement"]["low"] < 0.945


@pytest.mark.parametrize("options", [{"weights": [1] * 100 + [3] * 100}, {"strata": "x" * 100 + "y" * 100}])
def test_strata_keep_their_shares_in_every_draw(options):
    cases = ["aa"] * 100 + ["bb"] * 100
    stratified, simple = (measure(cases, **given)["prevalence_intervals"][0] for given in (options, {}))
    assert width(stratified) < width(simple) / 4


def test_strata_of_one_item_are_pooled():
    cases = random_cases(300)
    found = measure(cases, strata=range(300))["fleiss_kappa"]
    assert width(found) == pytest.approx(width(measure(cases)["fleiss_kappa"]), rel=0.1)


def test_blocks_respect_groups_and_strata(monkeypatch):
    cases = sorted(random_cases(3000))
    options = {"groups": np.arange(3000) // 2, "weights": [1] * 2901 + [50] * 99}
    blocks = measure(cases, **options)
    monkeypatch.setattr(bootstrap, "MAX_UNITS", 1500)
    for key, estimate in measure(cases, **options).items():
        if key in COEFFICIENTS:
            assert width(blocks[key]) == pytest.approx(width(estimate), rel=0.15), key


def test_the_order_of_items_and_the_names_of_groups_change_nothing():
    cases, order = random_cases(120), np.random.default_rng(1).permutation(120)
    groups, weights = np.arange(120) // 4, 1 + np.arange(120) // 40
    shuffled = measure([cases[at] for at in order], groups=(99 - groups)[order], weights=weights[order])
    assert shuffled == measure(cases, groups=groups, weights=weights)


def test_a_pair_does_not_lead_on_the_strength_of_one_group_or_one_weight():
    cases = ["ab"] * 30 + ["bc", "ac"] * 3 + ["aa", "bb", "cc"] * 50
    assert reading(measure(cases))[0] == "30 of 36 conflicts are a against b."
    for options in ({"groups": [0] * 30 + [None] * 156}, {"weights": [500] + [1] * 185}):
        assert not any("against" in finding for finding in reading(measure(cases, **options)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": ["x", None]}, "Item 7 has more than one group"),
        ({"weights": [1, 2]}, "more than one weight"),
        ({"strata": "xy"}, "more than one stratum"),
        ({"groups": ["x"]}, "differ in length"),
        ({"weights": [0, 0]}, "above zero"),
        ({"weights": [None, None]}, "finite"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        agreement([7, 7], ["ana", "ben"], "ab", **options)


@pytest.mark.parametrize("items", [[], [1]])
def test_nothing_to_measure(items):
    assert agreement(items, items, ["a"] * len(items), groups=items, weights=items)["groups"] == 0
