"""Building a `Dataset` from a file and the user's options."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tunebench.datasets.dataset import Dataset, TaskKind
from tunebench.datasets.split_selection import SplitMode, select_split
from tunebench.datasets.subset import select_rows, subsample_dataset
from tunebench.datasets.tables.cell_formats import DateOrder, is_missing_marker
from tunebench.datasets.tables.columns import ColumnReader, MixedColumnError
from tunebench.datasets.tables.features import select_features
from tunebench.datasets.tables.files import get_table_name, read_table
from tunebench.datasets.tables.number_format import DecimalMark
from tunebench.datasets.tables.preprocessing import build_preprocessor
from tunebench.datasets.tables.table import MAX_EXACT_INTEGER, Table, format_column_argument, resolve_name
from tunebench.datasets.tables.target import read_target, resolve_missing_markers
from tunebench.exceptions import ConfigError, DataError, create_unknown_name_error, format_argument, format_names


def load_table(
    path: str | os.PathLike[str],
    *,
    target: str | None = None,
    task: TaskKind | None = None,
    drop: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    groups: str | None = None,
    time: str | None = None,
    split: SplitMode = "auto",
    rows: int | None = None,
    decimal: DecimalMark | None = None,
    dates: DateOrder | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
    keep_all_rows: bool = False,
) -> Dataset:
    """Read a CSV, TSV, Parquet or xlsx file as the command line does. The keywords are its options.

    Args:
        path: The file. A text file may be compressed with gzip.
        target: The column to predict.
        task: "classification" or "regression". The default follows from the target's values.
        drop: Columns to exclude from the features.
        keep: Columns to use as features although they look like an identifier or target leakage.
        groups: A column whose values each stay on one side of every split.
        time: A column of dates or numbers. Models are scored only on later rows.
        split: "auto" detects copied rows, a repeated identifier and drift over dates. "random" does not.
        rows: The size of a seeded random subset.
        decimal: The decimal mark, where the file is ambiguous.
        dates: The order of day, month and year, where the file is ambiguous.
        encoding: The encoding of a text file.
        sheet: The sheet of a workbook.
        keep_all_rows: Read rows that look like totals or remarks as data.

    Returns:
        The features `X`, the target `y`, the task `kind`, the `groups` and `times` of the split, an unfitted
        `preprocessor` that turns `X` into numbers, `notes` on what was assumed, and the `split_reason`.

    Raises:
        ConfigError: If an argument is invalid, or names a column or a sheet that the file lacks.
        DataError: If the file cannot be read or is ambiguous. The message names the line and the cause.
    """
    for name, value, choices in (
        ("task", task, TaskKind),
        ("decimal", decimal, DecimalMark),
        ("dates", dates, DateOrder),
    ):
        if value is not None and value not in get_args(choices):
            raise create_unknown_name_error(name, str(value), get_args(choices))
    drop, keep = ([columns] if isinstance(columns, str) else columns for columns in (drop, keep))
    table = read_table(
        Path(path), encoding=encoding, sheet=sheet, target=target, drop=drop, keep_all_rows=keep_all_rows
    )
    names = list(table.cells.columns)
    if target is None:
        raise ConfigError(
            f"Specify the column of {table.file_name} to predict with {format_argument('target', 'NAME')}. "
            f"Columns: {format_names(names)}."
        )
    target = resolve_name(target, names, table.file_name)
    groups, time = (None if name is None else resolve_name(name, names, table.file_name) for name in (groups, time))
    dropped_names, kept_names = (
        {resolve_name(name, names, table.file_name) for name in columns} for columns in (drop, keep)
    )
    _check_column_roles(target, dropped_names, kept_names, groups, time)

    reader = ColumnReader(table, decimal, dates)
    y = read_target(reader, target, task, keep_markers=target in kept_names)
    lines = y.values.index

    def attach_features(dataset: Dataset, excluded_names: set[Hashable]) -> Dataset:
        features, notes = select_features(reader, [name for name in names if name not in excluded_names], y, kept_names)
        return replace(
            dataset,
            X=pd.DataFrame({column.name: column.values for column in features}).loc[lines].reset_index(drop=True),
            preprocessor=build_preprocessor(features),
            notes=(*table.notes, *y.notes, *notes),
        )

    dataset = Dataset(
        name=get_table_name(Path(path)),
        X=None,
        y=_to_array(y.values),
        kind=y.kind,
        times=None if time is None else _to_array(_read_time_ranks(reader, time, lines)),
        groups=None
        if groups is None
        else _to_array(_read_groups(reader, groups, lines, keep_markers=groups in kept_names)),
    )
    dataset = attach_features(dataset, {*dropped_names, target, groups})
    override = " and ".join(f"by {kind} {name!r}" for kind, name in (("time", time), ("group", groups)) if name)
    candidates = None if override else _read_split_candidates(reader, dataset.X, target, lines)
    dataset, group_column = select_split(dataset, split, candidates, override)
    if group_column is not None and group_column not in kept_names:
        dataset = attach_features(dataset, {*dropped_names, target, group_column})
    if dataset.times is not None:
        dataset = select_rows(dataset, np.argsort(dataset.times, kind="stable"))
    return dataset if rows is None else subsample_dataset(dataset, rows)


def _check_column_roles(
    target: str, dropped_names: set[str], kept_names: set[str], groups: str | None, time: str | None
) -> None:
    """Reject arguments that give one column conflicting roles."""
    for argument, names in (("drop", dropped_names), ("groups", {groups}), ("time", {time})):
        if target in names:
            raise ConfigError(
                f"{format_column_argument('target', target)} conflicts with "
                f"{format_column_argument(argument, target)}. The target cannot have another role."
            )
    if conflicts := sorted(dropped_names & kept_names):
        raise ConfigError(
            f"{format_column_argument('drop', conflicts[0])} conflicts with "
            f"{format_column_argument('keep', conflicts[0])}. Omit one of them."
        )


def _to_array(values: pd.Series) -> NDArray[Any]:
    return values.to_numpy(dtype=str if values.dtype == "str" else None, copy=True)


def _read_groups(reader: ColumnReader, name: str, lines: pd.Index, *, keep_markers: bool) -> pd.Series:
    """Return the group label of each of `lines`."""
    labels = resolve_missing_markers(reader.read_text(name), keep_markers=keep_markers).values.loc[lines]
    _check_split_column(reader.table, name, labels, "groups")
    # A conversion through floats would merge long identifiers.
    integer_labels = labels.str.replace(r"\.0+$", "", regex=True)
    return integer_labels.astype("int64") if integer_labels.str.fullmatch(r"-?\d{1,18}").all() else labels


def _read_time_ranks(reader: ColumnReader, name: str, lines: pd.Index) -> pd.Series:
    """Return the dense rank in time of each of `lines`."""
    try:
        column = reader.read(name)
    except MixedColumnError as error:
        raise DataError(f"{error} Correct the cell.") from error
    values = column.values.loc[lines]
    _check_split_column(reader.table, name, values, "time")
    if column.type not in ("number", "date"):
        raise DataError(
            f"{reader.table.describe_cell(name, values.notna())}, but {format_column_argument('time', name)} needs "
            "numbers or dates such as 2024-01-31."
        )
    return values.rank(method="dense").astype("int64") - 1


def _read_split_candidates(reader: ColumnReader, features: pd.DataFrame, target: str, lines: pd.Index) -> pd.DataFrame:
    """Return every column but the target. An excluded column can still identify groups or dates."""
    columns = {}
    for name in reader.table.cells.columns.drop(target):
        try:
            values = features[name] if name in features else reader.read(name).values.loc[lines]
        except DataError:
            values = None
        # Floats would merge long identifiers.
        if values is None or (values.dtype.kind == "f" and values.abs().max() >= MAX_EXACT_INTEGER):
            values = reader.read_text(name).values.loc[lines]
        columns[name] = (values.mask(is_missing_marker(values)) if values.dtype == "str" else values).reset_index(
            drop=True
        )
    return pd.DataFrame(columns)


def _check_split_column(table: Table, name: str, values: pd.Series, argument_name: str) -> None:
    """Reject a column for `groups` or `time` that has a missing value or is constant."""
    argument = format_column_argument(argument_name, name)
    if values.hasnans:
        raise DataError(
            f"{table.describe_cell(name, values.isna())}, a missing value, but {argument} needs a value in every row. "
            "Fill in the cell or remove the row."
        )
    if values.nunique() == 1:
        raise DataError(f"Column {name!r} is constant, so {argument} cannot split by it. Choose another column.")
