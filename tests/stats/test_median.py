import pytest
from scipy.stats import binom

from doubleread.stats import median


def test_the_interval_is_a_pair_of_order_statistics():
    assert median(range(100, 0, -1)) == {"value": 50.5, "low": 40.0, "high": 61.0}
    assert median([41, 3, 900, 12, 40, 55]) == {"value": 40.5, "low": 3.0, "high": 900.0}


@pytest.mark.parametrize("n", [*range(6, 30), 1001, 200_000])
def test_the_interval_is_the_narrowest_that_covers(n):
    rank = median(range(1, n + 1))["low"]
    assert binom.cdf(rank - 1, n, 0.5) <= 0.025 < binom.cdf(rank, n, 0.5)


@pytest.mark.parametrize("n", range(6))
def test_too_few_values(n):
    assert median([1.0] * n) == {"value": None, "reason": "A 95% interval for a median needs at least 6 values."}


def test_values_must_be_finite():
    with pytest.raises(ValueError, match="finite"):
        median([1.0, float("nan")])
