"""Student's t confidence intervals for a mean."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import stats

FloatArray = NDArray[np.float64]


@lru_cache(maxsize=4096)
def compute_critical_t(alpha: float, sample_size: int) -> float:
    """Return the one-sided critical value of a one-sample t test at significance level `alpha`."""
    return float(stats.t.isf(alpha, sample_size - 1))


def compute_mean_interval(values: FloatArray, level: float = 0.95) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Compute the mean and its two-sided confidence interval.

    Args:
        values: Observations along axis 0.
        level: Confidence level.

    Returns:
        The mean, the lower bound and the upper bound. With one observation, all three are equal.
    """
    sample_size = len(values)
    mean = np.mean(values, axis=0)
    if sample_size == 1:
        return mean, mean, mean
    critical_t = compute_critical_t((1 - level) / 2, sample_size)
    half_width = critical_t * np.std(values, axis=0, ddof=1) / np.sqrt(sample_size)
    return mean, mean - half_width, mean + half_width
