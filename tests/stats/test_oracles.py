"""Sparse, unbalanced designs of simulated reads, against independent libraries."""

import json
from itertools import combinations

import krippendorff
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.regression.linear_model import OLS
from statsmodels.stats import inter_rater

from doubleread.stats import COEFFICIENTS, NUMBER_FIGURES, agreement, multi_agreement, number_agreement

SCALE = ["none", "low", "medium", "high", "extreme"]
LEVELS = range(len(SCALE))
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
# The libraries divide by zero where a coefficient is undefined.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@st.composite
def designs(draw, readers, gaps=True):
    """Items by readers, with NaN for no read. The first item has every read."""
    width = draw(readers)
    level = st.sampled_from(draw(st.lists(st.sampled_from(LEVELS), min_size=1, max_size=8)))
    cell = st.just(np.nan) | level if gaps else level
    rows = draw(st.lists(st.tuples(*[cell] * width), max_size=25))
    return np.array([draw(st.tuples(*[level] * width)), *rows], dtype=float)


def measure(design, weights=None):
    items, readers = np.nonzero(~np.isnan(design))
    labels = [SCALE[int(level)] for level in design[items, readers]]
    weights = None if weights is None else weights[items]
    result = agreement(
        items.tolist(), readers.tolist(), labels, categories=SCALE, ordered=True, weights=weights, draws=20
    )
    json.dumps(result, allow_nan=False)
    return result


def assert_matches(estimate, expected):
    if np.isnan(expected):
        assert estimate["value"] is None
    else:
        assert estimate["value"] == pytest.approx(expected, abs=1e-9)
        assert estimate["low"] <= estimate["value"] <= estimate["high"]


@quick
@given(designs(st.integers(2, 7)))
def test_alpha(design):
    result = measure(design)
    for metric in ("nominal", "ordinal", "interval"):
        key = f"krippendorff_alpha_{metric}".removesuffix("_nominal")
        assert_matches(result[key], krippendorff.alpha(design.T, value_domain=LEVELS, level_of_measurement=metric))


@quick
@given(designs(st.just(2)))
def test_cohen_kappa(design):
    table = np.zeros((len(SCALE), len(SCALE)))
    np.add.at(table, tuple(design[~np.isnan(design).any(axis=1)].astype(int).T), 1)
    result = measure(design)
    assert_matches(result["cohen_kappa"], inter_rater.cohens_kappa(table, return_results=False))
    for weights in ("linear", "quadratic"):
        expected = inter_rater.cohens_kappa(table, wt=weights, return_results=False)
        assert_matches(result[f"cohen_kappa_{weights}"], expected)
    assert result["matrix"] == (table + table.T).tolist()


@quick
@given(designs(st.integers(2, 7), gaps=False))
def test_fleiss_kappa(design):
    counts, _ = inter_rater.aggregate_raters(design.astype(int), n_cat=len(SCALE))
    assert_matches(measure(design)["fleiss_kappa"], inter_rater.fleiss_kappa(counts))


def measure_numbers(design, weights=None):
    items, readers = np.nonzero(~np.isnan(design))
    weights = None if weights is None else weights[items]
    return number_agreement(items, readers, design[items, readers], weights=weights, draws=20)


def sparse_numbers(seed):
    rng = np.random.default_rng(seed)
    design = 1e6 + rng.normal(size=(30, 1)) + rng.normal(size=6) / 2 + rng.normal(size=(30, 6))
    return np.where(rng.random(design.shape) < np.linspace(0.1, 0.9, 6), np.nan, design)


@quick
@given(designs(st.integers(2, 5)), st.integers(0, 99))
def test_whole_weights_are_copies_of_items(design, seed):
    weights = np.random.default_rng(seed).integers(1, 4, len(design))
    weighted, copied = measure(design, weights), measure(np.repeat(design, weights, axis=0))
    for key in COEFFICIENTS:
        assert weighted[key]["value"] == pytest.approx(copied[key]["value"], abs=1e-9), key
    assert np.allclose(weighted["matrix"], copied["matrix"])
    assert weighted["prevalence"] == pytest.approx(copied["prevalence"])
    values = [[label["value"] for label in result["label_agreement"]] for result in (weighted, copied)]
    assert values[0] == pytest.approx(values[1])


@pytest.mark.parametrize("seed", range(8))
def test_numbers(seed):
    design = sparse_numbers(seed)
    result = measure_numbers(design)
    rows = [row[~np.isnan(row)] - 1e6 for row in design if np.count_nonzero(~np.isnan(row)) > 1]
    sizes = np.array([len(row) for row in rows])
    anova = OLS(np.concatenate(rows), np.repeat(np.eye(len(rows)), sizes, axis=0), hasconst=True).fit()
    typical = (sizes.sum() - (sizes**2).sum() / sizes.sum()) / (len(rows) - 1)
    assert_matches(result["icc"], (anova.fvalue - 1) / (anova.fvalue + typical - 1))
    assert_matches(result["krippendorff_alpha_interval"], krippendorff.alpha(design.T, level_of_measurement="interval"))
    gaps = [np.mean([abs(one - other) for one, other in combinations(row, 2)]) for row in rows]
    assert_matches(result["mean_absolute_difference"], np.mean(gaps))

    weights = np.random.default_rng(seed).integers(1, 4, len(design))
    weighted, copied = measure_numbers(design, weights), measure_numbers(np.repeat(design, weights, axis=0))
    for key in NUMBER_FIGURES:
        assert_matches(weighted[key], copied[key]["value"])


@quick
@given(designs(st.integers(2, 5)), st.booleans())
def test_each_label_of_a_set_is_a_question_of_its_own(design, weighted):
    items, readers = np.nonzero(~np.isnan(design))
    levels = design[items, readers].astype(int)
    options = {"weights": 1 + items % 3 * 0.7 if weighted else None, "draws": 20}
    answers = [[name for bit, name in enumerate("abcd") if level >> bit & 1] for level in levels]
    result = multi_agreement(items, readers, answers, categories="abcd", **options)
    json.dumps(result, allow_nan=False)
    whole = agreement(items, readers, levels, categories=SCALE, **options)
    assert_matches(result["exact_agreement"], whole["percent_agreement"]["value"])
    for bit, figures in enumerate(result["per_label"]):
        alone = agreement(items, readers, levels >> bit & 1, categories="ny", **options)
        alone["negative_agreement"], alone["positive_agreement"] = alone["label_agreement"]
        alone["prevalence"] = alone["prevalence_intervals"][1]
        assert np.allclose(figures["matrix"], alone["matrix"])
        for key in figures.keys() - {"label", "matrix"}:
            assert figures[key]["value"] == pytest.approx(alone[key]["value"], abs=1e-9), key
        if not weighted:
            expected = krippendorff.alpha((design // 2**bit % 2).T, value_domain=[0, 1], level_of_measurement="nominal")
            assert_matches(figures["krippendorff_alpha"], expected)
