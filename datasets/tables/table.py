"""The tables and columns that the stages of the reader exchange: their names, size limits and cell shapes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from tunebench.datasets.tables.cell_formats import MISSING_MARKERS
from tunebench.datasets.tables.frame_parser import CellFormat, normalize_name
from tunebench.datasets.tables.number_format import NUMERAL_TEMPLATE
from tunebench.exceptions import ConfigError, DataError, format_argument, format_names, format_suggestion

YEAR_RANGE = (1700, 2100)

MAX_ROWS = 2_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 100_000_000

SAMPLE_ROW_COUNT = 200
NUMBER_SHAPE = "0"
NUMBER_PATTERN = re.compile("[-+−]?" + NUMERAL_TEMPLATE.format(marks=".,'"))
MAX_UNIQUE_FRACTION = 0.3
MAX_EXACT_INTEGER = 2**53


def find_first_line(mask: pd.Series) -> int:
    """Return the first line number for which `mask` is true, or the first of all if there is none."""
    return int(mask.index[int(mask.argmax())])


@dataclass(frozen=True, eq=False)
class Table:
    """A file's cells as stripped text, "" where empty, indexed by line or row number.

    Attributes:
        file_name: The name in messages.
        cells: The text of each cell.
        is_stored_number: True where the file stores a typed number, whose text has a decimal point in any locale.
        separator: The field separator of a text file, or None for other formats.
        index_columns: The columns that were saved as a DataFrame's index.
        notes: Sentences on what the reader skipped or assumed.
    """

    file_name: str
    cells: pd.DataFrame
    is_stored_number: pd.DataFrame
    separator: str | None = None
    index_columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def format_location(self, line: int) -> str:
        """Return the location of a row, as in "line 7 of cars.csv"."""
        return f"{'line' if self.separator else 'row'} {line} of {self.file_name}"

    def describe_cell(self, name: str, mask: pd.Series) -> str:
        """Describe the first cell of column `name` for which `mask` is true, as the start of a message."""
        line = find_first_line(mask)
        return f"Column {name!r} has {self.cells.at[line, name]!r} in {self.format_location(line)}"


@dataclass(frozen=True, eq=False)
class Column:
    """A column's values: floats for numbers and booleans, UTC timestamps for dates, or text.

    `format` lets the preprocessor parse raw rows as the reader did.
    """

    name: str
    type: Literal["number", "boolean", "date", "text"]
    values: pd.Series
    format: CellFormat
    notes: tuple[str, ...] = ()


def resolve_name(name: str, names: Sequence[str], file_name: str, noun: str = "Column") -> str:
    """Return the element of `names` that equals `name` exactly, or else after `normalize_name`.

    Raises:
        ConfigError: If there is no match, or several. The message starts with `noun`.
    """
    if name.strip() in names:
        return name.strip()
    matches = [candidate for candidate in names if normalize_name(candidate) == normalize_name(name)]
    if len(matches) > 1:
        raise ConfigError(
            f"{noun} {name!r} could be any of {format_names(matches)} in {file_name}. Use the exact name."
        )
    if not matches:
        raise ConfigError(
            f"{noun} {name!r} is not in {file_name}.{format_suggestion(name, names)} {noun}s: {format_names(names)}."
        )
    return matches[0]


def format_column_argument(argument: str, name: str) -> str:
    """Format `argument` with the column `name` as its value, on one line: a header cell may contain newlines."""
    return format_argument(argument, " ".join(name.split()))


def check_column_names(names: list[str], file_name: str) -> None:
    """Reject duplicate column names."""
    for name, count in Counter(names).items():
        if count > 1:
            raise DataError(f"{file_name} has {count} columns named {name!r}. Give each column its own name.")


def check_shape(file_name: str, row_count: int, column_count: int) -> None:
    """Reject a table with too many rows, columns or cells."""
    sizes = (
        ("rows", row_count, MAX_ROWS),
        ("columns", column_count, MAX_COLUMNS),
        ("cells", row_count * column_count, MAX_CELLS),
    )
    for dimension, count, limit in sizes:
        if count > limit:
            raise DataError(f"{file_name} has {count:,} {dimension}; the limit is {limit:,}. Save a part of it.")


def get_shape(cell: str) -> str:
    """Return `cell` with each number replaced by `NUMBER_SHAPE`, or "" if it is a missing value."""
    text = cell.strip()
    return "" if text.lower() in MISSING_MARKERS else NUMBER_PATTERN.sub(NUMBER_SHAPE, text)


def collect_shapes(cells: Iterable[str]) -> set[str] | None:
    """Return the shapes in a column, or None if they rarely repeat, as in free text."""
    counts = Counter(map(get_shape, cells))
    unique_count = sum(count == 1 for count in counts.values())
    return set(counts) if unique_count <= MAX_UNIQUE_FRACTION * counts.total() else None
