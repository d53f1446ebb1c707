"""Questions whose answer is a set of labels or a number. Every reader here is simulated."""

import json
import tracemalloc

import numpy as np
import pytest

from doubleread.stats import NUMBER_FIGURES, multi_agreement, multi_reading, number_agreement, number_reading


def columns(cases):
    rows = [(item, reader, answer) for item, case in enumerate(cases) for reader, answer in enumerate(case)]
    return [[row[column] for row in rows] for column in range(3)]


def sets(cases, categories="abc", **options):
    items, readers, answers = columns(cases)
    result = multi_agreement(items, readers, list(map(list, answers)), categories=categories, **options)
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    return result


def numbers(cases, **options):
    result = number_agreement(*columns(cases), **options)
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    return result


def test_sets_by_hand():
    result = sets([("ab", "baa"), ("a", "ab"), ("", ""), ("b", "")])
    a, b, c = result["per_label"]
    assert result["exact_agreement"]["value"] == 0.5
    assert (a["matrix"], b["matrix"], c["matrix"]) == ([[4, 0], [0, 4]], [[2, 2], [2, 2]], [[8, 0], [0, 0]])
    assert a["positive_agreement"]["low"] < a["positive_agreement"]["value"] == 1
    assert c["positive_agreement"]["value"] is c["krippendorff_alpha"]["value"] is None
    assert c["gwet_ac1"]["value"] == 1


@pytest.mark.parametrize("cases", [[], [("a",)], [("", "")]])
def test_sets_with_little_to_measure(cases):
    assert sets(cases)["per_label"][0]["krippendorff_alpha"]["reason"]


def test_sets_in_too_few_groups():
    result = sets([("a", "ab")] * 10, groups=[0] * 10 + [1] * 10)
    assert result["exact_agreement"] == {"value": 0, "low": 0, "high": 1}


@pytest.mark.parametrize(("answer", "message"), [("a", "not a text"), (["z"], "'z' is not among")])
def test_bad_sets_are_refused(answer, message):
    with pytest.raises(ValueError, match=message):
        multi_agreement([1], [1], [answer], categories=["a"])


def test_many_labels_need_no_table_of_items_by_labels():
    names = [str(label) for label in range(200)]
    answers = np.random.default_rng(0).choice(names, (100_000, 2)).tolist()
    tracemalloc.start()
    multi_agreement(*np.divmod(np.arange(100_000), 2), answers, categories=names)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 120e6


def test_the_reading_of_sets_puts_the_weak_labels_first():
    cases = [("ab", "a"), ("", "b"), ("ab", "ab"), ("", "")] * 25
    exact, weak, strong, unused = multi_reading(sets(cases), {"b": "Bias"})
    assert "same labels 50% of the time" in exact
    assert (weak[:7], weak.split(": ")[1]) == ("Too low", "Bias (0.01).")
    assert (strong[:8], strong.split(": ")[1]) == ("Reliable", "a (1.00).")
    assert unused.startswith("1 label was chosen in no paired read")


def test_a_steady_offset_is_disagreement():
    result = numbers([(value, value + 4) for value in range(10)] + [(99,)])
    assert result["mean_absolute_difference"]["value"] == pytest.approx(4)
    assert result["icc"]["value"] == pytest.approx((55 / 3 - 8) / (55 / 3 + 8))
    gap, icc, alpha = number_reading(result)
    assert gap.startswith("Two reads of an item differ by 4 on average")
    assert "39.2% of the variance" in icc
    assert alpha.endswith("do not rely on the values yet.")


def test_equal_numbers():
    perfect = numbers([(value / 10,) * 3 for value in range(20)])
    assert perfect["icc"]["low"] < perfect["icc"]["value"] == 1
    assert perfect["mean_absolute_difference"]["high"] > perfect["mean_absolute_difference"]["value"] == 0
    constant = numbers([(0.1, 0.1, 0.1)] * 20)
    assert "same value" in constant["icc"]["reason"]
    assert "same value" in constant["krippendorff_alpha_interval"]["reason"]


@pytest.mark.parametrize("cases", [[], [(1,), (2,)], [(1, 2)]])
def test_numbers_with_little_to_measure(cases):
    result = numbers(cases)
    assert all(result[key]["reason"] for key in NUMBER_FIGURES)
    assert number_reading(result) == []


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200, None])
def test_bad_numbers_are_refused(value):
    with pytest.raises(ValueError, match="must be a number"):
        numbers([(1, value)])
