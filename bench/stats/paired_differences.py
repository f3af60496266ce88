"""Score differences between all pairs of strategies, paired by repeat, and their confidence bounds."""

from dataclasses import dataclass

import numpy as np

from tunebench.stats.intervals import FloatArray, compute_critical_t

RELATIVE_TOLERANCE = 1e-12
"""Scores that agree to this relative precision are equal up to rounding error."""

MAX_RESOLUTION_IN_MARGINS = 3
"""A larger step between scores more likely separates good runs from bad ones than measures the score's resolution."""


@dataclass(frozen=True)
class PairedDifferences:
    """Square matrices whose entry [i, j] describes the scores of strategy i minus those of strategy j."""

    repeat_count: int
    mean: FloatArray
    std: FloatArray
    skewness: FloatArray

    def compute_lower_bounds(self, alpha: float) -> FloatArray:
        """Return one-sided lower confidence bounds on the true mean differences, at significance level `alpha`."""
        critical_t = compute_critical_t(alpha, self.repeat_count)
        sqrt_count = np.sqrt(self.repeat_count)
        # A t bound is too narrow under negative skew. This Cornish-Fisher term is clipped so that it never narrows it.
        skew_correction = np.maximum(-self.skewness, 0) * (2 * critical_t**2 + 1) / (6 * sqrt_count)
        bounds: FloatArray = self.mean - (critical_t + skew_correction) * self.std / sqrt_count
        return bounds


def compute_paired_differences(scores: FloatArray, margin: float) -> PairedDifferences:
    """Compute the moments of the paired differences between all strategies.

    Args:
        scores: Array of shape (repeats, strategies), with at least two of each.
        margin: Smallest score difference of practical importance.

    Returns:
        The moments. Each standard deviation is at least the pooled one, and at least what the score's resolution
        implies.
    """
    repeat_count, strategy_count = scores.shape
    differences = _subtract_with_tolerance(scores[:, :, None], scores[:, None, :])
    mean = differences.mean(axis=0)
    centred = differences - mean
    variance = (centred * centred).sum(axis=0) / (repeat_count - 1)
    pooled_variance = variance.sum() / (strategy_count * (strategy_count - 1))
    # A discrete score can have zero sample variance by chance, so assume that one difference could be one step away.
    max_resolution = np.maximum(np.abs(mean), MAX_RESOLUTION_IN_MARGINS * margin)
    resolution = np.minimum(_estimate_resolution(scores, margin), max_resolution)
    std = np.sqrt(np.maximum(np.maximum(variance, pooled_variance), resolution**2 / repeat_count))
    z_scores = centred / np.where(std > 0, std, 1)
    sum_of_cubes = (z_scores * z_scores * z_scores).sum(axis=0)
    skewness = sum_of_cubes * repeat_count / max((repeat_count - 1) * (repeat_count - 2), 1)
    np.fill_diagonal(std, 0)
    return PairedDifferences(repeat_count, mean, std, skewness)


def _subtract_with_tolerance(left: FloatArray, right: FloatArray) -> FloatArray:
    difference = left - right
    tolerance = RELATIVE_TOLERANCE * np.maximum(np.abs(left), np.abs(right))
    return np.where(np.abs(difference) > tolerance, difference, 0.0)


def _estimate_resolution(scores: FloatArray, margin: float) -> float:
    """Return the smallest positive difference between two scores, or `margin` if all scores are equal."""
    sorted_scores = np.sort(scores, axis=None)
    steps = _subtract_with_tolerance(sorted_scores[1:], sorted_scores[:-1])
    return float(steps[steps > 0].min()) if steps.any() else margin
