import numpy as np
import pytest
from scipy import stats

from tunebench.stats.intervals import compute_mean_interval


def test_mean_interval_equals_scipy_t_interval():
    values = np.random.default_rng(0).normal(size=(7, 3, 2))
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.9)
    np.testing.assert_allclose(compute_mean_interval(values, 0.9), [values.mean(axis=0), expected.low, expected.high])


@pytest.mark.parametrize("level", [0.8, 0.95])
@pytest.mark.parametrize("sample_size", [2, 10, 30])
def test_mean_interval_has_nominal_coverage(sample_size, level):
    _, low, high = compute_mean_interval(np.random.default_rng(0).normal(3, 2, (sample_size, 20_000)), level)
    assert np.mean((low < 3) & (high > 3)) == pytest.approx(level, abs=0.008)


@pytest.mark.parametrize("sample_size", [1, 4])
def test_mean_interval_has_zero_width_for_constant_values(sample_size):
    assert compute_mean_interval(np.full(sample_size, 0.5)) == (0.5, 0.5, 0.5)
