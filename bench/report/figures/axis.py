"""The limits, ticks and reference lines of score and time axes."""

import math
from collections.abc import Iterable

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator

from tunebench.report.scale import ScoreFormat
from tunebench.report.style import REFERENCE_COLOUR, truncate_label

OUTLIER_FACTOR = 6
"""A mean more than this many median distances from the best lies outside the limits, or it would compress the rest."""
MAX_INTERVAL_FACTOR = 2
"""An interval that extends more than this many median interval widths is clipped at the limit."""
LOG_PADDING_FACTOR = 1.5

type Limits = tuple[float, float]


def compute_score_limits(estimates: pd.DataFrame, margin: float, reference_scores: Iterable[float] = ()) -> Limits:
    """Choose the range of stored scores to display.

    Args:
        estimates: One row per interval, with the columns `mean`, `low` and `high`.
        margin: The smallest score difference that matters, which is the minimum unit of distance.
        reference_scores: Further scores to include. NaN is ignored.

    Returns:
        The padded lower and upper limit. Outliers among the means and `reference_scores` lie outside them.
    """
    best_mean = estimates["mean"].max()
    interval_width = max((estimates["high"] - estimates["low"]).median(), margin)
    max_distance = OUTLIER_FACTOR * max((best_mean - estimates["mean"]).median(), interval_width)
    inliers = estimates[best_mean - estimates["mean"] <= max_distance]
    visible_scores = [
        max(inliers["low"].min(), inliers["mean"].min() - MAX_INTERVAL_FACTOR * interval_width),
        min(inliers["high"].max(), best_mean + MAX_INTERVAL_FACTOR * interval_width),
        *(score for score in reference_scores if abs(best_mean - score) <= max_distance),
    ]
    low, high = min(visible_scores), max(visible_scores)
    padding = max(0.06 * (high - low), 0.1 * margin, 1e-9 * abs(best_mean)) or 0.01
    return low - padding, high + padding


def pad_log_limits(low: float, high: float) -> Limits:
    """Extend a range by the same distance at both ends of a log scale."""
    return low / LOG_PADDING_FACTOR, high * LOG_PADDING_FACTOR


def configure_score_y_axis(axes: Axes, limits: Limits, score_format: ScoreFormat) -> int:
    """Configure the y-axis for scores, or for regrets if the optimum is known. Return the sign to plot them with."""
    axes.grid()
    if score_format.optimum is not None:
        axes.set(yscale="log", ylim=limits, ylabel="regret (lower is better)")
        _set_log_ticks(axes.yaxis, limits)
        return 1
    axes.set(ylim=sorted(score_format.sign * limit for limit in limits), ylabel=truncate_label(score_format.name))
    set_linear_ticks(axes.yaxis, max_bin_count=5)
    return score_format.sign


def configure_time_x_axis(axes: Axes, min_seconds: float, max_seconds: float, score_format: ScoreFormat) -> None:
    """Configure the x-axis for times, on a log scale."""
    limits = pad_log_limits(min_seconds, max_seconds)
    axes.set(xscale="log", xlim=limits, xlabel=score_format.time_label)
    _set_log_ticks(axes.xaxis, limits)


def create_baseline_handles(baseline_score: float, limits: Limits, score_format: ScoreFormat) -> list[Line2D]:
    """Create the legend handle of the score at default parameters, or none if `baseline_score` is NaN."""
    if math.isnan(baseline_score):
        return []
    is_visible = limits[0] <= baseline_score <= limits[1]
    label = "default parameters" if is_visible else f"defaults: {score_format.sign * baseline_score:.3g}, off axis"
    return [Line2D([], [], label=label, color=REFERENCE_COLOUR, linestyle="--")]


def set_linear_ticks(axis: Axis, max_bin_count: int = 4) -> None:
    """Set round ticks on a linear axis, labelled without an offset."""
    axis.set_major_locator(MaxNLocator(max_bin_count, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{value:z.6g}")


def compute_log_ticks(low: float, high: float, max_count: int = 5) -> list[float]:
    """Return at most `max_count` round values from `low` to `high`, for a log scale."""
    exponents = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for mantissas in ([1], [1, 3], [1, 2, 5], [1, 1.5, 2, 3, 5, 7]):
        # Parsed from text, because 10.0 ** -5 is slightly less than a bound of 1e-5.
        candidates = (float(f"{mantissa}e{exponent}") for exponent in exponents for mantissa in mantissas)
        ticks = [tick for tick in candidates if low <= tick <= high]
        if len(ticks) >= 3:
            break
    return ticks[:: math.ceil(len(ticks) / max_count)] if ticks else [low, high]


def _set_log_ticks(axis: Axis, limits: Limits) -> None:
    axis.set_major_locator(FixedLocator(compute_log_ticks(*limits)))
    axis.set_minor_locator(NullLocator())
    # The default formatter emits mathtext, which the theme disables.
    axis.set_major_formatter(lambda value, _: f"{value:g}")
