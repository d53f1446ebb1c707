import numpy as np
import pytest

from doubleread.stats import fatigue


def simulate(rng, sessions, effect):
    """Simulated readers, whose hard batches come last: the trap for a plain regression."""
    shape = (sessions, 6, 20)
    base = 2.6 + np.linspace(0, 0.8, 6)[:, None] + rng.normal(0, 0.3, (sessions, 1, 1)) + rng.normal(0, 0.6, shape)
    logs, hours = base.reshape(sessions, -1), np.zeros((sessions, 120))
    for step in range(120):
        hours[:, step] = np.exp(logs[:, :step]).sum(axis=1) / 3600
        logs[:, step] += effect * hours[:, step]
    session, batch, place = np.indices(shape).reshape(3, -1)
    return fatigue.trend(logs.ravel(), hours.ravel(), place, session * 6 + batch, session)


def test_the_worked_example():
    assert fatigue.slope([4.0, 4.3, 4.2], [0, 1, 4], [0, 1, 2], [0, 0, 0]) == pytest.approx(0.05)


@pytest.mark.parametrize("sessions", [10, 24])
def test_about_one_false_alarm_in_twenty(sessions):
    rng = np.random.default_rng(sessions)
    alarms = [not trend["low"] <= 0 <= trend["high"] for trend in (simulate(rng, sessions, 0) for _ in range(800))]
    assert 0.03 <= np.mean(alarms) <= 0.07


def test_a_planted_effect_is_found():
    rng = np.random.default_rng(1)
    trends = [simulate(rng, 100, 0.4) for _ in range(60)]
    assert np.mean([trend["value"] for trend in trends]) == pytest.approx(0.4, abs=0.04)
    assert np.mean([trend["low"] > 0 for trend in trends]) > 0.8


def test_too_little_data_is_said():
    assert "Too little data" in simulate(np.random.default_rng(0), 9, 0.4)["reason"]
    assert "Too little data" in fatigue.trend([], [], [], [], [])["reason"]
