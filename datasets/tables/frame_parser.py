"""The first step of a saved model: it parses a raw DataFrame as the reader parsed the training file.

The source code of this module is bundled into saved models: see `preprocessing.bundle_source`.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tunebench.datasets.tables.cell_formats import (
    BooleanFormat,
    CategoryFormat,
    CellError,
    DateFormat,
    DateOrder,
    TimeFormat,
    format_cell,
)
from tunebench.datasets.tables.number_format import DecimalMark, NumberFormat

CellFormat = BooleanFormat | CategoryFormat | DateFormat | NumberFormat | TimeFormat


def normalize_name(name: str) -> str:
    """Return `name` case-folded, without spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def match_columns(expected: Collection[str], labels: Sequence[object]) -> list[int]:
    """Return the index in `labels` of each expected name. Case, spaces, hyphens and underscores are ignored.

    Raises:
        ValueError: If a name has no match, or several.
    """
    names = [format_cell(label) for label in labels]
    expected_names = set(expected)
    exact_indices: dict[str, list[int]] = defaultdict(list)
    normalized_indices: dict[str, list[int]] = defaultdict(list)
    for index, name in enumerate(names):
        (exact_indices[name] if name in expected_names else normalized_indices[normalize_name(name)]).append(index)
    matches = {name: exact_indices[name] or normalized_indices[normalize_name(name)] for name in expected}
    used_indices: set[int] = set()
    for name, indices in matches.items():
        if len(indices) > 1 or used_indices.intersection(indices):
            candidates = [names[index] for index in indices]
            raise ValueError(f"The model's column {name!r} has no unique match among {candidates}. Use exact names.")
        used_indices.update(indices)
    if missing_names := [name for name, indices in matches.items() if not indices]:
        raise ValueError(f"The input lacks columns that the model needs: {', '.join(map(repr, missing_names))}.")
    return [index for (index,) in matches.values()]


def _accepts_floats(cell_format: CellFormat) -> bool:
    if isinstance(cell_format, NumberFormat):
        return not cell_format.has_thousands_points
    return isinstance(cell_format, BooleanFormat | TimeFormat)


@dataclass(frozen=True, repr=False)
class FrameParser:
    """A function from a raw DataFrame to one of floats and category names.

    Attributes:
        formats: The format of each column, by name.
        source: The source code of this module and its dependencies. A pickle contains it in place of a reference to
            this class, so it loads without tunebench, and under other versions of Python.
    """

    formats: Mapping[str, CellFormat]
    source: str

    def __call__(
        self,
        frame: pd.DataFrame,
        *,
        strict: bool = False,
        decimal: DecimalMark | None = None,
        dates: DateOrder | None = None,
    ) -> pd.DataFrame:
        """Select and parse the model's columns.

        Args:
            frame: The raw rows. Errors refer to its index.
            strict: Whether to reject floats that pandas may have misread. The reader's own floats need no check.
            decimal: Overrides the decimal mark of the training data.
            dates: Overrides the date order of the training data.

        Raises:
            TypeError: If `frame` is not a DataFrame.
            ValueError: If a column is missing or a value cannot be parsed.
        """
        parsed = self._select_columns(frame).reset_index(drop=True)
        updates = {}
        for (name, cell_format), dtype in zip(self.formats.items(), parsed.dtypes, strict=True):
            if dtype == np.float64 and not strict and _accepts_floats(cell_format):
                continue
            if isinstance(cell_format, NumberFormat) and decimal:
                cell_format = replace(cell_format, decimal_mark=decimal)
            elif isinstance(cell_format, DateFormat) and dates:
                cell_format = replace(cell_format, order=dates)
            values = parsed[name]
            if isinstance(dtype, pd.CategoricalDtype):
                values = values.astype(object).infer_objects()
            try:
                if isinstance(cell_format, NumberFormat):
                    updates[name] = cell_format.parse(values, strict=strict)
                else:
                    updates[name] = cell_format.parse(values)
            except CellError as error:
                value = values.tolist()[error.row_label]
                location = f"{frame.index.name or 'row'} {frame.index[error.row_label]}"
                raise ValueError(f"Column {name!r} has {value!r} in {location}, {error}.") from None
        if updates:
            parsed = pd.concat([parsed.drop(columns=list(updates)), pd.DataFrame(updates)], axis=1)[list(self.formats)]
        return parsed.set_axis(frame.index)

    def _select_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        names = list(self.formats)
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(f"Expected a pandas DataFrame with the columns {names}, got {type(frame).__name__}.")
        if levels := [level for level in frame.index.names if level in self.formats and level not in frame.columns]:
            frame = frame.reset_index(levels)
        labels = frame.columns.tolist()
        return frame if labels == names else frame.iloc[:, match_columns(names, labels)].set_axis(names, axis=1)

    def __repr__(self) -> str:
        return f"FrameParser(columns={list(self.formats)})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # The object is immutable, and the default would compile `source` in every call to sklearn.clone.
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        state = [(name, type(value).__name__, asdict(value)) for name, value in self.formats.items()]
        expression = "exec(source, globals()) or restore_parser(state, source)"
        return eval, (expression, {"source": self.source, "state": state})


def restore_parser(state: list[tuple[str, str, dict[str, Any]]], source: str) -> FrameParser:
    """Rebuild a parser from the built-in types that `FrameParser.__reduce__` stores."""
    return FrameParser({name: globals()[class_name](**fields) for name, class_name, fields in state}, source)
