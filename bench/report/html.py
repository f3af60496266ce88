"""Rendering of blocks as self-contained HTML."""

import base64
from collections.abc import Sequence

import jinja2

from tunebench.report.blocks import Block, Heading

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("tunebench.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters["type_name"] = lambda block: type(block).__name__
_ENVIRONMENT.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()


def render_html_page(blocks: Sequence[Block]) -> str:
    """Render a complete HTML document, whose title is the first heading of `blocks`."""
    title = next(block.text for block in blocks if isinstance(block, Heading))
    return _ENVIRONMENT.get_template("page.jinja").render(title=title, blocks=blocks)


def render_html_fragment(blocks: Sequence[Block]) -> str:
    """Render `blocks` for embedding, as in a notebook. The style sheet applies only to the fragment."""
    return _ENVIRONMENT.get_template("blocks.jinja").render(blocks=blocks)
