"""Console output of lines and tables. Text is never interpreted as rich markup."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.table import Table

PIPE_WIDTH = 240


def create_console(stderr: bool = False) -> Console:
    """Create a console that prints text literally. It is `PIPE_WIDTH` columns wide unless it is a terminal."""
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    return console


def print_line(text: str = "", style: str | None = None, stderr: bool = False) -> None:
    """Print `text` without inserting line breaks, so that a path in it can be copied."""
    create_console(stderr).print(text, style=style, soft_wrap=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_column_count: int = 1) -> None:
    """Print a table whose first `text_column_count` columns are left-aligned, and the rest right-aligned."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for column_index, title in enumerate(header):
        table.add_column(title, justify="left" if column_index < text_column_count else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    create_console().print(table)


@contextmanager
def show_spinner(text: str) -> Iterator[None]:
    """Print `text` to standard error, and on a terminal show a spinner until the block exits."""
    print_line(text, stderr=True)
    with create_console(stderr=True).status(""):
        yield


def format_number(value: float, decimal_count: int = 4) -> str:
    """Format `value` with `decimal_count` decimals, or in scientific notation if it is below that precision."""
    if math.isnan(value):
        return "-"
    return f"{value:.1e}" if 0 < abs(value) < 10**-decimal_count else f"{value:z.{decimal_count}f}"
