"""Parsing cells as missing values, booleans, times of day, dates and categories.

The source code of this module is bundled into saved models: see `preprocessing.bundle_source`.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd

# A superset of the default `na_values` of pandas, so that a model parses raw rows as it parsed its training rows.
MISSING_MARKERS = frozenset(
    {"na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "none", "missing", "\\n", "?", "-", "--", "–", "—", "."}
    | {"#n/a", "#n/a n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
    | {"1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"}
)

NO_CELLS = pd.Series([], dtype="str")

BOOLEAN_VALUES = {"true": 1.0, "false": 0.0}

TIME_OF_DAY = r"(?i)^([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?\s?(?:([ap])\.?m\.?)?$"
HOURS_PER_DAY = 24

DateOrder = Literal["day-first", "month-first", "year-first"]

ISO_PATTERN = "ISO8601"
NAMED_MONTH_PATTERNS = ("%d {} %Y", "%d-{}-%Y", "{} %d, %Y", "{} %d %Y", "{} %Y")
TIME_PATTERNS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H:%M%z", " %H:%M:%S%z")
# With the same origin as spreadsheets, a date and its serial number give the same feature.
EPOCH = pd.Timestamp("1899-12-30", tz="UTC")
# The first year of the 100 that strptime's %y covers.
STRPTIME_FIRST_YEAR = 1969
ORDER_HINT = "Write it as YYYY-MM-DD, or give tunebench predict the order with --dates"

MISSING_CATEGORY = ""
FIXED_POINT_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
# A longer exponent is outside the range of a float.
NUMERIC_CATEGORY = re.compile(FIXED_POINT_NUMBER + r"(?:[eE][-+]?\d{1,3})?")


def is_missing_marker(cells: pd.Series) -> pd.Series:
    """Test which cells are in `MISSING_MARKERS`, in any case."""
    return cells.str.lower().isin(MISSING_MARKERS)


def normalize_spelling(text: str) -> str:
    """Return the key that spellings of one category share."""
    key = " ".join(unicodedata.normalize("NFKC", text).split()).removesuffix(".")
    # In a short code the case is significant, as in the genotypes AA and Aa.
    return key.casefold() if len(key) > 2 or key.casefold() == "no" else key


NORMALIZED_MARKERS = frozenset(normalize_spelling(marker) for marker in MISSING_MARKERS)


class CellError(ValueError):
    """The value at `row_label` cannot be parsed. The message is a clause that follows the value."""

    def __init__(self, row_label: int, reason: str) -> None:
        super().__init__(reason)
        self.row_label = row_label


def reject_cells(is_invalid: pd.Series, reason: str) -> None:
    """Raise `CellError` for the first row where `is_invalid` is true."""
    if is_invalid.any():
        raise CellError(is_invalid.index[int(is_invalid.argmax())], reason)


def decode_value(value: object) -> str:
    """Convert a value to text. Some Parquet writers store text as bytes."""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def format_cell(value: object) -> str:
    """Convert a value to stripped text."""
    text = decode_value(value)
    stripped = text.strip()
    # By default, pandas keeps the quotes of a field that has a space after the separator.
    if text.startswith(" ") and len(stripped) > 1 and stripped[0] == stripped[-1] == '"':
        return stripped[1:-1].replace('""', '"').strip()
    return stripped


def format_cells(values: pd.Series) -> pd.Series:
    """Convert values to stripped text, and drop those that are missing."""
    present_values = values.dropna()
    cells = pd.Series([format_cell(value) for value in present_values], present_values.index, dtype="str")
    return cells[(cells != "") & ~is_missing_marker(cells)]


def split_numbers(values: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the values that are already numbers, as floats, and the others as text. Drop missing values."""
    values = values.dropna()
    if pd.api.types.is_any_real_numeric_dtype(values):
        return values.astype(float), NO_CELLS
    is_number = np.array([isinstance(value, Real | Decimal) and not isinstance(value, bool) for value in values], bool)
    return values[is_number].astype(object).astype(float), format_cells(values[~is_number])


