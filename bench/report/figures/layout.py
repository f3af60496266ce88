"""The layout of fixed-width figures and their legends, in inches. A layout engine would draw each figure twice."""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from tunebench.report.style import FONT_SIZE, PlotStyle, truncate_label

FIGURE_WIDTH = 4.6
TITLE_HEIGHT = 0.35
PANEL_HEIGHT = 1.9
X_AXIS_HEIGHT = 0.5
LEFT_MARGIN = 0.8
RIGHT_MARGIN = 0.2
ROW_HEIGHT = 0.24
LEGEND_ROW_HEIGHT = 0.18
LEGEND_HANDLE_WIDTH = 0.5
POINTS_PER_INCH = 72


def create_figure(title: str, content_height: float) -> Figure:
    """Create an empty figure with `content_height` inches below its title."""
    height = TITLE_HEIGHT + content_height
    figure = Figure(figsize=(FIGURE_WIDTH, height))
    figure.text(0.01, 1 - 0.06 / height, truncate_label(title, 52), va="top", size=FONT_SIZE + 1, weight="bold")
    return figure


def add_panel(
    figure: Figure, top: float, height: float, left: float = LEFT_MARGIN, right: float = RIGHT_MARGIN
) -> Axes:
    """Add axes that start `top` inches below the title, with margins of `left` and `right` inches."""
    figure_height = figure.get_figheight()
    bottom = 1 - (TITLE_HEIGHT + top + height) / figure_height
    return figure.add_axes((left / FIGURE_WIDTH, bottom, 1 - (left + right) / FIGURE_WIDTH, height / figure_height))


def add_row_panel(figure: Figure, names: Sequence[str], top: float, height: float, right: float = RIGHT_MARGIN) -> Axes:
    """Add axes with one labelled row per name, at y = 0, 1, ... from the top."""
    labels = [truncate_label(name) for name in names]
    axes = add_panel(figure, top, height, _measure_max_width(labels) + 0.15, right)
    axes.set(ylim=(len(names) - 0.5, -0.5), yticks=[])
    axes.spines["left"].set_visible(False)
    # Text artists render several times faster than tick labels.
    for row_index, label in enumerate(labels):
        axes.text(-0.02, row_index, label, ha="right", va="center", transform=axes.get_yaxis_transform())
    return axes


def create_row_figure(
    title: str, names: Sequence[str], handles: Sequence[Line2D] = (), row_height: float = ROW_HEIGHT
) -> tuple[Figure, Axes]:
    """Create a figure with one labelled row per name, and a legend if there are `handles`."""
    height = row_height * max(len(names), 3)
    figure = create_figure(title, height + X_AXIS_HEIGHT + (compute_legend_height(handles) if handles else 0))
    axes = add_row_panel(figure, names, 0, height)
    axes.grid(axis="x")
    if handles:
        add_legend(figure, handles)
    return figure, axes


def create_legend_handles(styles: Mapping[str, PlotStyle], names: Iterable[str], *, has_line: bool) -> list[Line2D]:
    """Create a labelled legend handle for each name: its marker, on its line if `has_line`."""
    return [
        Line2D(
            [],
            [],
            label=truncate_label(name),
            color=styles[name].colour,
            marker=styles[name].marker,
            linestyle=styles[name].line_style if has_line else "",
        )
        for name in names
    ]


def compute_legend_height(handles: Sequence[Line2D]) -> float:
    """Return the height that `add_legend` needs for `handles`."""
    return LEGEND_ROW_HEIGHT * math.ceil(len(handles) / _count_legend_columns(handles)) + 0.1


def add_legend(figure: Figure, handles: Sequence[Line2D]) -> None:
    """Add a legend of labelled `handles` at the bottom of `figure`."""
    spacing = {"columnspacing": 1, "handletextpad": 0.5, "labelspacing": 0.4, "borderaxespad": 0.1}
    figure.legend(handles, _get_labels(handles), loc="lower center", ncols=_count_legend_columns(handles), **spacing)


def _get_labels(handles: Sequence[Line2D]) -> list[str]:
    return [str(handle.get_label()) for handle in handles]


def _count_legend_columns(handles: Sequence[Line2D]) -> int:
    return max(int((FIGURE_WIDTH - 0.05) / (_measure_max_width(_get_labels(handles)) + LEGEND_HANDLE_WIDTH)), 1)


def _measure_max_width(labels: Iterable[str]) -> float:
    return max(map(_measure_width, labels), default=0)


@functools.lru_cache(maxsize=256)
def _measure_width(label: str) -> float:
    width, _, _ = text_to_path.get_text_width_height_descent(label, FontProperties(size=FONT_SIZE), ismath=False)
    return width / POINTS_PER_INCH
