"""Extracting the table from a grid of cells: without titles, summary rows, remarks, or empty rows and columns."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from tunebench.datasets.tables.summaries import MAX_FOOTER_ROW_COUNT, find_summary_rows
from tunebench.datasets.tables.table import (
    NUMBER_SHAPE,
    SAMPLE_ROW_COUNT,
    YEAR_RANGE,
    Table,
    check_column_names,
    collect_shapes,
    find_first_line,
    get_shape,
)
from tunebench.exceptions import DataError, format_names

TOTALS_LABEL = r"(?i)(grand )?(totals?|sum):?"

HEAD_ROW_COUNT = 100


def extract_table(grid: Table, *, keep_all_rows: bool, field_counts: pd.Series | None = None) -> Table:
    """Convert a grid with numbered columns to a table with named columns.

    Args:
        grid: Every cell of a text file or a sheet.
        keep_all_rows: If true, every row below the header is kept, except blank lines between rows of several fields.
        field_counts: For a text file, the number of fields in each row of `grid`.

    Raises:
        DataError: If the grid is empty, has no valid header, or has a row with too few or too many fields.
    """
    cells = grid.cells.apply(lambda column: column.str.strip())
    is_filled = cells != ""
    is_filled = is_filled.loc[is_filled.any(axis=1), is_filled.any()]
    if is_filled.empty:
        raise create_empty_file_error(grid.file_name)
    header_line = find_header(is_filled)
    notes = grid.notes
    if header_line != is_filled.index[0]:
        notes += (f"Read the column names from {grid.format_location(header_line)}, and skipped the rows above it.",)
    lines = is_filled.index[is_filled.index > header_line]
    columns = is_filled.columns[is_filled.loc[header_line:].any()]
    header = cells.loc[[header_line], columns].iloc[0]
    body = replace(
        grid, cells=cells.loc[lines, columns], is_stored_number=grid.is_stored_number.loc[lines, columns], notes=notes
    )

    table = _drop_rows(body, _find_repeated_headers(header, body.cells), "repeated header")
    table = drop_summary_rows(table, footer_lines=_find_footer(table.cells))
    if _is_data_row(header, table.cells):
        raise DataError(
            f"{grid.file_name} has no header: the values in {grid.format_location(header_line)} "
            f"({format_names(header)}) look like data. "
            "Add a row of column names above them; if they are names, start one of them with a letter."
        )
    if field_counts is not None:
        _check_field_counts(table, header, field_counts.loc[table.cells.index])
    if keep_all_rows:
        is_row = cells.index > header_line
        if field_counts is not None and len(grid.cells.columns) > 1:
            is_row &= cells.index.isin(lines) | (field_counts > 1).to_numpy()
        table = replace(
            body, cells=cells.loc[is_row, columns], is_stored_number=grid.is_stored_number.loc[is_row, columns]
        )
    names = [name or f"Unnamed: {column}" for column, name in header.items()]
    check_column_names(names, grid.file_name)
    return replace(
        table,
        cells=table.cells.set_axis(names, axis=1),
        is_stored_number=table.is_stored_number.set_axis(names, axis=1),
    )


def create_empty_file_error(file_name: str) -> DataError:
    """Build the error for a file without any non-empty cell."""
    return DataError(f"{file_name} is empty. Expected a row of column names, then the data.")


def drop_summary_rows(table: Table, footer_lines: list[int]) -> Table:
    """Drop `footer_lines` and the rows that aggregate other rows, and add a note that lists them."""
    table = _drop_rows(table, footer_lines, "totals or remarks")
    return _drop_rows(table, find_summary_rows(table), "totals or other statistics of the data")


def _drop_rows(table: Table, lines: list[int], description: str) -> Table:
    if not lines:
        return table
    first_line, *other_lines = sorted(lines)
    note = f"Skipped the {description} in {table.format_location(first_line)}"
    if other_lines:
        note += f", and in {len(other_lines):,} more: {format_names(map(str, other_lines))}"
    notes = (*table.notes, f"{note.removesuffix('.')}.")
    return replace(
        table, cells=table.cells.drop(lines), is_stored_number=table.is_stored_number.drop(lines), notes=notes
    )


def _find_repeated_headers(header: pd.Series, body: pd.DataFrame) -> list[int]:
    """Return the lines that repeat the header, as in concatenated files."""
    for column, name in header.items():
        body = body[body[column] == name]
        if body.empty:
            return []
    # In a file without a header, copies of the first row are data.
    return [] if set(map(get_shape, header)) <= {"", NUMBER_SHAPE} else body.index.tolist()


def _find_footer(body: pd.DataFrame) -> list[int]:
    """Return the last lines that are labelled as totals or hold only a remark."""
    lines = []
    for line in body.index[::-1][:MAX_FOOTER_ROW_COUNT]:
        row = body.loc[line]
        row = row[row != ""]
        column, text = row.index[0], row.iloc[0]
        is_remark = len(row) == 1 and column == body.columns[0] and not re.fullmatch(r"[-+\d.,/: ]+", text)
        if not (is_remark or re.fullmatch(TOTALS_LABEL, text)) or (body[column] == text).sum() > 1:
            break
        lines.append(line)
    return lines


def _check_field_counts(table: Table, header: pd.Series, field_counts: pd.Series) -> None:
    """Reject a row with a missing or an extra separator, which shifts its values into other columns."""
    if field_counts.empty:
        return
    last_column = int(header.index[header != ""].max())
    expected_count = max(int(field_counts.mode()[0]), last_column + 1)
    is_last_empty = table.cells[last_column] == ""
    # Trailing separators are harmless unless a shifted row would look the same.
    is_long = (table.cells.loc[:, last_column + 1 :] != "").any(axis=1) | (
        (field_counts > expected_count) & ~is_last_empty & bool(is_last_empty.any())
    )
    if is_long.any():
        raise DataError(
            f"There are more values than column names in {table.format_location(find_first_line(is_long))}. "
            f"Name every column, and put quotes around values that hold {table.separator!r}."
        )
    is_short = is_last_empty & (field_counts < expected_count)
    if is_short.any():
        line = find_first_line(is_short)
        raise DataError(
            f"There are too few values in {table.format_location(line)}: {field_counts[line]}, expected "
            f"{expected_count}. Write a {table.separator!r} for every missing value, and check the row's quotes."
        )


def find_header(is_filled: pd.DataFrame) -> int:
    """Return the label of the first row that has a cell above nearly every column in use."""
    head = is_filled[is_filled.any(axis=1)].head(HEAD_ROW_COUNT)
    if head.empty:
        return int(is_filled.index[0])
    # The first column is not required: a saved index has no name, and a title is usually there.
    used_columns = head.loc[:, head.tail(len(head) // 2 + 1).mean() > 0.5].iloc[:, 1:]
    covers_columns = used_columns.sum(axis=1) >= 0.75 * used_columns.shape[1]
    has_one_cell = head.sum(axis=1) == 1
    return find_first_line(covers_columns & ~has_one_cell)


def _is_data_row(header: pd.Series, body: pd.DataFrame) -> bool:
    """Return whether the cells of `header` resemble the values in `body` and so cannot be column names."""
    sample = body.head(SAMPLE_ROW_COUNT)
    numeric_columns = []
    known_count = unknown_count = 0
    for column, name in header.items():
        shape = get_shape(name)
        shapes = collect_shapes(sample[column]) if shape else None
        if not shapes or shapes == {""}:
            continue
        if shape == NUMBER_SHAPE and shape in shapes:
            numeric_columns.append(column)
        elif shape in shapes:
            known_count += 1
        elif NUMBER_SHAPE not in shape and all(NUMBER_SHAPE in other for other in shapes - {""}):
            return False
        else:
            unknown_count += 1
    if not numeric_columns:
        return known_count > 3 * unknown_count
    names, values = (
        _coerce_numbers(header[header.index.isin(numeric_columns)]),
        sample[numeric_columns].apply(_coerce_numbers),
    )
    low, high = values.min(), values.max()
    if ((names < 2 * low - high) | (names > 2 * high - low)).mean() > 0.5 and not known_count:
        return False
    if unknown_count > known_count:
        # A data row may have a rare category, but its numbers are unlikely to be sorted as well.
        return not (names.is_monotonic_increasing or names.is_monotonic_decreasing)
    return known_count > 0 or not _is_name_sequence(names)


def _coerce_numbers(cells: pd.Series) -> pd.Series:
    return pd.to_numeric(cells.str.replace(",", "."), errors="coerce").astype(float)


def _is_name_sequence(names: pd.Series) -> bool:
    """Return whether `names` are column indices, sorted years, or at least three evenly spaced numbers."""
    steps = np.diff(names)
    if not steps.size or not ((steps > 0).all() or (steps < 0).all()):
        return False
    if (names.between(*YEAR_RANGE) & (names % 1 == 0)).all():
        return True
    return bool(np.allclose(steps, steps[0]) and (len(names) > 2 or names.tolist() in ([0, 1], [1, 2])))
