"""Selecting the feature columns: all but constants, row identifiers and target leakage."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from tunebench.datasets.identifiers import ROW_IDENTIFIER_NAME
from tunebench.datasets.subset import MIN_ROWS
from tunebench.datasets.tables.cell_formats import is_missing_marker
from tunebench.datasets.tables.columns import ColumnReader, MixedColumnError
from tunebench.datasets.tables.preprocessing import MAX_CATEGORIES
from tunebench.datasets.tables.table import YEAR_RANGE, Column, format_column_argument
from tunebench.datasets.tables.target import Target
from tunebench.exceptions import DataError, format_argument, format_names

TIME_UNIT_NAME = re.compile(
    r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:(?:year|yr|quarter|month|week|day|hour|minute|second|time|date|age)s?)(?![a-z])"
)
# A correlation of this many standard errors shows that the target depends on a column.
MIN_CORRELATION_Z_SCORE = 4
PRECHECK_ROW_COUNT = 1000
# Fewer distinct values than this can follow the target's order just by being a strong feature.
MIN_LEVEL_COUNT = 10


def select_features(
    reader: ColumnReader, names: Sequence[str], target: Target, keep: Collection[str]
) -> tuple[list[Column], list[str]]:
    """Read the columns `names`, and exclude those that are unusable as features unless they are in `keep`.

    Returns:
        The feature columns, and notes on them and on the excluded columns.

    Raises:
        DataError: If a column cannot be parsed, or if every column is excluded.
    """
    features, notes = [], []
    excluded_by_reason: dict[str, list[str]] = {}
    for name in names:
        column = _read_feature(reader, name, is_kept=name in keep)
        reason = "is the file's index" if name in reader.table.index_columns else _get_exclusion_reason(column, target)
        if reason and name not in keep:
            excluded_by_reason.setdefault(reason, []).append(name)
        else:
            features.append(column)
            notes += [*column.notes, *_collect_category_notes(column)]
    exclusion_notes = [
        _format_exclusion_note(reason, excluded_names) for reason, excluded_names in excluded_by_reason.items()
    ]
    if not features:
        problem = f"{reader.table.file_name} has no column left to use as a feature; expected at least one."
        raise DataError(" ".join((problem, *exclusion_notes)))
    return features, exclusion_notes + notes


def _read_feature(reader: ColumnReader, name: str, *, is_kept: bool) -> Column:
    try:
        return reader.read(name)
    except MixedColumnError as error:
        if is_kept:
            return reader.read_text(name)
        raise DataError(
            f"{error} Correct or empty the cell, exclude the column with {format_column_argument('drop', name)}, "
            f"or read it as categories with {format_column_argument('keep', name)}."
        ) from error


def _format_exclusion_note(reason: str, names: list[str]) -> str:
    if len(names) == 1:
        return f"Excluded {names[0]!r}: it {reason}. To use it, pass {format_column_argument('keep', names[0])}."
    return (
        f"Excluded {len(names)} columns, as each {reason}: {format_names(map(repr, names))}. "
        f"To use one, pass {format_argument('keep', 'NAME')}."
    )


def _collect_category_notes(column: Column) -> list[str]:
    if column.type != "text":
        return []
    notes = []
    markers = column.values[is_missing_marker(column.values)].unique()
    missing_spellings = [*map(repr, markers), *(["empty cells"] if column.values.hasnans else [])]
    if len(missing_spellings) > 1:
        notes.append(f"In {column.name!r}, these form one category: {format_names(missing_spellings)}.")
    if (count := column.values.nunique()) > MAX_CATEGORIES:
        notes.append(
            f"{column.name!r} has {count:,} categories; all but the {MAX_CATEGORIES - 1} most frequent are merged."
        )
    return notes


def _get_exclusion_reason(column: Column, target: Target) -> str | None:
    """Return why `column` is unusable as a feature, as a predicate that follows "it", or None if it is usable."""
    if column.values.isna().all():
        return "is empty"
    if column.values.nunique(dropna=False) == 1:
        return "is constant"
    if re.fullmatch(r"Unnamed: \d+(\.\d+)?", column.name):
        return "has no name"
    unmarked_values = column.values.mask(is_missing_marker(column.values)) if column.type == "text" else column.values
    if _is_target_leak(column, unmarked_values.loc[target.values.index], target):
        return "is target leakage"
    return "is an identifier" if _is_identifier(column, unmarked_values.dropna(), target) else None


def _is_identifier(column: Column, values: pd.Series, target: Target) -> bool:
    if column.type not in ("number", "text") or (column.type == "number" and (values % 1 != 0).any()):
        return False
    distinct_count = values.nunique()
    if distinct_count < MIN_ROWS or distinct_count <= len(values) / 2:
        return False
    if column.type == "text":
        return True
    if _is_time_axis(column.name, values):
        return False
    if ROW_IDENTIFIER_NAME.search(column.name):
        return True
    if not _is_consecutive(values):
        return False
    if values.min() in (0, 1):
        return _is_sorted(values) or bool(values.max() - values.min() + 1 == len(values))
    # A sweep of temperatures from 20 to 80 is also consecutive, but the target depends on it.
    return _is_sorted(values) and not _is_correlated(values, target)


def _is_time_axis(name: str, values: pd.Series) -> bool:
    """Return whether the column is named after a unit of time or holds years."""
    if ROW_IDENTIFIER_NAME.search(name):
        # `week_no` counts weeks, but `day_ticket_no` counts tickets.
        return bool(
            TIME_UNIT_NAME.match(name) and ROW_IDENTIFIER_NAME.fullmatch(TIME_UNIT_NAME.sub("", name).strip(" _-"))
        )
    return bool(TIME_UNIT_NAME.search(name) or values.between(*YEAR_RANGE).all())


def _is_consecutive(values: pd.Series) -> bool:
    """Return whether `values` are distinct integers that fill most of their range, as a filtered row counter does."""
    is_dense = values.max() - values.min() + 1 <= 1.5 * len(values)
    return bool(is_dense and (values % 1 == 0).all() and values.is_unique)


def _is_sorted(values: pd.Series) -> bool:
    return values.is_monotonic_increasing or values.is_monotonic_decreasing


def _is_correlated(values: pd.Series, target: Target) -> bool:
    # A row counter predicts the classes of a file that is sorted by class, which is target leakage.
    if target.kind != "regression":
        return False
    pairs = pd.DataFrame({"x": values, "y": target.values}).dropna()
    correlation = pairs.corr(method="spearman").to_numpy()[0, 1]
    return bool(abs(correlation) * np.sqrt(len(pairs)) >= MIN_CORRELATION_Z_SCORE)


def _is_target_leak(column: Column, values: pd.Series, target: Target) -> bool:
    is_present = values.notna()
    if target.values.nunique() == 2 and _has_functional_dependency(is_present, target.values):
        return True
    x, y = values[is_present], target.values[is_present]
    if column.type == "text":
        # A marker may be a real category, as None is in a copy of the classes None and Some.
        return _has_functional_dependency(x, y) or _has_functional_dependency(
            column.values.loc[values.index].fillna(""), target.values
        )
    # A measurement can separate the classes without being leakage, so numbers must match the target one to one.
    if _has_functional_dependency(x, y) and x.nunique() == y.nunique():
        return True
    if column.type != "number" or target.kind != "regression" or not _is_monotonic(x, y):
        return False
    # A series with one row per year may increase every year.
    return not (_is_consecutive(x) and _is_time_axis(column.name, x))


def _has_functional_dependency(x: pd.Series, y: pd.Series) -> bool:
    """Return whether each value of `x` maps to one value of `y`, and recurs too often for that to be chance."""
    if len(x) < MIN_ROWS:
        return False
    for row_slice in (slice(PRECHECK_ROW_COUNT), slice(None)):
        if y.iloc[row_slice].groupby(x.iloc[row_slice]).nunique().max() > 1 or len(x) < 3 * x.iloc[row_slice].nunique():
            return False
    return bool(y[x.duplicated()].nunique() > 1)


def _is_monotonic(x: pd.Series, y: pd.Series) -> bool:
    """Return whether `y` is a monotonic function of `x`. Ties are allowed, since a copy may be rounded."""
    for row_slice in (slice(PRECHECK_ROW_COUNT), slice(None)):
        keys, values = x.to_numpy()[row_slice], y.to_numpy()[row_slice]
        if not any(
            (np.diff(signed_values[np.lexsort((signed_values, keys))]) >= 0).all()
            for signed_values in (values, -values)
        ):
            return False
    return min(x.nunique(), y.nunique()) >= MIN_LEVEL_COUNT
