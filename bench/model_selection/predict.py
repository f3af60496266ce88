"""Predicting the rows of a file with a saved model."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import get_args

import pandas as pd

from tunebench.datasets.tables.cell_formats import DateOrder
from tunebench.datasets.tables.columns import ColumnReader
from tunebench.datasets.tables.files import SUFFIXES, read_table
from tunebench.datasets.tables.number_format import DecimalMark, split_units
from tunebench.exceptions import ConfigError, DataError, StorageError, format_argument
from tunebench.model_selection.model_files import load_model
from tunebench.model_selection.model_inputs import build_input
from tunebench.model_selection.output_files import check_creatable, create_file
from tunebench.report.files import FORMULA_PATTERN


@dataclass(frozen=True)
class Predictions:
    """The input rows with their predictions as UTF-8 CSV, and notes on what was assumed."""

    csv: bytes
    row_count: int
    notes: tuple[str, ...]


def predict_file(
    model_path: Path,
    input_path: Path,
    *,
    out: Path | None = None,
    probabilities: bool = False,
    decimal: DecimalMark | None = None,
    dates: DateOrder | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Predictions:
    """Predict every row of a table.

    Args:
        model_path: A file that `tunebench tune` saved.
        input_path: A table in any format of the reader.
        out: A new file for the result.
        probabilities: Whether to add a column with the probability of each class.
        decimal: The decimal mark, if it differs from that of the training file.
        dates: The order of day, month and year, if it differs from that of the training file.
        encoding: The encoding of a text file. The default is UTF-8.
        sheet: The sheet of a workbook. The default is the first that has the model's first column.

    Returns:
        The input rows with their predictions.

    Raises:
        ConfigError: If an argument is invalid.
        DataError: If a column is missing or a cell is invalid. Nothing is written then.
        StorageError: If the model cannot be loaded, or `out` cannot be created.
    """
    for option, value, choices in (("decimal", decimal, get_args(DecimalMark)), ("dates", dates, get_args(DateOrder))):
        if value not in (None, *choices):
            raise ConfigError(
                f"{format_argument(option)} cannot be {value!r}. Choose from: {', '.join(map(repr, choices))}."
            )
    if out is not None:
        _validate_output_path(out)
    model = load_model(model_path)
    if probabilities and not hasattr(model, "predict_proba"):
        raise ConfigError(
            f"The model in {model_path} gives no probabilities. Omit {format_argument('probabilities')}, or tune a "
            "classifier that has them, such as the model logistic or random-forest."
        )
    first_feature = getattr(model, "feature_names_in_", [None])[0]
    table = read_table(
        input_path, encoding=encoding or "utf-8-sig", sheet=sheet, target=first_feature, keep_all_rows=True
    )
    if table.cells.empty:
        raise DataError(f"{table.file_name} has no rows to predict.")
    try:
        X, notes = build_input(model, ColumnReader(table, decimal, dates))
        outputs = {"prediction": model.predict(X)}
        if probabilities:
            names = (f"probability_{label}" for label in model.classes_)
            outputs |= zip(names, model.predict_proba(X).T, strict=True)
    except ValueError as error:
        raise DataError(f"Cannot predict {table.file_name}. {' '.join(str(error).split())}") from error
    result = pd.DataFrame(outputs, table.cells.index)
    result = result.rename(columns=lambda name: _get_unused_name(name, table.cells.columns))
    content = _format_csv(pd.concat([table.cells, result], axis=1))
    if out is not None and not create_file(out, content):
        raise StorageError(
            f"{out} was created by another program during the prediction. Choose another {format_argument('out')}."
        )
    return Predictions(content, len(result), (*table.notes, *notes))


def _validate_output_path(out: Path) -> None:
    if os.path.lexists(out):
        raise StorageError(
            f"{out} exists, and predict never replaces a file. Choose another {format_argument('out')}, or delete it."
        )
    if out.name.lower().endswith(tuple(set(SUFFIXES) - {".csv"})):
        raise ConfigError(
            f"Cannot write {out}: the output is CSV. Give {format_argument('out')} a name that ends in .csv."
        )
    check_creatable(out)


def _get_unused_name(name: str, used_names: Collection[str]) -> str:
    candidates = (name if suffix == 1 else f"{name}_{suffix}" for suffix in count(1))
    return next(candidate for candidate in candidates if candidate not in used_names)


def _format_csv(frame: pd.DataFrame) -> bytes:
    escaped = frame.apply(lambda values: _escape_formulas(values) if pd.api.types.is_string_dtype(values) else values)
    header = _escape_formulas(pd.Series(frame.columns)).tolist()
    text: str = escaped.to_csv(index=False, header=header, lineterminator="\n")
    return text.encode()


def _escape_formulas(cells: pd.Series) -> pd.Series:
    """Prefix an apostrophe to text that a spreadsheet would evaluate, but not to signed numbers or a lone sign."""
    formulas = {cell for cell in cells.unique() if FORMULA_PATTERN.match(cell) and cell.strip("+-")}
    candidates = pd.Series(list(formulas), dtype="str")
    return cells.mask(cells.isin(candidates.drop(split_units(candidates).index)), "'" + cells)
