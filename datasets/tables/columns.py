"""Inferring the type and the format of each column: number, boolean, date or text."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from tunebench.datasets.tables.cell_formats import (
    BOOLEAN_VALUES,
    ISO_PATTERN,
    BooleanFormat,
    CategoryFormat,
    DateFormat,
    DateOrder,
    TimeFormat,
    filter_date_patterns,
    get_date_order,
    is_missing_marker,
    list_date_patterns,
    normalize_spelling,
    parse_booleans,
    parse_dates,
    parse_times,
)
from tunebench.datasets.tables.number_format import (
    AMBIGUOUS_NUMBER,
    CURRENCY,
    MAX_CODE_COUNT,
    OTHER_MARK,
    DecimalMark,
    build_number_format,
    detect_decimal_mark,
    extract_numerals,
    parse_mixed_numerals,
    parse_numerals,
)
from tunebench.datasets.tables.table import Column, Table, format_column_argument
from tunebench.exceptions import DataError, format_argument, format_names

# With a larger fraction of invalid cells, a column may hold categories.
MAX_INVALID_FRACTION = 0.2

MONTH_PATTERN = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE_SHAPES = (
    r"[12]\d{3}[-/.]\d\d?[-/.]\d\d?",
    r"[12]\d{3}-(?:0[1-9]|1[0-2])",
    r"\d\d?[-/.]\d\d?[-/.][12]\d{3}",
    r"\d\d?[-/]\d\d?[-/]\d\d|\d\d[-/]\d\d?[-/]\d|\d\d\.\d\d\.\d\d",
    rf"\d\d?[- ]{MONTH_PATTERN}[- ]\d{{2,4}}",
    rf"{MONTH_PATTERN} (?:\d\d?,? )?\d{{4}}",
)
DATE_PATTERN = rf"(?:{'|'.join(DATE_SHAPES)})(?:,?[ T]\d.*)?"

# Swapping the day and a two-digit year leaves most dates valid, so a few invalid ones may be typos and prove nothing.
MIN_VALID_FRACTION = 0.8
# Two-digit years must lie within these bounds, and leave this many consecutive years of a century unused.
MIN_YEAR, MAX_YEAR = 1930, 2049
MIN_UNUSED_YEARS = 10


class MixedColumnError(DataError):
    """A column of numbers or dates contains another kind of value. The caller adds the remedy."""


@dataclass(frozen=True, eq=False)
class ColumnReader:
    """Reads the columns of one table, with the user's options for numbers and dates."""

    table: Table
    decimal: DecimalMark | None
    dates: DateOrder | None

    def read(self, name: str) -> Column:
        """Read column `name` as the type that its cells imply.

        Raises:
            MixedColumnError: If a column of numbers, dates or times has a cell of another type or format.
            DataError: If its decimal mark, date order or century is ambiguous.
        """
        cells = self.table.cells[name]
        has_marker = is_missing_marker(cells)
        present_cells = cells[(cells != "") & ~has_marker]
        column = (
            self._read_booleans(name, present_cells)
            or self._read_dates(name, present_cells)
            or self._read_times(name, present_cells)
            or self._read_numbers(name, present_cells)
        )
        if column is None:
            return self.read_text(name)
        notes = column.notes
        if has_marker.any():
            markers = format_names(map(repr, cells[has_marker].unique()))
            notes += (f"In {name!r}, {has_marker.sum():,} of the cells hold {markers} and are missing values.",)
        return replace(column, values=column.values.reindex(cells.index), notes=notes)

    def read_text(self, name: str) -> Column:
        """Read a column as categories, whatever it holds. Only an empty cell is a missing value here."""
        cells = self.table.cells[name]
        values, notes = _unify_spellings(name, cells.mask(cells == ""))
        if values.dropna().str.match(r"[-+<>$€£ ]*\d").mean() > 0.5:
            notes += (f"Read {name!r} as categories, because not all of its values are numbers of one kind.",)
        return Column(name, "text", values, CategoryFormat(tuple(values.dropna().unique().tolist())), notes)

    def _read_booleans(self, name: str, cells: pd.Series) -> Column | None:
        if cells.empty or not cells.str.lower().isin(BOOLEAN_VALUES).all():
            return None
        return Column(name, "boolean", parse_booleans(cells), BooleanFormat())

    def _read_dates(self, name: str, cells: pd.Series) -> Column | None:
        if not _has_date_shape(cells):
            return None
        values, date_format = _infer_dates(self.table, name, cells, self.dates)
        if values.isna().any():
            expected = f"a {self.dates} date" if self.dates else "a date"
            raise MixedColumnError(
                f"{self.table.describe_cell(name, values.isna())}, not {expected} in the format of the others."
            )
        note = f"Read the two-digit years in {name!r} as {values.min().year} to {values.max().year}."
        return Column(name, "date", values, date_format, (note,) if "%y" in date_format.pattern else ())

    def _read_times(self, name: str, cells: pd.Series) -> Column | None:
        if not cells.str.match(r"\d\d?:").mean() > 0.5:
            return None
        values = parse_times(cells)
        if values.isna().mean() > MAX_INVALID_FRACTION:
            return None
        if values.hasnans:
            raise MixedColumnError(
                f"{self.table.describe_cell(name, values.isna())}, not a time of day like the others."
            )
        return Column(name, "number", values, TimeFormat(), (f"Read {name!r} as hours since midnight.",))

    def _read_numbers(self, name: str, cells: pd.Series) -> Column | None:
        parts = extract_numerals(cells)
        is_stored = self.table.is_stored_number[name].loc[parts.index]
        text_parts = parts[~is_stored]
        known_mark = self._infer_decimal_mark(name, text_parts)
        mark = known_mark or "."
        floats = parse_mixed_numerals(parts["numeral"][is_stored], text_parts["numeral"], mark)
        # Adding zero turns -0.0 into 0.0.
        values = floats.reindex(cells.index) + 0.0
        is_invalid = ~np.isfinite(values)
        if not is_invalid.any():
            number_format = build_number_format(text_parts, values, known_mark)
            note = f"In {name!r}, read the suffixes K, M and B as thousand, million and billion."
            return Column(name, "number", values, number_format, (note,) if number_format.has_multipliers else ())
        cell_description = self.table.describe_cell(name, is_invalid)
        alternatives = parse_numerals(text_parts["numeral"], OTHER_MARK[mark])
        if len(floats.index.union(alternatives.index)) == len(cells) > len(floats):
            raise MixedColumnError(
                f"{cell_description}, but its decimal mark is {mark!r} ({format_argument('decimal', mark)})."
            )
        is_measurement = values.nunique() > max(MAX_CODE_COUNT, 4 * cells[is_invalid].nunique())
        if is_measurement or is_invalid.mean() <= MAX_INVALID_FRACTION:
            raise MixedColumnError(f"{cell_description}, not a finite number in the format of the others.")
        return None

    def _infer_decimal_mark(self, name: str, parts: pd.DataFrame) -> DecimalMark | None:
        """Return the column's decimal mark, or None if no value depends on it."""
        if mark := self.decimal or detect_decimal_mark(parts["digits"]):
            return mark
        is_ambiguous = parts["digits"].str.fullmatch(AMBIGUOUS_NUMBER).any()
        return _resolve_decimal_mark(self.table, name, parts, self._decimal_marks) if is_ambiguous else None

    @cached_property
    def _decimal_marks(self) -> set[DecimalMark]:
        return collect_decimal_marks(self.table)


