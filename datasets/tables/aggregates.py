"""Estimating the probability that an ordinary row equals an aggregate of other rows by coincidence."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tunebench.datasets.tables.number_format import (
    PLAIN_NUMBER,
    DecimalMark,
    detect_decimal_mark,
    extract_numerals,
    parse_mixed_numerals,
    parse_plain_numerals,
)
from tunebench.datasets.tables.table import Table

type BoolArray = NDArray[np.bool_]
type FloatArray = NDArray[np.float64]

MAX_RELATIVE_ROUNDING = 0.05
FLOAT32_TOLERANCE = 1e-6
# A value that fills more than this fraction of its column is no evidence, whatever it equals.
MAX_VALUE_FREQUENCY = 0.1
MISMATCH_PENALTY = 10.0

# These bound the cost on wide tables.
MAX_COLUMN_COUNT = 12
NUMERIC_SAMPLE_ROW_COUNT = 40
NUMBER_PREFIX = re.compile(r"\W*\d")
RESOLUTION_DIGITS = range(-6, 7)


@dataclass(frozen=True, eq=False)
class NumericRows:
    """The numbers in a table. Each array has the axes (row, column).

    Attributes:
        values: The numbers, NaN where a cell has none.
        resolutions: The unit of each value's last non-zero digit.
        frequencies: The fraction of the column's other values that equal each value.
        column_resolutions: The unit of the last digit that each column usually shows; it has no row axis.
    """

    values: FloatArray
    resolutions: FloatArray
    frequencies: FloatArray
    column_resolutions: FloatArray

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, indices: slice | NDArray[np.intp]) -> Self:
        return type(self)(
            self.values[indices], self.resolutions[indices], self.frequencies[indices], self.column_resolutions
        )


@dataclass(frozen=True, eq=False)
class Moments:
    """The additive statistics of a block of rows. `sums` has the axes (statistic, row, column)."""

    sums: FloatArray

    @classmethod
    def from_rows(cls, values: FloatArray) -> Self:
        """Return the moments of each row of `values` on its own."""
        is_present = ~np.isnan(values)
        numbers = np.where(is_present, values, 0.0)
        return cls(np.stack([is_present, numbers, numbers**2, numbers != 0]))

    @classmethod
    def from_block(cls, values: FloatArray) -> Self:
        """Return the moments of all rows of `values` together."""
        columns = [cls.from_rows(column[:, None]).sums.sum(axis=1, keepdims=True) for column in values.T]
        return cls(np.concatenate(columns, axis=2))

    @property
    def count(self) -> FloatArray:
        return np.asarray(self.sums[0])

    @property
    def total(self) -> FloatArray:
        return np.asarray(self.sums[1])

    @property
    def nonzero_count(self) -> FloatArray:
        return np.asarray(self.sums[3])

    @property
    def mean(self) -> FloatArray:
        return self.total / self.count

    @property
    def std(self) -> FloatArray:
        return np.asarray(np.sqrt(np.maximum(self.sums[2] / self.count - self.mean**2, 0.0)))


def match_statistic(rows: NumericRows, expected: FloatArray, scale: FloatArray, term_count: FloatArray) -> FloatArray:
    """Return each cell's probability of being this close to `expected` by coincidence, NaN where it differs.

    Args:
        rows: The candidate summary rows.
        expected: The statistic of each column.
        scale: The width of the interval in which an ordinary value would fall.
        term_count: The number of rounded terms whose rounding errors accumulate in `expected`.
    """
    magnitudes = np.abs(rows.values)
    errors = np.abs(rows.values - expected)
    rounding = rows.resolutions / 2 + rows.column_resolutions * np.sqrt(term_count)
    tolerances = np.maximum(
        np.minimum(rows.resolutions, 1.0) / 2, np.minimum(rounding, MAX_RELATIVE_ROUNDING * magnitudes)
    )
    widths = np.maximum(2 * errors, np.minimum(rows.resolutions, rows.column_resolutions))
    probabilities = np.fmin(np.maximum(widths / scale, rows.frequencies), 1.0)
    probabilities[rows.frequencies > MAX_VALUE_FREQUENCY] = 1.0
    return np.where(errors <= tolerances + FLOAT32_TOLERANCE * magnitudes, probabilities, np.nan)


def match_sum_or_mean(
    rows: NumericRows, block: Moments, previous_values: FloatArray, is_labelled: BoolArray | bool = False
) -> FloatArray:
    """Return each row's probability of holding the sums or means of `block` by coincidence, inf if it does not.

    Args:
        rows: The candidate summary rows.
        block: The moments of the rows that they would summarise.
        previous_values: The values of the row before each candidate.
        is_labelled: Whether the candidates' text already distinguishes them from data rows.
    """
    mean, std = block.mean, block.std
    sum_probabilities = match_statistic(rows, block.total, np.maximum(np.abs(rows.values - mean), std), block.count)
    # A repeated value in a sparse column equals the sum before it, and so does every term of 1, 2, 4, 8.
    is_trivial = (block.nonzero_count < 2) | (np.abs(rows.values - 2 * previous_values) <= 0.01 * np.abs(rows.values))
    sum_probabilities[is_trivial & ~np.isnan(sum_probabilities)] = 1.0
    probabilities = np.fmin(sum_probabilities, match_statistic(rows, mean, std, np.zeros(1)))
    match_counts = (~np.isnan(probabilities)).sum(axis=1)
    mismatch_counts = (~np.isnan(rows.values)).sum(axis=1) - match_counts
    # Totals often come with ratios. A row of means with other values may be imputed, or a design's centre point.
    is_consistent = (
        (mismatch_counts == 0) | (sum_probabilities < 1).any(axis=1) | (is_labelled & (match_counts > mismatch_counts))
    )
    joint_probabilities = np.nanprod(probabilities, axis=1) * MISMATCH_PENALTY**mismatch_counts
    return np.where(is_consistent & (match_counts > 0), joint_probabilities, np.inf)


def parse_numeric_rows(table: Table) -> NumericRows | None:
    """Return the numbers in the numeric columns that are most likely to hold totals, or None if there is none."""
    columns = []
    for name in _rank_numeric_columns(table.cells):
        values = _parse_column(table, name)
        if not np.isnan(values).all():
            columns.append(values)
        if len(columns) == MAX_COLUMN_COUNT:
            break
    if not columns:
        return None
    resolutions = [_compute_resolutions(values) for values in columns]
    return NumericRows(
        values=np.stack(columns).T,
        resolutions=np.stack(resolutions).T,
        frequencies=np.stack([_compute_frequencies(values) for values in columns]).T,
        column_resolutions=np.array([min(np.nanquantile(units, 0.4, method="lower"), 1.0) for units in resolutions]),
    )


def _rank_numeric_columns(cells: pd.DataFrame) -> list[Hashable]:
    """List the numeric columns: first those with a number in the last row, then by their count of distinct values."""
    sample = cells.iloc[np.unique(np.linspace(0, len(cells) - 1, NUMERIC_SAMPLE_ROW_COUNT).astype(int))]
    ranks: dict[Hashable, tuple[bool, int]] = {}
    for name, texts in zip(cells.columns, sample.to_numpy().T, strict=True):
        is_number = [NUMBER_PREFIX.match(text) is not None for text in texts]
        if sum(is_number) > (texts != "").sum() / 2:
            ranks[name] = (is_number[-1], len(set(texts)))
    return sorted(ranks, key=lambda name: ranks[name], reverse=True)


def _parse_column(table: Table, name: Hashable) -> FloatArray:
    cells = table.cells[name]
    is_plain = cells.str.fullmatch(PLAIN_NUMBER)
    is_formatted = ~is_plain & (cells != "")
    if table.separator != ";" and not is_formatted.any():
        floats = parse_plain_numerals(cells[is_plain])
    else:
        floats = _parse_formatted_column(table, name, is_plain, is_formatted)
    values = floats.reindex(cells.index).to_numpy(dtype=float)
    return np.asarray(np.where(np.isfinite(values), values, np.nan))


def _parse_formatted_column(table: Table, name: Hashable, is_plain: pd.Series, is_formatted: pd.Series) -> pd.Series:
    cells = table.cells[name]
    # Parsed apart from the plain cells, a total keeps its value when only it has a currency sign.
    formatted = extract_numerals(cells[is_formatted])["numeral"]
    default_mark: DecimalMark = "," if table.separator == ";" else "."
    mark = detect_decimal_mark(pd.concat([cells[is_plain].head(NUMERIC_SAMPLE_ROW_COUNT), formatted])) or default_mark
    is_exact = is_plain if mark == "." else is_plain & table.is_stored_number[name]
    return parse_mixed_numerals(cells[is_exact], pd.concat([cells[is_plain & ~is_exact], formatted]), mark)


def _compute_resolutions(values: FloatArray) -> FloatArray:
    resolutions = np.abs(values) * 1e-9
    for digit_count in reversed(RESOLUTION_DIGITS):
        is_rounded = np.round(values, digit_count) == values
        if not is_rounded.any():
            break
        resolutions[is_rounded] = 10.0**-digit_count
    return resolutions


def _compute_frequencies(values: FloatArray) -> FloatArray:
    codes, _ = pd.factorize(values, use_na_sentinel=False)
    return np.asarray((np.bincount(codes)[codes] - 1) / np.count_nonzero(~np.isnan(values)))
