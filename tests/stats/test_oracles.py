"""Sparse, unbalanced designs of simulated reads, against independent libraries."""

import json

import krippendorff
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats import inter_rater

from doubleread.stats import agreement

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


def measure(design):
    items, readers = np.nonzero(~np.isnan(design))
    labels = [SCALE[int(level)] for level in design[items, readers]]
    result = agreement(items.tolist(), readers.tolist(), labels, categories=SCALE, ordered=True, draws=20)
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
    for key, metric in [("krippendorff_alpha", "nominal"), ("krippendorff_alpha_ordinal", "ordinal")]:
        assert_matches(result[key], krippendorff.alpha(design.T, value_domain=LEVELS, level_of_measurement=metric))


@quick
@given(designs(st.just(2)))
def test_cohen_kappa(design):
    table = np.zeros((len(SCALE), len(SCALE)))
    np.add.at(table, tuple(design[~np.isnan(design).any(axis=1)].astype(int).T), 1)
    result = measure(design)
    assert_matches(result["cohen_kappa"], inter_rater.cohens_kappa(table, return_results=False))
    assert result["matrix"] == (table + table.T).tolist()


@quick
@given(designs(st.integers(2, 7), gaps=False))
def test_fleiss_kappa(design):
    counts, _ = inter_rater.aggregate_raters(design.astype(int), n_cat=len(SCALE))
    assert_matches(measure(design)["fleiss_kappa"], inter_rater.fleiss_kappa(counts))
