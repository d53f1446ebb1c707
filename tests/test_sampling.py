import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from doubleread import sampling


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=30), st.booleans(), st.data())
def test_an_allocation_is_exact_and_samples_every_stratum(populations, equal, data):
    size = data.draw(st.integers(len(populations), sum(populations)))
    sizes = sampling.allocate(size, populations, [1] * len(populations) if equal else populations)
    assert sum(sizes) == size
    assert all(1 <= taken <= population for taken, population in zip(sizes, populations, strict=True))
    if equal:
        assert all(n >= max(sizes) - 1 or n == population for n, population in zip(sizes, populations, strict=True))
    elif min(populations) * size >= sum(populations):
        assert np.abs(np.array(sizes) - np.array(populations) * size / sum(populations)).max() < 1


def test_every_item_is_equally_likely_to_be_drawn_and_to_come_first():
    strata, drawn, first = np.array([0] * 8 + [1] * 2), np.zeros(10), np.zeros(10)
    for seed in range(4000):
        lots = np.frombuffer(b"".join(sampling.lots(str(seed), str(n)) for n in range(10)), ">u8").reshape(-1, 2)
        order = sampling.draw(lots, strata, [2, 2])
        drawn[order] += 1
        first[order[0]] += 1
    chance = np.array([0.25] * 8 + [1] * 2)
    assert np.abs(drawn / 4000 - chance).max() < 0.03
    assert np.abs(first / 4000 - chance / 4).max() < 0.03