def _parse_numbers_or_text(values: pd.Series, parse_text: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Convert the non-missing values to floats: numbers as they are, and other text with `parse_text`."""
    numbers, cells = split_numbers(values)
    if cells.empty:
        return numbers
    parsed = parse_text(cells).fillna(pd.to_numeric(cells, errors="coerce").astype(float))
    return pd.Series(pd.concat([numbers, parsed]).sort_index())


def parse_booleans(cells: pd.Series) -> pd.Series:
    """Convert true and false, in any case, to 1 and 0, and any other text to NaN."""
    return cells.str.lower().map(BOOLEAN_VALUES).astype(float)


@dataclass(frozen=True)
class BooleanFormat:
    """The format of a column of true and false."""

    def parse(self, values: pd.Series) -> pd.Series:
        """Convert values of any dtype to 1, 0 or NaN."""
        numbers = _parse_numbers_or_text(values, parse_booleans)
        reject_cells(~numbers.isin([0, 1]), "which is not true, false, 1 or 0")
        return numbers.reindex(values.index)


def parse_times(cells: pd.Series) -> pd.Series:
    """Convert cells such as 14:30, 14:30:05 or 2:30 PM to hours since midnight, and any other text to NaN."""
    fields = cells.str.replace("[\u00a0\u202f]", " ", regex=True).str.extract(TIME_OF_DAY)
    hours, minutes, seconds = (fields[index].astype(float) for index in range(3))
    meridiem = fields[3].str.lower()
    hours = hours.where(meridiem.isna(), (hours % 12 + 12 * (meridiem == "p")).where(hours <= 12))
    times = (3600 * hours + 60 * minutes + seconds.fillna(0)) / 3600
    return times.where(times <= HOURS_PER_DAY)


@dataclass(frozen=True)
class TimeFormat:
    """The format of a column of times of day."""

    def parse(self, values: pd.Series) -> pd.Series:
        """Convert values of any dtype to hours since midnight."""
        is_timedelta = pd.api.types.is_timedelta64_dtype(values)
        hours = _parse_numbers_or_text(values.dt.total_seconds() / 3600 if is_timedelta else values, parse_times)
        reject_cells(~hours.between(0, HOURS_PER_DAY), "which is not a time of day such as 14:30")
        return hours.reindex(values.index)


def list_date_patterns(order: DateOrder | None) -> list[str]:
    """List the patterns for `pd.to_datetime` that are consistent with `order`."""
    two_digit_years = ("%y {} %d", "%y-{}-%d") if order == "year-first" else ("%d {} %y", "%d-{}-%y")
    dates = [pattern.format(month) for pattern in NAMED_MONTH_PATTERNS + two_digit_years for month in ("%b", "%B")]
    for year in ("%Y",) if order == "year-first" else ("%Y", "%y"):
        if order != "month-first":
            dates += [separator.join(("%d", "%m", year)) for separator in "/-."]
        if order != "day-first":
            # By convention, a date with points does not start with the month.
            dates += [separator.join(("%m", "%d", year)) for separator in ("/-." if order == "month-first" else "/-")]
    if order in (None, "year-first"):
        dates += [separator.join(("%y", "%m", "%d")) for separator in "/-."]
    return [ISO_PATTERN, *(date + time for date in dates for time in TIME_PATTERNS)]


def filter_date_patterns(patterns: list[str], cells: pd.Series) -> list[str]:
    """Return the patterns whose separators all occur in `cells`. Trying any other in `parse_dates` only costs time."""
    absent_separators = set("/-.,: ") - set("".join(cells))
    return [pattern for pattern in patterns if absent_separators.isdisjoint(pattern)]


def get_date_order(pattern: str) -> DateOrder | None:
    """Return the order of the fields of an all-numeric pattern, or None for any other."""
    orders: dict[str, DateOrder] = {"%d": "day-first", "%m": "month-first", "%y": "year-first"}
    return orders.get(pattern[:2]) if "%m" in pattern else None


def parse_dates(cells: pd.Series, pattern: str, first_year: int = STRPTIME_FIRST_YEAR) -> pd.Series:
    """Convert cells to UTC timestamps, or NaT. A two-digit year falls in the 100 years from `first_year`."""
    # pandas also accepts "now" and "today" with any pattern, and any four digits as an ISO 8601 year.
    is_candidate = cells.str.match(r"\d{4}[-/. ]\d|[12]\d{7}" if pattern == ISO_PATTERN else r".*\d")
    dates = pd.to_datetime(cells.where(is_candidate), format=pattern, utc=True, errors="coerce").dt.as_unit("us")
    if "%y" in pattern:
        dates = dates.mask(dates.dt.year < first_year, dates + pd.DateOffset(years=100))
        dates = dates.mask(dates.dt.year >= first_year + 100, dates - pd.DateOffset(years=100))
    return dates


@dataclass(frozen=True)
class DateFormat:
    """The format of a column of dates.

    Attributes:
        pattern: The pattern of the training data.
        order: The order of the fields in all-numeric dates, or None if the training data does not show it.
        first_year: The first of the 100 years that a two-digit year can mean.
    """

    pattern: str
    order: DateOrder | None
    first_year: int

    def parse(self, values: pd.Series) -> pd.Series:
        """Convert values of any dtype to days since `EPOCH`."""
        return (self.parse_timestamps(values) - EPOCH) / pd.Timedelta(days=1)

    def parse_timestamps(self, values: pd.Series) -> pd.Series:
        """Convert values of any dtype to UTC timestamps."""
        if isinstance(values.dtype, pd.DatetimeTZDtype) or pd.api.types.is_datetime64_dtype(values):
            return pd.to_datetime(values, utc=True, cache=False).dt.as_unit("us")
        # pandas reads 20240131 as a float if its column has a missing value.
        cells = format_cells(values).str.replace(r"^(\d{8})\.0$", r"\1", regex=True)
        patterns = list_date_patterns(self.order)
        dates = parse_dates(cells, self.pattern if self.pattern in patterns else ISO_PATTERN, self.first_year)
        if dates.hasnans:
            dates = dates.fillna(self._parse_any_pattern(cells[dates.isna()], patterns))
        return dates.reindex(values.index)

    def _parse_any_pattern(self, cells: pd.Series, patterns: list[str]) -> pd.Series:
        dates = parse_dates(cells, ISO_PATTERN)
        for pattern in filter_date_patterns(patterns, cells):
            candidates = parse_dates(cells, pattern, self.first_year)
            is_ambiguous = dates.notna() & candidates.notna() & (dates != candidates)
            reject_cells(is_ambiguous, f"where the order of day, month and year is ambiguous. {ORDER_HINT}")
            dates = dates.fillna(candidates)
        reject_cells(dates.isna(), f"which is not a {self.order or 'valid'} date. {ORDER_HINT}")
        return dates


@dataclass(frozen=True)
class CategoryFormat:
    """The format of a text column: its `categories`, as the reader spells them."""

    categories: tuple[str, ...]

    def parse(self, values: pd.Series) -> pd.Series:
        """Convert values of any dtype to categories. An unknown value stays as text."""
        if pd.api.types.is_object_dtype(values):
            # factorize() would merge True, 1 and 1.0.
            codes, uniques = np.where(values.isna(), -1, np.arange(len(values))), values.tolist()
        else:
            codes, unique_index = values.factorize()
            uniques = unique_index.tolist()
        categories = []
        for code, value in enumerate(uniques):
            matches = self._find_categories(value)
            if len(matches) > 1:
                raise CellError(
                    values.index[int(np.argmax(codes == code))],
                    f"which could be the category {matches[0]!r} or {matches[1]!r}. Read the column with dtype=str",
                )
            categories.append(matches[0])
        # The code of a missing value is -1.
        return pd.Series(np.array([*categories, MISSING_CATEGORY], object)[codes], values.index, dtype=object)

    def _find_categories(self, value: object) -> list[str]:
        text = format_cell(value)
        spelling = normalize_spelling(text)
        if spelling.lower() in NORMALIZED_MARKERS:
            return [MISSING_CATEGORY]
        if isinstance(value, str | bytes) or not NUMERIC_CATEGORY.fullmatch(text):
            if spelling in self._categories_by_spelling:
                return [self._categories_by_spelling[spelling]]
            if spelling.casefold() in self._categories_by_lowercase:
                return [self._categories_by_lowercase[spelling.casefold()]]
        if not NUMERIC_CATEGORY.fullmatch(text):
            return [text]
        # pandas reads "007" as 7 or 7.0, depending on the other rows. A float has lost any digits after the 17th.
        return [
            category
            for category, numeral in self._categories_by_number.get(float(text), [])
            if isinstance(value, float) or Decimal(numeral) == Decimal(text)
        ] or [text]

    @cached_property
    def _categories_by_spelling(self) -> dict[str, str]:
        return {normalize_spelling(category): category for category in self.categories}

    @cached_property
    def _categories_by_lowercase(self) -> dict[str, str]:
        """Match short codes in any case, unless the training data distinguishes codes by case."""
        by_lowercase = {spelling.casefold(): category for spelling, category in self._categories_by_spelling.items()}
        return by_lowercase if len(by_lowercase) == len(self._categories_by_spelling) else {}

    @cached_property
    def _categories_by_number(self) -> dict[float, list[tuple[str, str]]]:
        """Index the categories that pandas can read as numbers, each with its plain numeral."""
        by_number = defaultdict(list)
        for category in self.categories:
            # With its options thousands="," and decimal=",", pandas also converts 1,000 and 1,5.
            numeral = re.sub(r",(?=\d{3}(?!\d))", "", category).replace(",", ".")
            if NUMERIC_CATEGORY.fullmatch(numeral):
                by_number[float(numeral)].append((category, numeral))
        return by_number
