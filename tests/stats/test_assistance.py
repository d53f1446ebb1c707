import numpy as np
import pytest

from doubleread.stats.assistance import arm_difference, lowest_threshold, posterior, ppi, prevalence
from doubleread.stats.shares import Z, share, weighted_share


def covers(estimate, truth):
    return estimate["low"] <= truth <= estimate["high"]


def test_the_worked_pull():
    matches = np.repeat([1, 0, 1, 0], [264, 36, 80, 20])
    pull = arm_difference(matches, np.arange(400) < 300, np.arange(400))
    assert (pull["value"], (pull["high"] - pull["value"]) / Z) == pytest.approx((0.080, 0.0442), abs=5e-5)
    assert arm_difference(matches[:309], np.arange(309) < 300, np.arange(309))["value"] is None


@pytest.mark.parametrize(("items", "reads", "swayed"), [(400, 1, 0.4), (150, 3, 0.3), (100, 1, 0.9), (300, 2, 0)])
def test_a_known_pull_is_covered(items, reads, swayed):
    chance, covered = np.random.default_rng(0), 0
    for _ in range(500):
        ease, shown = np.repeat(chance.beta(2, 0.5, items), reads), chance.random(items * reads) < 0.8
        matches = (chance.random(len(ease)) < ease) | (shown & (chance.random(len(ease)) < swayed))
        pull = arm_difference(matches, shown, np.arange(items * reads) // reads)
        covered += pull["value"] is None or covers(pull, 0.2 * swayed)
    assert covered >= 0.92 * 500


def test_the_worked_posterior():
    assert [posterior(prior, 0.92, 2) for prior in (0.9, 0.7)] == pytest.approx([0.9904, 0.9641], abs=5e-5)


def test_the_worked_prevalence():
    labels, predicted = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [72, 8, 16, 304], axis=0).T
    stratum = labels, predicted, np.arange(10_000) < 2400
    found = prevalence([stratum])
    value, _, weight = ppi(*stratum)
    assert (weight, value) == pytest.approx((0.720, 0.2144), abs=5e-4)
    widths = [(found[name]["high"] - found[name]["low"]) / 2 for name in ("with_predictions", "labels_alone")]
    assert widths == pytest.approx([0.0234, 0.0392], abs=2e-4)


@pytest.mark.parametrize("labelled", [50, 200])
def test_the_prevalence_is_covered_across_unequal_strata(labelled):
    chance, covered = np.random.default_rng(0), 0
    for _ in range(400):
        pools = [chance.random(size) < rate for size, rate in ((4000, 0.1), (1000, 0.6))]
        guesses = [pool ^ (chance.random(len(pool)) < 0.1) for pool in pools]
        found = prevalence([(y[:labelled], f[:labelled], f[labelled:]) for y, f in zip(pools, guesses, strict=True)])
        covered += covers(found["with_predictions"], np.concatenate(pools).mean())
    assert covered >= 0.92 * 400


@pytest.mark.parametrize("misses", [0, 1, 7, 50])
def test_with_equal_weights_a_share_is_no_surer_than_wilsons(misses):
    found, plain = weighted_share(np.arange(100) < misses, np.ones(100)), share(misses, 100)
    assert plain["high"] - 1e-9 <= found["high"] <= plain["high"] + 0.01


def test_the_threshold_clears_most_within_a_quarter_of_the_limit():
    scores, needed = [0.99, 0.9, 0.8, 0.7, 0.6, *[np.nan] * 18], [0, 1, 0, 1, 0, *[1] * 18]
    assert [lowest_threshold(scores, needed, np.ones(23), limit) for limit in (0.1, 0.2, 0.4)] == [0.99, 0.8, 0.6]


def test_a_heavy_stratum_that_happens_to_show_no_miss_still_widens_the_miss_rate():
    chance, weight = np.random.default_rng(0), np.repeat([225, 2.5], [40, 200])
    cleared, truth, covered = weight > 100, 180 / (180 + 475), 0
    for _ in range(300):
        needed = chance.random(240) < np.where(cleared, 0.02, 0.95)
        found = weighted_share(cleared[needed], weight[needed], heaviest=225)
        covered += found["low"] <= truth <= found["high"]
    assert covered / 300 > 0.93