def _unify_spellings(name: str, cells: pd.Series) -> tuple[pd.Series, tuple[str, ...]]:
    """Replace values that are equal after `normalize_spelling` by their most frequent spelling. Also return a note."""
    canonical_spellings: dict[str, str] = {}
    replacements = {}
    for text in cells.value_counts().index.tolist():
        canonical = canonical_spellings.setdefault(normalize_spelling(text), text)
        if canonical != text:
            replacements[text] = canonical
    if not replacements:
        return cells, ()
    text, canonical = next(iter(replacements.items()))
    note = f"In {name!r}, spelling variants such as {text!r} and {canonical!r} are merged into one value."
    return cells.map(replacements).fillna(cells).astype("str"), (note,)


def collect_decimal_marks(table: Table) -> set[DecimalMark]:
    """Return the decimal marks that the table's number columns show unambiguously."""
    marks = set()
    for name, cells in table.cells.items():
        text_cells = cells[(cells != "") & ~table.is_stored_number[name]]
        numerals = extract_numerals(text_cells)["numeral"]
        if len(numerals) > len(text_cells) / 2 and (mark := detect_decimal_mark(numerals)):
            marks.add(mark)
    return marks


def _resolve_decimal_mark(table: Table, name: str, parts: pd.DataFrame, marks: set[DecimalMark]) -> DecimalMark:
    """Choose the mark for values such as 1,234 or 1.234 from their unit and the `marks` of other columns, or raise."""
    digits, unit = parts["digits"], parts["unit"].iloc[0]
    # A currency format has a fixed number of decimals, and only the euro is commonly written with a decimal comma.
    is_grouped_amount = re.match(CURRENCY, unit) and ("€" not in unit or digits.str.isdigit().any())
    # Spreadsheets write semicolons in locales where 1.234 means 1234.
    if "," not in marks and table.separator != ";" and (is_grouped_amount or not digits.str.contains(",").any()):
        return "."
    if len(marks) == 1:
        return next(iter(marks))
    is_ambiguous = digits.str.fullmatch(AMBIGUOUS_NUMBER)
    raise DataError(
        f"{table.describe_cell(name, is_ambiguous)}, where the mark could separate decimals or thousands. "
        f"Specify the decimal mark with {format_argument('decimal', '.')} or {format_argument('decimal', ',')}"
    )


