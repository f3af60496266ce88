"""The blocks of a page. Their strings are plain text, which the HTML and Markdown renderers escape."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

FIGURE_DIRECTORY = "figures"


@dataclass(frozen=True)
class Heading:
    """A heading. The first heading of a page is its title."""

    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    """A paragraph, with an optional `lead` before its `text`. The lead is bold, or a link if it has a `lead_url`."""

    text: str
    lead: str = ""
    lead_url: str = ""


@dataclass(frozen=True)
class Callout:
    """A highlighted box with a title."""

    title: str
    text: str


@dataclass(frozen=True)
class Bullets:
    """An unordered list."""

    items: Sequence[Paragraph]


@dataclass(frozen=True)
class Table:
    """A table. The first cell of each row is the row header."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class SvgFigure:
    """A rendered figure. `name` is the stem of its file name, and consists of letters, digits and hyphens."""

    name: str
    caption: str
    svg: str

    @property
    def path(self) -> str:
        """The path of the SVG file, relative to the directory of the page."""
        return f"{FIGURE_DIRECTORY}/{self.name}.svg"


@dataclass(frozen=True)
class Gallery:
    """Figures in a grid, with as many columns as the viewport allows."""

    figures: Sequence[SvgFigure]


@dataclass(frozen=True)
class Code:
    """A code block."""

    text: str
    language: str


Block = Heading | Paragraph | Callout | Bullets | Table | Gallery | Code


def collect_figures(blocks: Iterable[Block]) -> list[SvgFigure]:
    """Return the figures of every gallery in `blocks`, in page order."""
    return [figure for block in blocks if isinstance(block, Gallery) for figure in block.figures]
