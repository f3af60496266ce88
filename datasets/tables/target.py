"""Reading the target: its missing values, its class labels, and the kind of task that it implies."""

import re
from dataclasses import dataclass, replace

import pandas as pd

from tunebench.datasets.dataset import TaskKind
from tunebench.datasets.subset import MIN_ROWS
from tunebench.datasets.tables.cell_formats import is_missing_marker
from tunebench.datasets.tables.columns import ColumnReader, MixedColumnError
from tunebench.datasets.tables.table import MAX_EXACT_INTEGER, Column, Table, format_column_argument
from tunebench.exceptions import DataError, format_argument, format_names

MAX_INFERRED_CLASS_COUNT = 10
# With more distinct integers than this, a target may be class labels only if its values repeat or are dense.
MAX_SPARSE_CLASS_COUNT = 100

# These markers are ordinary words, so they are plausible class labels.
LABEL_MARKERS = ("none", "missing")
# Software writes these for a missing value, however many there are.
GENERATED_MARKERS = ("nan", "NAN", "NULL")
CASE_STYLE_PATTERNS = ("[a-z][^A-Z]*", "[A-Z][^A-Z]*(?: .*)?", "[A-Z][^a-z]*")


@dataclass(frozen=True, eq=False)
class Target:
    """The target's values in the rows that have one."""

    values: pd.Series
    kind: TaskKind
    notes: tuple[str, ...]


def read_target(reader: ColumnReader, name: str, kind: TaskKind | None, *, keep_markers: bool) -> Target:
    """Read the target column, without the rows where it is missing.

    Args:
        reader: The reader of the table.
        name: The target column.
        kind: The kind of task, or None to infer it from the values.
        keep_markers: Whether every missing-value marker, such as NA, is a class label.

    Raises:
        DataError: If the column cannot be the target of a task of this kind.
    """
    try:
        column = reader.read(name)
    except MixedColumnError as error:
        if kind != "classification":
            argument = format_argument("task", "classification")
            raise DataError(f"{error} Correct or empty the cell, or pass {argument}.") from error
        column = reader.read_text(name)
    if column.type == "text":
        column = resolve_missing_markers(column, keep_markers=keep_markers)
    values = column.values.dropna()
    notes = column.notes
    if missing_count := len(column.values) - len(values):
        notes += (f"Dropped {missing_count:,} of {len(column.values):,} rows, which have no {name!r}.",)
    _check_target(reader.table, column, notes)
    if kind is None:
        kind, inference_notes = _infer_kind(column)
        notes += inference_notes
    if kind == "classification":
        return Target(_convert_to_classes(reader.table, column), kind, notes)
    if column.type == "text":
        cell_description = reader.table.describe_cell(name, pd.to_numeric(values, errors="coerce").isna())
        raise DataError(f"{cell_description}, but {format_argument('task', 'regression')} needs numbers. Omit it.")
    return Target(values, kind, notes)


def _check_target(table: Table, column: Column, notes: tuple[str, ...]) -> None:
    """Reject a target that is too short, constant, a date or free text. `notes` are appended to the message."""
    values, name = column.values.dropna(), column.name
    remedy = f"Choose another {format_argument('target')}."
    if len(values) < MIN_ROWS:
        problem = f"{table.file_name} has {len(values)} rows with a value of {name!r}; expected at least {MIN_ROWS}."
    elif values.nunique() == 1:
        problem = f"{table.describe_cell(name, values.notna())} and no other value: nothing to predict. {remedy}"
    elif column.type == "date":
        problem = f"Column {name!r} holds dates, and a target needs classes or numbers. {remedy}"
    elif column.type == "text" and values.nunique() > max(MAX_INFERRED_CLASS_COUNT, len(values) / 2):
        problem = (
            f"Column {name!r} has {values.nunique():,} distinct strings in {len(values):,} rows, too many to be "
            f"classes. {remedy}"
        )
    else:
        return
    raise DataError(" ".join((problem, *notes)))


def _infer_kind(column: Column) -> tuple[TaskKind, tuple[str, ...]]:
    """Return the kind of task that the target implies, and a note if the other kind is plausible too."""
    values = column.values.dropna()
    if column.type != "number":
        return "classification", ()
    distinct_count = values.nunique()
    is_dense = values.max() - values.min() < 2 * distinct_count
    may_be_classes = distinct_count <= max(MAX_SPARSE_CLASS_COUNT, 0.75 * len(values)) or is_dense
    if (values % 1 != 0).any() or not may_be_classes:
        return "regression", ()
    if distinct_count == 2:
        return "classification", ()
    is_classification = distinct_count <= min(MAX_INFERRED_CLASS_COUNT, len(values) / 2)
    kind: TaskKind = "classification" if is_classification else "regression"
    override = format_argument("task", "regression" if is_classification else "classification")
    note = f"{column.name!r} has {distinct_count} distinct integers, so the task is {kind}; {override} overrides that."
    return kind, (note,)


def _convert_to_classes(table: Table, column: Column) -> pd.Series:
    values = column.values.dropna()
    if column.type != "number":
        return values.astype(bool) if column.type == "boolean" else values
    is_invalid = (values % 1 != 0) | (values.abs() >= MAX_EXACT_INTEGER)
    if is_invalid.any():
        raise DataError(
            f"{table.describe_cell(column.name, is_invalid)}, but a class label is a string or an integer of up to "
            f"15 digits. Pass {format_argument('task', 'regression')}, or name the classes."
        )
    return values.astype("int64")


def resolve_missing_markers(column: Column, *, keep_markers: bool) -> Column:
    """Decide whether each missing-value marker in a text column is a label, and add a note on the decision."""
    values = column.values
    has_marker = is_missing_marker(values)
    class_counts = values[~has_marker].value_counts()
    marker_counts = values[has_marker].value_counts(sort=False)
    labels = [
        str(marker)
        for marker, count in marker_counts.items()
        if keep_markers or _is_label(str(marker), count, class_counts)
    ]
    missing_markers = [marker for marker in marker_counts.index if marker not in labels]
    notes = []
    if labels:
        notes.append(
            f"In {column.name!r}, {format_names(map(repr, labels))} is a label; empty the cells to mark them as "
            "missing."
        )
    if missing_markers:
        notes.append(
            f"In {column.name!r}, {format_names(map(repr, missing_markers))} is a missing value; "
            f"{format_column_argument('keep', column.name)} makes it a label."
        )
    return replace(column, values=values.mask(values.isin(missing_markers)), notes=(*column.notes, *notes))


def _is_label(marker: str, count: int, class_counts: pd.Series) -> bool:
    """Return whether `marker`, which occurs `count` times, is a class beside those in `class_counts`."""
    classes = class_counts.index.astype("str")
    if marker.lower() in LABEL_MARKERS:
        return True
    if classes.str.lower().isin(["yes", "no", "y", "n"]).all():
        return False
    if marker == "NA":
        # Among codes such as EU and APAC, it is North America or Namibia.
        return bool(classes.str.fullmatch("[A-Z]{2,5}").all())
    if not marker.isalpha():
        return marker in ("-", "--") and "+" in classes
    has_same_case_style = any(
        re.fullmatch(pattern, marker) and classes.str.fullmatch(pattern).all() for pattern in CASE_STYLE_PATTERNS
    )
    return has_same_case_style and marker not in GENERATED_MARKERS and count >= class_counts.median() / 2
