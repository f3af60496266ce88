"""Figures with one row per strategy: paired differences, scores and ranks."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tunebench.report.figures import layout
from tunebench.report.figures.axis import Limits, compute_score_limits, create_baseline_handles, set_linear_ticks
from tunebench.report.scale import ScoreFormat
from tunebench.report.style import FONT_SIZE, FOREGROUND_COLOUR, REFERENCE_COLOUR, PlotStyle, truncate_label

ROW_OFFSET = 0.2
"""The vertical distance of the validation and test intervals from the centre of their row."""


def plot_differences(
    title: str, differences: pd.DataFrame, score_format: ScoreFormat, styles: Mapping[str, PlotStyle]
) -> Figure:
    """Plot each strategy's `mean` difference from the best, with its bounds `low` and `high`, against the margin."""
    differences = differences.sort_values("mean", ascending=False, kind="stable")
    figure, axes = layout.create_row_figure(title, list(differences.index))
    limits = compute_score_limits(differences, score_format.margin, (0, -score_format.margin))
    _configure_score_x_axis(axes, limits, score_format, label_prefix="difference in ")
    margin_x = -score_format.sign * score_format.margin
    axes.axvspan(0, margin_x, color=REFERENCE_COLOUR, alpha=0.12, linewidth=0)
    axes.axvline(0, color=FOREGROUND_COLOUR, linewidth=0.8)
    axes.axvline(margin_x, color=REFERENCE_COLOUR, linestyle="--", linewidth=1)
    for row_index, (name, estimate) in enumerate(differences.iterrows()):
        _draw_interval(axes, row_index, estimate, limits, score_format.sign, styles[str(name)])
    return figure


def plot_scores(
    title: str, summary: pd.DataFrame, baseline_score: float, score_format: ScoreFormat, styles: Mapping[str, PlotStyle]
) -> Figure:
    """Plot each strategy's validation and test score, and `baseline_score`, the test score at default parameters."""
    validation_scores, test_scores = (select_estimates(summary, column) for column in ("best_score", "test_score"))
    limits = compute_score_limits(pd.concat([validation_scores, test_scores]), score_format.margin, [baseline_score])
    handles = [
        Line2D([], [], label="validation", color=FOREGROUND_COLOUR, marker="o", markerfacecolor="white"),
        Line2D([], [], label="test set", color=FOREGROUND_COLOUR, marker="o"),
        *create_baseline_handles(baseline_score, limits, score_format),
    ]
    figure, axes = layout.create_row_figure(title, list(summary.index), handles)
    _configure_score_x_axis(axes, limits, score_format)
    sign = score_format.sign
    axes.axvline(sign * baseline_score, color=REFERENCE_COLOUR, linestyle="--", linewidth=1)
    for row_index, name in enumerate(summary.index):
        style = styles[name]
        _draw_interval(
            axes, row_index - ROW_OFFSET, validation_scores.iloc[row_index], limits, sign, style, is_filled=False
        )
        _draw_interval(axes, row_index + ROW_OFFSET, test_scores.iloc[row_index], limits, sign, style)
    return figure


def plot_ranks(
    title: str, ranks_by_task: pd.DataFrame, mean_ranks: pd.Series[float], styles: Mapping[str, PlotStyle]
) -> Figure:
    """Plot each strategy's mean rank over all tasks as a marker, and its rank on each task as a tick."""
    names = list(mean_ranks.sort_values(kind="stable").index)
    figure, axes = layout.create_row_figure(title, names)
    for row_index, name in enumerate(names):
        style, task_ranks = styles[name], ranks_by_task.loc[name].to_numpy()
        axes.plot(task_ranks, [row_index] * len(task_ranks), "|", color=style.colour, markersize=7)
        axes.plot(mean_ranks[name], row_index, style.marker, color=style.colour, markersize=7)
    axes.set(xlim=(0.7, len(names) + 0.3), xticks=range(1, len(names) + 1, math.ceil(len(names) / 7)))
    axes.set_xlabel("mean rank (1 is best)", loc="right")
    return figure


def select_estimates(summary: pd.DataFrame, column: str) -> pd.DataFrame:
    """Select `column` of the summary and its interval, as the columns `mean`, `low` and `high`."""
    return summary[[column, f"{column}_low", f"{column}_high"]].set_axis(["mean", "low", "high"], axis=1)


def _configure_score_x_axis(axes: Axes, limits: Limits, score_format: ScoreFormat, label_prefix: str = "") -> None:
    axes.set_xlim(*sorted(score_format.sign * limit for limit in limits))
    set_linear_ticks(axes.xaxis)
    # A long right-aligned label extends under the row labels, where a centred one would be clipped.
    axes.set_xlabel(f"{label_prefix}{truncate_label(score_format.name)} ({score_format.direction})", loc="right")


def _draw_interval(
    axes: Axes,
    y: float,
    estimate: pd.Series[float],
    limits: Limits,
    sign: int,
    style: PlotStyle,
    *,
    is_filled: bool = True,
) -> None:
    """Draw an interval with a marker at its mean. A mean outside `limits` becomes a labelled arrow at the limit."""
    colours: dict[str, Any] = {"color": style.colour, "markerfacecolor": style.colour if is_filled else "white"}
    if estimate["mean"] >= limits[0]:
        x = sign * estimate[["low", "mean", "high"]].to_numpy()
        axes.plot(x, [y] * 3, marker=style.marker, markevery=[1], linewidth=1.8 if is_filled else 1, **colours)
        return
    limit_x = sign * limits[0]
    axes.plot(limit_x, y, "<" if sign > 0 else ">", clip_on=False, **colours)
    axes.annotate(
        f"{sign * estimate['mean']:.3g}",
        (limit_x, y),
        xytext=(6 * sign, 0),
        textcoords="offset points",
        ha="left" if sign > 0 else "right",
        va="center",
        size=FONT_SIZE - 2,
    )
