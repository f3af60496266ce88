"""The theme of the figures, the plot style of each strategy, and SVG rendering."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.typing import LineStyleType

from tunebench.runtime.diagnostics import suppress_warnings

FOREGROUND_COLOUR = "#1f2328"
REFERENCE_COLOUR = "#6e7781"
FONT_SIZE = 9
MAX_LABEL_LENGTH = 24
MARKERS = "osD^vPX"
LINE_STYLES: tuple[LineStyleType, ...] = ("-", "--", "-", "-.", "-", ":")

# Yellow and grey are last: yellow has low contrast on white, and grey is the colour of reference lines.
_BASE_COLOURS = [sns.color_palette("colorblind")[index] for index in (0, 1, 2, 3, 4, 5, 9, 6, 8, 7)]
PALETTE = [*_BASE_COLOURS, *(sns.set_hls_values(colour, l=0.26) for colour in _BASE_COLOURS)]

_THEME: dict[str, Any] = {
    **sns.axes_style("ticks"),
    "font.size": FONT_SIZE,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titlesize": FONT_SIZE + 1,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": REFERENCE_COLOUR,
    "grid.color": "#e4e8ec",
    "lines.markersize": 5,
    "legend.frameon": False,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "tunebench",
}


@dataclass(frozen=True)
class PlotStyle:
    """The style of one data series. The marker and the line style identify it where colour alone does not."""

    colour: tuple[float, float, float]
    marker: str
    line_style: LineStyleType


def assign_plot_styles(names: Sequence[str]) -> dict[str, PlotStyle]:
    """Assign a style to each name by its index, so that it is the same in every figure of a page."""
    return {
        name: PlotStyle(
            PALETTE[index % len(PALETTE)], MARKERS[index % len(MARKERS)], LINE_STYLES[index % len(LINE_STYLES)]
        )
        for index, name in enumerate(names)
    }


def truncate_label(text: str, max_length: int = MAX_LABEL_LENGTH) -> str:
    """Shorten `text` to `max_length` characters. The middle is removed, since similar names differ at their ends."""
    text = "".join(character if character.isprintable() else " " for character in text)
    if len(text) <= max_length:
        return text
    return f"{text[: max_length // 2 - 1]}…{text[-(max_length - max_length // 2) :]}"


def render_svg[**P](plot: Callable[P, Figure], *args: P.args, **kwargs: P.kwargs) -> str:
    """Render `plot(*args, **kwargs)` as SVG in the theme. The caller's rcParams are ignored, and restored after."""
    buffer = io.StringIO()
    # matplotlib warns of glyphs that its fonts lack, but the SVG contains text, which the browser's fonts render.
    with matplotlib.style.context(["default", _THEME]), suppress_warnings():
        plot(*args, **kwargs).savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()
