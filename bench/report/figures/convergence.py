"""Convergence curves: the best score so far, by trial and by time."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tunebench.report.figures import layout
from tunebench.report.figures.axis import (
    Limits,
    compute_score_limits,
    configure_score_y_axis,
    configure_time_x_axis,
    create_baseline_handles,
    pad_log_limits,
)
from tunebench.report.scale import ScoreFormat
from tunebench.report.style import REFERENCE_COLOUR, PlotStyle

MAX_BAND_COUNT = 8
REDUCED_BAND_COUNT = 3
"""With more than `MAX_BAND_COUNT` curves, only this many of the best get a confidence band."""
WARM_UP_FRACTION = 0.25
"""After this fraction of the trials, the best curve is within the limits, as is the median unless it is an outlier."""

type Curves = Mapping[str, pd.DataFrame]


def plot_convergence(
    title: str,
    curves_by_trial: Curves,
    curves_by_time: Curves,
    baseline_score: float,
    score_format: ScoreFormat,
    styles: Mapping[str, PlotStyle],
) -> Figure:
    """Plot the convergence curve of each strategy.

    Args:
        title: The title of the figure.
        curves_by_trial: Each strategy's table of `x`, `mean`, `low` and `high`, where `x` counts trials.
        curves_by_time: The same with `x` in seconds. If it is empty, the second panel is omitted.
        baseline_score: The stored score at default parameters, or NaN.
        score_format: The format of the scores. If it has an optimum, the curves are regrets, on a log scale.
        styles: The style of each strategy.

    Returns:
        A figure with one or two panels.
    """
    final_points = pd.DataFrame([curve.iloc[-1] for curve in curves_by_trial.values()], index=list(curves_by_trial))
    limits = _compute_limits(curves_by_trial, final_points, baseline_score, score_format)
    ranking = final_points["mean"].sort_values(ascending=score_format.optimum is not None, kind="stable").index
    names_with_band = set(ranking if len(ranking) <= MAX_BAND_COUNT else ranking[:REDUCED_BAND_COUNT])
    handles = [
        *layout.create_legend_handles(styles, curves_by_trial, has_line=True),
        *create_baseline_handles(baseline_score, limits, score_format),
    ]

    panel_stride = layout.PANEL_HEIGHT + layout.X_AXIS_HEIGHT + 0.1
    panels = [curves for curves in (curves_by_trial, curves_by_time) if curves]
    figure = layout.create_figure(title, panel_stride * len(panels) + layout.compute_legend_height(handles))
    for panel_index, curves in enumerate(panels):
        axes = layout.add_panel(figure, panel_index * panel_stride, layout.PANEL_HEIGHT)
        sign = configure_score_y_axis(axes, limits, score_format)
        axes.axhline(sign * baseline_score, color=REFERENCE_COLOUR, linestyle="--", linewidth=1)
        for name, curve in curves.items():
            _draw_curve(axes, curve, sign, styles[name])
            # The wide band of a mean outside the limits would obscure the other curves.
            if name in names_with_band:
                _draw_band(axes, curve[curve["mean"] >= limits[0]], sign, styles[name])
        if panel_index == 0:
            axes.set_xlabel("trials")
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        else:
            points = pd.concat(curves.values())
            max_seconds = points["x"].max()
            min_seconds = min(points.loc[points["mean"] >= limits[0], "x"], default=max_seconds)
            configure_time_x_axis(axes, min_seconds, max_seconds, score_format)
    layout.add_legend(figure, handles)
    return figure


def _compute_limits(
    curves: Curves, final_points: pd.DataFrame, baseline_score: float, score_format: ScoreFormat
) -> Limits:
    if score_format.optimum is not None:
        max_regret = max(curve["mean"].max() for curve in curves.values())
        return pad_log_limits(max(final_points["low"].min(), final_points["mean"].min() / 10), max_regret)
    early_means = pd.Series([curve["mean"].iloc[int(WARM_UP_FRACTION * len(curve))] for curve in curves.values()])
    low, high = compute_score_limits(final_points, score_format.margin, (early_means.median(), baseline_score))
    return min(low, early_means.max() - 0.05 * (high - early_means.max())), high


def _draw_curve(axes: Axes, curve: pd.DataFrame, sign: int, style: PlotStyle) -> None:
    x, y = curve["x"].to_numpy(), sign * curve["mean"].to_numpy()
    axes.step(
        x, y, where="post", color=style.colour, ls=style.line_style, lw=1.4, marker=style.marker, markevery=[-1], ms=4
    )


def _draw_band(axes: Axes, curve: pd.DataFrame, sign: int, style: PlotStyle) -> None:
    x, low, high = (curve[column].to_numpy() for column in ("x", "low", "high"))
    axes.fill_between(x, sign * low, sign * high, step="post", color=style.colour, alpha=0.07, linewidth=0)
