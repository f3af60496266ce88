"""Reading CSV and TSV files, plain or compressed with gzip."""

import csv
import gzip
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tunebench.datasets.tables.layout import HEAD_ROW_COUNT, create_empty_file_error, extract_table
from tunebench.datasets.tables.table import SAMPLE_ROW_COUNT, Table, check_shape, collect_shapes, get_shape
from tunebench.exceptions import ConfigError, DataError, format_argument, format_error

# The first wins a tie: decimal commas can make a file with semicolons look as regular when split at its commas.
SEPARATORS = "\t;|,"
HEAD_CHARACTER_COUNT = 2_000_000

MIN_ROW_FRACTION = 0.75


def is_gzip_file(path: Path) -> bool:
    """Return whether `path` has the suffix of a gzip file."""
    return path.suffix.lower() == ".gz"


def read_delimited(path: Path, encoding: str, *, keep_all_rows: bool) -> Table:
    """Read a text file whose separator is one of `SEPARATORS`, or is declared in a first line such as `sep=;`."""
    text = _read_text(path, encoding)
    if not text.strip():
        raise create_empty_file_error(path.name)
    line_count = text.count("\n") + (not text.endswith("\n"))
    declaration = re.match(r'"?sep=([ -~\t])"?\n', text, re.IGNORECASE)
    if declaration:
        text = text[declaration.end() - 1 :]
    head_counts = {
        candidate: _count_head_fields(text, candidate) for candidate in (declaration[1] if declaration else SEPARATORS)
    }
    separator = max(head_counts, key=lambda candidate: _count_regular_rows(head_counts[candidate]))
    column_count = max(head_counts[separator], default=1)
    check_shape(path.name, line_count - 1, column_count)
    content = text.encode()
    try:
        grid = pd.read_csv(
            io.BytesIO(content),
            sep=separator,
            header=None,
            names=list(range(column_count)),
            dtype="str",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        _check_quotes(path.name, text, separator, grid=None)
        raise DataError(
            f"{path.name} is not a regular table ({format_error(error)}). Close every quote, and put quotes around "
            "values that hold the separator."
        ) from error
    grid.index += 1
    if len(grid) < line_count:
        _check_quotes(path.name, text, separator, grid)
        newline_counts = _count_in_cells(grid, "\n")
        grid.index += pd.Index(newline_counts.cumsum() - newline_counts)
    table = Table(path.name, grid, pd.DataFrame(False, grid.index, grid.columns), separator)
    return extract_table(table, keep_all_rows=keep_all_rows, field_counts=_count_fields(content, separator, grid))


def _count_fields(content: bytes, separator: str, grid: pd.DataFrame) -> pd.Series:
    """Count the fields in each row of `grid`, which pandas has padded to one width."""
    separator_byte = ord(separator)
    counts_by_line = np.fromiter((line.count(separator_byte) for line in io.BytesIO(content)), dtype=np.int64)
    field_counts = pd.Series(np.add.reduceat(counts_by_line, grid.index.to_numpy() - 1) + 1, grid.index)
    return field_counts - _count_in_cells(grid, separator) if b'"' in content else field_counts


def _count_in_cells(grid: pd.DataFrame, character: str) -> pd.Series:
    """Count the occurrences of `character` in the cells of each row."""
    return pd.Series(sum(pc.count_substring(pa.array(grid[name]), character).to_numpy() for name in grid), grid.index)


def _read_text(path: Path, encoding: str) -> str:
    try:
        with (gzip.open if is_gzip_file(path) else open)(path, "rt", encoding=encoding) as file:
            return file.read()
    except UnicodeError as error:
        raise DataError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text. Specify its encoding, as in "
            f"{format_argument('encoding', 'cp1252')} or {format_argument('encoding', 'utf-16')}, or save it as UTF-8."
        ) from error
    except LookupError as error:
        raise ConfigError(
            f"{format_argument('encoding', encoding)} is unknown. Expected a codec such as cp1252 or utf-16."
        ) from error


def _count_head_fields(text: str, separator: str) -> list[int]:
    """Count the fields in each of the first rows."""
    rows = csv.reader(io.StringIO(text[:HEAD_CHARACTER_COUNT]), delimiter=separator, skipinitialspace=True)
    field_counts = []
    # Under the wrong separator a wide row is one field, which can be longer than the csv module allows.
    with suppress(csv.Error):
        for row in islice(filter(None, rows), HEAD_ROW_COUNT):
            field_counts.append(len(row))
    return field_counts


def _count_regular_rows(field_counts: list[int]) -> int:
    """Count the rows that split into the same number of fields, two or more."""
    return max(Counter(count for count in field_counts if count > 1).values(), default=0)


def _check_quotes(file_name: str, text: str, separator: str, grid: pd.DataFrame | None) -> None:
    """Reject a quoted value that is unterminated, or that spans lines without being multi-line text.

    Args:
        file_name: The file name, for the error message.
        text: The file's content.
        separator: The field separator.
        grid: The parsed cells, or None if parsing failed.

    Raises:
        DataError: If a quote is unbalanced.
    """
    escaped_separator = re.escape(separator)
    quoted_value = re.compile(
        rf'(?<![^\n{escaped_separator}]) *"(?:[^"]++|"")*+(?P<closing>"?)(?P<suffix>[^\n{escaped_separator}]*)'
    )
    column_shapes = [] if grid is None else _collect_column_shapes(grid)
    for match in quoted_value.finditer(text):
        if match["closing"] and "\n" not in match[0]:
            continue
        line_start = text.rfind("\n", 0, match.start()) + 1
        line_end = text.find("\n", match.end())
        lines = text[line_start : line_end if line_end >= 0 else None].split("\n")
        if match["closing"] and not match["suffix"].strip() and not _are_data_rows(lines, separator, column_shapes):
            continue
        line_number = text.count("\n", 0, line_start) + 1
        problem = (
            f"is closed only in line {line_number + len(lines) - 1}, which merges {len(lines):,} lines into one row"
            if match["closing"]
            else "is never closed"
        )
        raise DataError(
            f"The quote in line {line_number} of {file_name} {problem}. Close every quote, and write a quote inside a "
            'quoted value as "".'
        )


def _collect_column_shapes(grid: pd.DataFrame) -> list[set[str] | None]:
    return [collect_shapes(cells) for cells in grid.head(SAMPLE_ROW_COUNT).to_numpy().T]


def _are_data_rows(lines: list[str], separator: str, column_shapes: list[set[str] | None]) -> bool:
    """Return whether `lines`, with their quotes removed, have the field count and the cell shapes of data rows."""
    rows = [line.replace('"', "").split(separator) for line in lines if line.strip()]
    row_count = sum(
        len(row) == len(column_shapes)
        and all(
            shapes is None or shape == "" or shape in shapes
            for shape, shapes in zip(map(get_shape, row), column_shapes, strict=True)
        )
        for row in rows
    )
    return row_count >= max(2, MIN_ROW_FRACTION * len(rows))