def _has_date_shape(cells: pd.Series) -> bool:
    """Test whether most of these cells are shaped like a date."""
    return bool(cells.str.fullmatch(DATE_PATTERN, case=False).mean() > 0.5)


def _infer_dates(table: Table, name: str, cells: pd.Series, order: DateOrder | None) -> tuple[pd.Series, DateFormat]:
    """Parse the cells with the pattern that matches most of them.

    Returns:
        The dates, with NaT where the pattern does not match, and their format.

    Raises:
        DataError: If the order of the fields or the century is ambiguous.
    """
    sample = cells[cells.str.fullmatch(DATE_PATTERN, case=False)].iloc[[0, -1]]
    patterns = filter_date_patterns(list_date_patterns(order), sample)
    patterns = [pattern for pattern in patterns if parse_dates(sample, pattern).notna().any()]
    candidates = {pattern: parse_dates(cells, pattern) for pattern in patterns or [ISO_PATTERN]}
    pattern = max(candidates, key=lambda candidate: candidates[candidate].count())
    _check_date_order(table, name, candidates, pattern)
    dates = candidates[pattern]
    if "%y" in pattern:
        dates = parse_dates(cells, pattern, _infer_earliest_year(table, name, dates.dropna()))
    years = dates.dropna().dt.year
    # New two-digit years get the century that is closest to the training data.
    middle_year = MAX_YEAR if years.empty else (years.min() + years.max() + 1) // 2
    first_year = int(np.clip(middle_year - 50, 1900, 2000))
    return dates, DateFormat(pattern, get_date_order(pattern) or order, first_year)


def _check_date_order(table: Table, name: str, candidates: dict[str, pd.Series], best_pattern: str) -> None:
    best_dates = candidates[best_pattern]
    differences = {}
    for pattern, dates in candidates.items():
        swaps_year = pattern.startswith("%y") != best_pattern.startswith("%y")
        is_different = dates.notna() & best_dates.notna() & (dates != best_dates)
        if is_different.any() and dates.notna().mean() >= (MIN_VALID_FRACTION if swaps_year else 1):
            differences[pattern] = is_different
    if differences:
        arguments = " or ".join(
            format_argument("dates", get_date_order(pattern)) for pattern in (best_pattern, *differences)
        )
        raise DataError(
            f"{table.describe_cell(name, next(iter(differences.values())))}, and the column does not show the order "
            "of day, "
            f"month and year. Specify it with {arguments}."
        )


def _infer_earliest_year(table: Table, name: str, dates: pd.Series) -> int:
    """Assign centuries so that the dates span the fewest years and end no later than `MAX_YEAR`."""
    years = np.unique(dates.dt.year % 100)
    intervals = np.diff(years, append=years[0] + 100)
    last_index = int(intervals.argmax())
    latest_year = MAX_YEAR - (MAX_YEAR - int(years[last_index])) % 100
    earliest_year = latest_year - (100 - int(intervals[last_index]))
    if earliest_year < MIN_YEAR or intervals[last_index] <= MIN_UNUSED_YEARS:
        cell_description = table.describe_cell(name, dates.dt.year % 100 == earliest_year % 100)
        raise DataError(
            f"{cell_description}, and the column does not show the century of its dates. Write the years with four "
            f"digits, or exclude the column with {format_column_argument('drop', name)}."
        )
    return earliest_year
