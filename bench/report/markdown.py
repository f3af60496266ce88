"""Rendering of blocks as GitHub Flavored Markdown."""

import re
from collections.abc import Iterable

from tunebench.report.blocks import Block, Bullets, Callout, Code, Gallery, Heading, Paragraph, Table

# An underscore inside a word is not markup, and is common in parameter names.
MARKUP_PATTERN = re.compile(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])|^[-+=](?!\d)|(?<=\w):(?=//)|(?<=www)\.|@")
LIST_NUMBER_PATTERN = re.compile(r"^(\d+)([.)])(?= |$)")


def render_markdown_page(blocks: Iterable[Block]) -> str:
    """Render a page. Figures are links to `SvgFigure.path`, so the caller must write those files."""
    return "\n\n".join(map(_render_block, blocks)) + "\n"


def escape_markdown(text: str) -> str:
    """Escape the markup in `text` and collapse its whitespace to single spaces."""
    return LIST_NUMBER_PATTERN.sub(r"\1\\\2", MARKUP_PATTERN.sub(r"\\\g<0>", " ".join(text.split())))


def _render_block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {escape_markdown(text)}"
        case Paragraph(text, lead, lead_url) if lead_url:
            return f"[{escape_markdown(lead)}]({lead_url}) {escape_markdown(text)}"
        case Paragraph(text, lead):
            return f"**{escape_markdown(lead)}** {escape_markdown(text)}" if lead else escape_markdown(text)
        case Callout(title, text):
            return f"> **{escape_markdown(title)}**\n>\n> {escape_markdown(text)}"
        case Bullets(items):
            return "\n".join(f"- {_render_block(item)}" for item in items)
        case Table(header, rows):
            cells = [map(escape_markdown, header), ["---"] * len(header), *(map(escape_markdown, row) for row in rows)]
            return "\n".join(f"| {' | '.join(row)} |" for row in cells)
        case Gallery(figures):
            return "\n\n".join(
                f"![{escape_markdown(figure.name)}]({figure.path})\n\n{escape_markdown(figure.caption)}"
                for figure in figures
            )
        case Code(text, language):
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
            return f"{fence}{language}\n{text}\n{fence}"
