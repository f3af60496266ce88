"""Atomic file writes, CSV without formula injection, and portable file names."""

import os
import re
from pathlib import Path
from typing import Literal

import pandas as pd

from tunebench.exceptions import StorageError

FORMULA_PATTERN = re.compile(r"^(?=\s*[=+\-@]|[\t\r])")
"""Matches, with zero width, the start of a cell that a spreadsheet would evaluate."""
MAX_SLUG_LENGTH = 40
ALL_TASKS = "all tasks"

FigureTopic = Literal["Ranks", "Differences", "Scores", "Score and time", "Time", "Convergence", "Landscape", "Trials"]


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace a file atomically, so that a reader sees either the old or the new content.

    Args:
        path: The file to write. Missing parent directories are created.
        content: The bytes to write, or text to encode as UTF-8.

    Raises:
        StorageError: If the file cannot be written. An existing file is then unchanged.
    """
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary_path.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror}. Free some disk space or choose another directory."
        ) from error


def format_csv(table: pd.DataFrame) -> str:
    """Format `table` as CSV, with an apostrophe before each text cell that a spreadsheet would evaluate."""
    escaped_columns = {
        str(name): column.map(lambda cell: FORMULA_PATTERN.sub("'", cell) if isinstance(cell, str) else cell)
        for name, column in table.select_dtypes(exclude=["number", "bool"]).items()
    }
    return table.assign(**escaped_columns).to_csv(index=False, lineterminator="\n")


def slugify(text: str) -> str:
    """Convert `text` to a file name component of lowercase ASCII letters, digits and hyphens."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:MAX_SLUG_LENGTH].strip("-") or "task"


def format_figure_name(index: int, subject: str, topic: FigureTopic) -> str:
    """Return the file stem of a figure. `subject` is a task name, or `ALL_TASKS` with an `index` of 0."""
    return f"{index:02}-{slugify(subject)}-{slugify(topic)}"
