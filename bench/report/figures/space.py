"""The distribution of trials in the search space: a landscape of two parameters, or a histogram per parameter."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tunebench.analysis.landscape import Landscape, TrialHistogram
from tunebench.analysis.positions import normalize_values
from tunebench.records import Axis
from tunebench.report.figures import layout
from tunebench.report.figures.axis import compute_log_ticks
from tunebench.report.scale import ScoreFormat
from tunebench.report.style import FONT_SIZE, PlotStyle, truncate_label
from tunebench.stats.intervals import FloatArray

LEFT_MARGIN = 0.7
TILE_STRIDE_X, TILE_STRIDE_Y = 1.08, 1.22
MAX_TILE_SIZE = 2.4
COLOUR_BAR_HEIGHT = 0.6
HISTOGRAM_ROW_HEIGHT = 0.16
IMAGE_OPTIONS: dict[str, Any] = {
    "cmap": sns.blend_palette(["#636c76", "#f3f4f6"], as_cmap=True),
    "vmin": 0,
    "vmax": 1,
    "origin": "lower",
    "aspect": "auto",
    "interpolation": "none",
}


def plot_landscape(
    title: str, landscape: Landscape, score_format: ScoreFormat, styles: Mapping[str, PlotStyle]
) -> Figure:
    """Plot one tile per strategy, with its trials on top of the score surface."""
    tile_count = len(landscape.points)
    column_count = min(tile_count, 3 if tile_count != 4 else 2)
    row_count = math.ceil(tile_count / column_count)
    span_x, span_y = (column_count - 1) * TILE_STRIDE_X + 1, row_count * TILE_STRIDE_Y
    tile_size = min((layout.FIGURE_WIDTH - LEFT_MARGIN - layout.RIGHT_MARGIN) / span_x, MAX_TILE_SIZE)
    width, height = span_x * tile_size, span_y * tile_size
    figure = layout.create_figure(title, height + layout.X_AXIS_HEIGHT + COLOUR_BAR_HEIGHT)
    # The tiles share one Axes object, which renders much faster than one per tile.
    axes = layout.add_panel(figure, 0, height, left=LEFT_MARGIN, right=layout.FIGURE_WIDTH - LEFT_MARGIN - width)

    # Brightness follows the rank of a score, so that small differences near the best are visible.
    sorted_scores = np.sort(landscape.surface[landscape.surface >= landscape.floor])
    brightness = (np.searchsorted(sorted_scores, landscape.surface, side="right") / len(sorted_scores)) ** 2
    for tile_index, (name, points) in enumerate(landscape.points.items()):
        row_index, column_index = divmod(tile_index, column_count)
        x, y = column_index * TILE_STRIDE_X, (row_count - 1 - row_index) * TILE_STRIDE_Y
        axes.imshow(brightness, extent=(x, x + 1, y, y + 1), **IMAGE_OPTIONS)
        marker_size = 4 if len(points) <= 100 else 2
        coordinates = (points + np.array([x, y])).T
        axes.plot(*coordinates, "o", color=styles[name].colour, ms=marker_size, mec="white", mew=0.4, clip_on=False)
        label = truncate_label(name, int(tile_size * 15))
        axes.text(x + 0.5, y + 1.05, label, ha="center", va="bottom", size=FONT_SIZE - 1)

    sns.despine(ax=axes, left=True, bottom=True)
    axes.tick_params(labelsize=FONT_SIZE - 2, length=2)
    # Only the bottom left tile has ticks, because the labels of adjacent tiles would overlap.
    axes.set_xticks(*_compute_ticks(landscape.x, character_count=int(tile_size * 16), max_label_length=9))
    axes.set_yticks(*_compute_ticks(landscape.y, character_count=int(tile_size * 40), max_label_length=7))
    axes.set(xlim=(0, span_x), ylim=(0, span_y))
    axes.set_xlabel(truncate_label(landscape.x.name, 40), loc="left")
    axes.set_ylabel(truncate_label(landscape.y.name, 16), loc="bottom")

    bar_axes = layout.add_panel(figure, height + layout.X_AXIS_HEIGHT, 0.1, left=LEFT_MARGIN, right=0.5)
    _draw_colour_bar(bar_axes, sorted_scores, score_format)
    return figure


def plot_trial_histograms(title: str, histograms: Sequence[TrialHistogram], styles: Mapping[str, PlotStyle]) -> Figure:
    """Plot one panel per parameter and one row per strategy, with saturation by the fraction of trials in a bin."""
    names = list(histograms[0].fractions.index)
    panel_height = HISTOGRAM_ROW_HEIGHT * len(names)
    panel_stride = panel_height + layout.X_AXIS_HEIGHT
    figure = layout.create_figure(title, panel_stride * len(histograms))
    colours = np.array([styles[name].colour for name in names])
    for panel_index, histogram in enumerate(histograms):
        axes = layout.add_row_panel(figure, names, panel_index * panel_stride, panel_height, right=0.3)
        fractions = histogram.fractions.to_numpy()
        saturation = np.sqrt(fractions / (fractions.max() or 1))[:, :, None]
        pixels = 1 - saturation * (1 - colours[:, None, :])
        axes.imshow(pixels, extent=(0, 1, len(names) - 0.5, -0.5), aspect="auto", interpolation="none")
        character_count = int(axes.get_position().width * layout.FIGURE_WIDTH * 13)
        axes.set_xticks(*_compute_ticks(histogram.axis, character_count, max_label_length=12))
        axes.set_xlabel(truncate_label(histogram.axis.name, 34), labelpad=1)
    return figure


def _draw_colour_bar(axes: Axes, scores: FloatArray, score_format: ScoreFormat) -> None:
    axes.imshow([np.linspace(0, 1, 64) ** 2], extent=(0, 1, 0, 1), **IMAGE_OPTIONS)
    quantiles = np.linspace(0, 1, 4)
    axes.set_xticks(quantiles, [f"{score_format.sign * score:z.4g}" for score in np.quantile(scores, quantiles)])
    axes.set(yticks=[], xlabel=f"{truncate_label(score_format.name)} (lighter is better)")


def _compute_ticks(axis: Axis, character_count: int, max_label_length: int) -> tuple[list[float], list[str]]:
    """Return the positions and labels of as many round values as fit on an axis `character_count` characters long."""
    if axis.low is None or axis.high is None:
        values = list(axis.choices)
    elif axis.log:
        values = compute_log_ticks(axis.low, axis.high, max_count=7)
    else:
        candidates = MaxNLocator(4, integer=axis.kind == "int", steps=[1, 2, 5, 10]).tick_values(axis.low, axis.high)
        values = [float(value) for value in candidates if axis.low <= value <= axis.high] or [axis.low, axis.high]
    labels = [
        f"{value:zg}" if isinstance(value, float) else truncate_label(str(value), max_label_length) for value in values
    ]
    positions = normalize_values(axis, values)
    min_spacing = np.diff(positions).min(initial=1) * character_count
    step = math.ceil((max(map(len, labels), default=0) + 1) / min_spacing)
    return list(positions[::step]), labels[::step]
