"""Figures of search time: the score against the time, and the components of the time."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import CARETDOWN, CARETUP

from tunebench.report.figures import layout
from tunebench.report.figures.axis import (
    compute_score_limits,
    configure_score_y_axis,
    configure_time_x_axis,
    pad_log_limits,
    set_linear_ticks,
)
from tunebench.report.formatting import format_duration
from tunebench.report.scale import ScoreFormat
from tunebench.report.style import FONT_SIZE, FOREGROUND_COLOUR, REFERENCE_COLOUR, PlotStyle

EVALUATION_ALPHA = 0.4


def plot_score_against_time(
    title: str,
    scores: pd.DataFrame,
    seconds: pd.Series[float],
    score_format: ScoreFormat,
    styles: Mapping[str, PlotStyle],
) -> Figure:
    """Plot each strategy's final score or regret (`mean`, `low`, `high`) against the `seconds` of one search."""
    handles = layout.create_legend_handles(styles, seconds.index, has_line=False)
    height = layout.PANEL_HEIGHT + layout.X_AXIS_HEIGHT + layout.compute_legend_height(handles)
    figure = layout.create_figure(title, height)
    axes = layout.add_panel(figure, 0, layout.PANEL_HEIGHT)
    if score_format.optimum is None:
        limits = compute_score_limits(scores, score_format.margin)
    else:
        limits = pad_log_limits(scores["low"].min(), scores["high"].max())
    sign = configure_score_y_axis(axes, limits, score_format)
    configure_time_x_axis(axes, seconds.min(), seconds.max(), score_format)
    for name in seconds.index:
        style, x = styles[name], seconds[name]
        if scores.loc[name, "mean"] < limits[0]:
            axes.plot(x, sign * limits[0], marker=CARETDOWN if sign > 0 else CARETUP, color=style.colour, clip_on=False)
        else:
            y = sign * scores.loc[name, ["low", "mean", "high"]].to_numpy(float)
            axes.plot([x] * 3, y, marker=style.marker, markevery=[1], markersize=6, linewidth=1, color=style.colour)
    layout.add_legend(figure, handles)
    return figure


def plot_time_breakdown(title: str, summary: pd.DataFrame, styles: Mapping[str, PlotStyle]) -> Figure:
    """Plot each strategy's measured time per run as a stacked bar of evaluation time and optimiser overhead."""
    handles = [
        Line2D([], [], label=label, color=REFERENCE_COLOUR, linewidth=7, alpha=alpha, solid_capstyle="butt")
        for label, alpha in (("evaluation", EVALUATION_ALPHA), ("optimiser overhead", 1))
    ]
    figure, axes = layout.create_row_figure(title, list(summary.index), handles)
    row_indices = range(len(summary))
    bar_style: dict[str, Any] = {"colors": [styles[name].colour for name in summary.index], "linewidth": 10}
    means, upper_bounds = summary["wall_seconds"], summary["wall_seconds_high"]
    axes.hlines(row_indices, 0, summary["evaluation_seconds"], alpha=EVALUATION_ALPHA, **bar_style)
    axes.hlines(row_indices, summary["evaluation_seconds"], means, **bar_style)
    axes.hlines(row_indices, summary["wall_seconds_low"], upper_bounds, colors=FOREGROUND_COLOUR, linewidth=1)
    max_seconds = min(upper_bounds.max(), 2 * means.max())
    for row_index, mean, upper_bound in zip(row_indices, means, upper_bounds, strict=True):
        label_x = min(upper_bound, max_seconds) + 0.03 * max_seconds
        axes.text(label_x, row_index, format_duration(mean), va="center", size=FONT_SIZE - 1)
    axes.set_xlim(0, 1.3 * max_seconds)
    axes.set_xlabel("measured time per run (s)", loc="right")
    set_linear_ticks(axes.xaxis)
    return figure
