"""Building a saved model's input from a `Table`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder

from tunebench.datasets.tables.cell_formats import (
    STRPTIME_FIRST_YEAR,
    CategoryFormat,
    CellError,
    DateFormat,
    get_date_order,
    is_missing_marker,
)
from tunebench.datasets.tables.columns import ColumnReader, collect_decimal_marks
from tunebench.datasets.tables.frame_parser import match_columns
from tunebench.datasets.tables.number_format import DecimalMark, NumberFormat, extract_numerals
from tunebench.datasets.tables.preprocessing import get_parser_step
from tunebench.datasets.tables.table import Column, Table
from tunebench.exceptions import DataError, format_names


def build_input(model: Any, reader: ColumnReader) -> tuple[Any, tuple[str, ...]]:
    """Return the argument for `model.predict`, and notes on what was assumed.

    Raises:
        ValueError: If a column is missing or a cell cannot be parsed.
    """
    table = reader.table
    if not hasattr(model, "feature_names_in_"):
        return _select_by_position(reader, model.n_features_in_)
    feature_names, column_names = list(model.feature_names_in_), list(table.cells.columns)
    column_indices = match_columns(feature_names, column_names)
    matches = dict(zip(feature_names, (column_names[index] for index in column_indices), strict=True))
    if (parser_step := get_parser_step(model)) is not None:
        decimal = reader.decimal or _infer_decimal_mark(table, parser_step.func.formats, matches)
        parser_step.set_params(kw_args={"decimal": decimal, "dates": reader.dates})
        frame = pd.DataFrame({feature: _get_raw_values(table, name) for feature, name in matches.items()})
        return frame.rename_axis("line" if table.separator else "row"), ()
    formats = _recover_formats(model)
    columns = {feature: _parse_column(reader, name, formats.get(feature)) for feature, name in matches.items()}
    return pd.DataFrame(columns), ()


def _infer_decimal_mark(table: Table, formats: Mapping[str, Any], matches: Mapping[str, str]) -> DecimalMark | None:
    """Return the decimal mark that the file's number columns show, unless either file mixes both marks."""
    # The formats of a loaded model are instances of its own copy of NumberFormat.
    marks = {matches[name]: value.decimal_mark for name, value in formats.items() if hasattr(value, "decimal_mark")}
    file_marks = collect_decimal_marks(replace(table, cells=table.cells[list(marks)]))
    return file_marks.pop() if len(file_marks) == 1 and len(set(marks.values())) == 1 else None


def _get_raw_values(table: Table, name: str) -> pd.Series:
    """Return a column's cells. Those stored as floats become floats again, so that no decimal mark applies to them."""
    cells = table.cells[name]
    is_float = table.is_stored_number[name] & cells.str.contains(".", regex=False)
    return cells.astype(object).mask(is_float, cells[is_float].astype(float)) if is_float.any() else cells


def _select_by_position(reader: ColumnReader, feature_count: int) -> tuple[Any, tuple[str, ...]]:
    """Return the numeric columns, in order, for a model that was fitted on an array."""
    table = reader.table
    names = [
        name for name in table.cells.columns if not name.startswith("Unnamed: ") and name not in table.index_columns
    ]
    columns = [reader.read(name) for name in names]
    if len(columns) > feature_count:
        columns = [column for column in columns if column.type != "text"]
    selected_names = format_names(column.name for column in columns)
    if len(columns) != feature_count:
        raise DataError(
            f"The model needs exactly {feature_count} numeric columns, in the order of its training data, "
            f"but got {len(columns)}: {selected_names}."
        )
    for column in columns:
        _check_numeric(table, column)
        if column.values.hasnans:
            raise DataError(f"{table.describe_cell(column.name, column.values.isna())}, but the model needs a number.")
    note = f"The model has no column names, so it takes these columns in order: {selected_names}."
    return np.column_stack([column.values for column in columns]), (note,)


def _recover_formats(model: Any) -> dict[str, CategoryFormat | DateFormat]:
    """Return the formats of the text and date columns of a model that 0.1.0 saved, which has no parser."""
    formats: dict[str, CategoryFormat | DateFormat] = {}
    if not (isinstance(model, Pipeline) and isinstance(model[0], ColumnTransformer)):
        return formats
    for _, steps, names in model[0].transformers_:
        for step in steps if isinstance(steps, Pipeline) else ():
            if isinstance(step, OneHotEncoder):
                for name, categories in zip(names, step.categories_, strict=True):
                    formats[name] = CategoryFormat(tuple(categories))
            elif pattern := (getattr(step, "kw_args", None) or {}).get("format"):
                formats |= dict.fromkeys(names, DateFormat(pattern, get_date_order(pattern), STRPTIME_FIRST_YEAR))
    return formats


def _parse_column(reader: ColumnReader, name: str, cell_format: CategoryFormat | DateFormat | None) -> pd.Series:
    """Parse a column for a model that has no parser."""
    table = reader.table
    if cell_format is None:
        column = reader.read(name)
        _check_numeric(table, column)
        if isinstance(column.format, NumberFormat) and column.format.has_multipliers:
            raise DataError(f"The model predates the suffixes K, M and B in column {name!r}. Tune it again.")
        return column.values
    cells = table.cells[name]
    try:
        if isinstance(cell_format, CategoryFormat):
            return cell_format.parse(cells)
        return replace(cell_format, order=reader.dates or cell_format.order).parse_timestamps(cells)
    except CellError as error:
        raise DataError(f"{table.describe_cell(name, cells.index.to_series() == error.row_label)}, {error}.") from error


def _check_numeric(table: Table, column: Column) -> None:
    if column.type not in ("number", "boolean"):
        cells = table.cells[column.name]
        is_invalid = (
            column.values.notna() & ~is_missing_marker(cells) & ~cells.index.isin(extract_numerals(cells).index)
        )
        raise DataError(f"{table.describe_cell(column.name, is_invalid)}, but the model needs a number.")
