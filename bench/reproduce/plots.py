"""The figures of the experiments, in the theme and layout of a study's report."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from tunebench.model_selection.search_cv import SearchCV
from tunebench.report.blocks import SvgFigure
from tunebench.report.figures import layout
from tunebench.report.figures.axis import set_linear_ticks
from tunebench.report.figures.space import plot_landscape
from tunebench.report.scale import ScoreFormat
from tunebench.report.style import FONT_SIZE, FOREGROUND_COLOUR, REFERENCE_COLOUR, assign_plot_styles, render_svg
from tunebench.reproduce.claims import MARGIN
from tunebench.reproduce.searches import get_param_values
from tunebench.stats.intervals import FloatArray
from tunebench.study.result import Result

MESH_SIZE = 150
BIN_COUNT = 40
MAX_PRIOR_QUANTILE = 0.99
"""The histogram of a prior ends at this quantile, or at the largest sample if that is greater."""
LANDSCAPE_NAME = "the-score-over-the-plane"
LANDSCAPE_TITLE = "Score landscape"


def build_landscape_figure(study: Result, score_name: str) -> SvgFigure:
    """Render the score landscape of a study over C and gamma."""
    landscape = study.analysis.tasks[0].landscape
    assert landscape is not None
    x, y = (axis.model_copy(update={"name": axis.name.rpartition("__")[2]}) for axis in (landscape.x, landscape.y))
    caption = (
        "The trials of each strategy in the study's first repeat. The background is the validation score of the "
        "nearest trials of all repeats, so it is coarse where trials are sparse."
    )
    score_format, styles = ScoreFormat(score_name, 1, MARGIN), assign_plot_styles(list(landscape.points))
    svg = render_svg(plot_landscape, LANDSCAPE_TITLE, replace(landscape, x=x, y=y), score_format, styles)
    return SvgFigure(LANDSCAPE_NAME, caption, svg)


def build_prior_figure(searches: Mapping[str, SearchCV]) -> SvgFigure:
    """Render the priors and the sampled values of named `searches`, whose spaces are dicts of scipy distributions."""
    panels = {
        f"{param_name}, {search_name}": (prior, get_param_values(search, param_name))
        for search_name, search in searches.items()
        for param_name, prior in cast("Mapping[str, Any]", search.space).items()
    }
    caption = "The probability of each bin under the prior. The ticks below are the values that the search sampled."
    return SvgFigure("the-priors", caption, render_svg(plot_priors, "Priors", panels))


def plot_decision_boundaries(
    title: str,
    panels: Mapping[str, tuple[Any, FloatArray, Any]],
    feature_names: Sequence[str],
    class_names: Sequence[str],
) -> Figure:
    """Plot the predicted regions and the samples of each (fitted classifier, X, y) in `panels`, keyed by title."""
    styles = assign_plot_styles(class_names)
    handles = layout.create_legend_handles(styles, class_names, has_line=False)
    figure, panel_axes = _create_panel_grid(title, list(panels), 1.7, layout.compute_legend_height(handles))
    samples = np.vstack([X for _, X, _ in panels.values()])
    mesh_x, mesh_y = np.meshgrid(*np.linspace(samples.min(axis=0) - 0.4, samples.max(axis=0) + 0.4, MESH_SIZE).T)
    mesh_points = np.column_stack([mesh_x.ravel(), mesh_y.ravel()])
    for axes, (classifier, X, y) in zip(panel_axes, panels.values(), strict=True):
        predictions = classifier.predict(mesh_points).reshape(mesh_x.shape)
        for label, style in zip(classifier.classes_, styles.values(), strict=True):
            # One contour per class: a contour of class indices would interpolate class 1 between classes 0 and 2.
            region = (predictions == label).astype(float)
            axes.contourf(mesh_x, mesh_y, region, levels=[0.5, 1.5], colors=[style.colour], alpha=0.2)
            axes.plot(*X[y == label].T, style.marker, color=style.colour, ms=4, mec="white", mew=0.4)
        axes.set_xlabel(feature_names[0], labelpad=1)
    for axes in panel_axes[::2]:
        axes.set_ylabel(feature_names[1], labelpad=1)
    layout.add_legend(figure, handles)
    return figure


def plot_grid_scores(
    title: str, scores: FloatArray, bounds: tuple[float, float], points: Mapping[str, FloatArray]
) -> Figure:
    """Plot each named array of (gamma, C) `points` on top of the `scores` of a grid, indexed [gamma, C].

    Each distinct score has its own colour. `plot_landscape` shades by rank, which would hide a small optimal region.
    """
    levels, level_indices = np.unique(scores, return_inverse=True)
    colours = sns.color_palette("viridis", as_cmap=True)(np.linspace(0, 1, len(levels)))
    figure, panel_axes = _create_panel_grid(title, list(points), 1.7, 2 * layout.LEGEND_ROW_HEIGHT)
    half_step = (bounds[1] - bounds[0]) / (len(scores) - 1) / 2
    extent = (bounds[0] - half_step, bounds[1] + half_step)
    image_options: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "none"}
    for axes, panel_points in zip(panel_axes, points.values(), strict=True):
        axes.imshow(level_indices.reshape(scores.shape).T, ListedColormap(colours), extent=extent * 2, **image_options)
        axes.plot(*panel_points.T, "o", color="white", mec=FOREGROUND_COLOUR, mew=0.6, ms=4, clip_on=False, zorder=3)
        axes.set_xlabel("gamma", labelpad=1)
    for axes in panel_axes[::2]:
        axes.set_ylabel("C", labelpad=1)
    handles = [Line2D([], [], color=colour, marker="s", ms=8, linestyle="") for colour in colours]
    labels = [f"{level:.2f}" for level in levels]
    figure.legend(handles, labels, loc="lower center", ncols=len(labels), columnspacing=0.6, handletextpad=0)
    return figure


def plot_priors(title: str, panels: Mapping[str, tuple[Any, FloatArray]]) -> Figure:
    """Plot a histogram and a rug for each (scipy distribution, samples) in `panels`, keyed by title.

    The panels of a column share their bins, so that two priors of one parameter are comparable.
    """
    figure, panel_axes = _create_panel_grid(title, list(panels), 1.1, 0)
    colour = assign_plot_styles(["prior"])["prior"].colour
    upper_limits = [max(prior.ppf(MAX_PRIOR_QUANTILE), samples.max()) for prior, samples in panels.values()]
    for panel_index, (axes, (prior, samples)) in enumerate(zip(panel_axes, panels.values(), strict=True)):
        edges = np.linspace(prior.support()[0], max(upper_limits[panel_index % 2 :: 2]), BIN_COUNT + 1)
        probabilities = np.diff(prior.cdf(edges))
        axes.stairs(probabilities, edges, fill=True, color=colour, alpha=0.6)
        rug_y = np.full(len(samples), -0.07 * probabilities.max())
        axes.plot(samples, rug_y, "|", color=FOREGROUND_COLOUR, ms=6, mew=0.7)
        axes.set_ylim(-0.14 * probabilities.max(), 1.1 * probabilities.max())
        axes.yaxis.set_major_formatter("{x:.0%}")
    for axes in panel_axes[::2]:
        axes.set_ylabel("probability", labelpad=1)
    return figure


def plot_training_and_test_scores(title: str, scores: Mapping[str, Mapping[str, FloatArray]]) -> Figure:
    """Plot one row per model, with its R² in each fold. `scores` is keyed by model, then by "training" or "test"."""
    styles = assign_plot_styles(["training", "test"])
    handles = layout.create_legend_handles(styles, styles, has_line=False)
    figure, axes = layout.create_row_figure(title, list(scores), handles, row_height=0.7)
    for row_index, model_scores in enumerate(scores.values()):
        y = row_index + np.linspace(-0.25, 0.25, len(model_scores["test"]))
        axes.hlines(y, model_scores["test"], model_scores["training"], color=REFERENCE_COLOUR, lw=0.6)
        for subset, style in styles.items():
            axes.plot(model_scores[subset], y, style.marker, color=style.colour, ms=4)
    axes.set_xlabel("R²")
    return figure


def _create_panel_grid(
    title: str, panel_titles: Sequence[str], panel_height: float, legend_height: float
) -> tuple[Figure, list[Axes]]:
    """Create a figure with two panels per row. Heights are in inches."""
    title_height, left_margin, column_spacing = 0.22, 0.6, 0.45
    row_stride = title_height + panel_height + layout.X_AXIS_HEIGHT
    panel_width = (layout.FIGURE_WIDTH - left_margin - column_spacing - layout.RIGHT_MARGIN) / 2
    figure = layout.create_figure(title, row_stride * len(panel_titles[::2]) + legend_height)
    panel_axes = []
    for panel_index, panel_title in enumerate(panel_titles):
        row_index, column_index = divmod(panel_index, 2)
        top, left = row_index * row_stride + title_height, left_margin + column_index * (panel_width + column_spacing)
        axes = layout.add_panel(figure, top, panel_height, left, layout.FIGURE_WIDTH - left - panel_width)
        axes.set_title(panel_title, size=FONT_SIZE, pad=4)
        axes.tick_params(labelsize=FONT_SIZE - 2, length=2)
        set_linear_ticks(axes.xaxis)
        set_linear_ticks(axes.yaxis)
        panel_axes.append(axes)
    return figure, panel_axes
