"""Parsing numbers such as 1,234.5, 1.234,5, (5), 5 kg or $56.7M, and describing their format.

The source code of this module is bundled into saved models: see `preprocessing.bundle_source`.
"""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from tunebench.datasets.tables.cell_formats import FIXED_POINT_NUMBER, parse_booleans, reject_cells, split_numbers

DecimalMark = Literal[".", ","]

PLAIN_NUMBER = FIXED_POINT_NUMBER + r"(?:[eE][-+]?\d+)?"
# Unsigned digits, with any of the decimal or thousands `marks` between them.
NUMERAL_TEMPLATE = r"[.,]?\d(?:[\d{marks}]*\d)?\.?(?:[eE][-+]?\d+)?"
CURRENCY = "[$€£¥₹]"
_NUMERAL = NUMERAL_TEMPLATE.format(marks=".,' ")
# Groups: sign, currency, sign, digits, suffix, currency.
NUMBER_WITH_UNIT = (
    rf"^([-+]?)({CURRENCY}?) ?([-+]?)({_NUMERAL})"
    rf" ?([%°µ²³/A-Za-z]{{0,8}}) ?({CURRENCY}?)$"
)
AMBIGUOUS_NUMBER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
THOUSANDS_MARKS: dict[DecimalMark, str] = {".": "[,' ]", ",": "[.' ]"}
OTHER_MARK: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}
# Appended to the digits, so that $56.7M gives exactly the float that 56700000 gives.
MULTIPLIER_EXPONENTS = {"k": "e3", "m": "e6", "b": "e9", "bn": "e9"}
# Case distinguishes milli from mega, and bits from bytes.
CASE_SENSITIVE_UNIT = r"[mM].+|[kKgGtT][bB].*"
# One interpretation of a float is preferred if it is closer to the training range by this factor.
MIN_DISTANCE_RATIO = 2
OUTLIER_DISTANCE = 10

# A column with no more distinct values than this may be a set of codes, such as 2WD and 4WD.
MAX_CODE_COUNT = 10


def split_units(cells: pd.Series) -> pd.DataFrame:
    """Split each cell that is shaped like a number into `digits`, `currency` and `suffix`. Drop the others."""
    if cells.str.fullmatch(PLAIN_NUMBER).all():
        return pd.DataFrame({"digits": cells, "currency": "", "suffix": ""}, dtype="str")
    text = cells[cells.str.contains(r"\d")]
    for pattern, replacement in (
        ("[\u00a0\u202f\u2009]", " "),
        ("[−–]", "-"),
        ("\u2019", "'"),
        (r"^\((.*)\)$|^(.*)-$", r"-\1\2"),
    ):
        text = text.str.replace(pattern, replacement, regex=True)
    text = text[text.str.fullmatch(NUMBER_WITH_UNIT)]
    groups = {"digits": r"\1\3\4", "currency": r"\2\6", "suffix": r"\5"}
    return pd.DataFrame({name: text.str.replace(NUMBER_WITH_UNIT, group, regex=True) for name, group in groups.items()})


def split_multipliers(parts: pd.DataFrame, *, has_multipliers: bool) -> pd.DataFrame:
    """Turn the result of `split_units` into `digits`, `numeral` (the digits with any multiplier) and `unit`.

    K, M and B are multipliers next to a currency sign, and everywhere if `has_multipliers` is true.
    """
    suffixes = parts["suffix"].str.lower()
    is_multiplier = suffixes.isin(MULTIPLIER_EXPONENTS) & ((parts["currency"] != "") | has_multipliers)
    exponents = suffixes[is_multiplier].map(MULTIPLIER_EXPONENTS).astype("str").reindex(parts.index, fill_value="")
    units = parts["currency"] + parts["suffix"].mask(is_multiplier, "")
    return pd.DataFrame({"digits": parts["digits"], "numeral": parts["digits"] + exponents, "unit": units})


def is_valid_numeral(numerals: pd.Series, mark: DecimalMark) -> pd.Series:
    """Test which numerals are valid with the decimal mark `mark`."""
    integer = rf"(?:\d+|[1-9]\d{{0,2}}(?:{THOUSANDS_MARKS[mark]}\d{{3}})+)"
    return numerals.str.fullmatch(rf"[-+]?(?:{integer}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?")


def parse_numerals(numerals: pd.Series, mark: DecimalMark) -> pd.Series:
    """Convert the numerals that are valid with the decimal mark `mark`. Drop the others."""
    valid_numerals = numerals[is_valid_numeral(numerals, mark)]
    return parse_plain_numerals(valid_numerals.str.replace(THOUSANDS_MARKS[mark], "", regex=True).str.replace(",", "."))


def parse_mixed_numerals(plain: pd.Series, formatted: pd.Series, mark: DecimalMark) -> pd.Series:
    """Convert `plain` numerals, which have a decimal point, and `formatted` ones, whose decimal mark is `mark`."""
    return pd.Series(pd.concat([parse_plain_numerals(plain), parse_numerals(formatted, mark)]))


def parse_plain_numerals(numerals: pd.Series) -> pd.Series:
    """Convert plain numerals with correct rounding, so that every spelling of a number gives the same float."""
    # Arrow is faster than Python's float(), but pandas does not require it.
    is_arrow = getattr(numerals.dtype, "storage", None) == "pyarrow"
    return numerals.astype("float64[pyarrow]" if is_arrow else object).astype(float)


@dataclass(frozen=True)
class NumberFormat:
    """The format of a column of numbers.

    Attributes:
        decimal_mark: None if the training data does not show it.
        unit: The currency sign and suffix that every cell had.
        has_multipliers: Whether cells had the suffixes K, M or B for thousand, million or billion.
        has_thousands_points: Whether cells such as 1.234 meant 1234, which pandas reads as a fraction by default.
        is_integer: Whether every training value was an integer.
        magnitude_range: The minimum and maximum absolute values in the training data, zero excluded.
    """

    decimal_mark: DecimalMark | None
    unit: str
    has_multipliers: bool
    has_thousands_points: bool
    is_integer: bool
    magnitude_range: tuple[float, float]

    def parse(self, values: pd.Series, *, strict: bool = False) -> pd.Series:
        """Convert values of any dtype to floats. With `strict`, reject floats that pandas may have misread."""
        numbers, cells = split_numbers(values)
        if pd.api.types.is_float_dtype(values) and self.decimal_mark == ",":
            numbers = self._restore_thousands(numbers, strict=strict)
        if not cells.empty:
            numbers = pd.concat([numbers, self._parse_text(cells)]).sort_index()
        unit = f" (optionally in {self.unit!r})" if self.unit else ""
        reject_cells(~np.isfinite(numbers), f"which is not a finite number{unit}")
        # Adding zero turns -0.0 into 0.0.
        return numbers.reindex(values.index) + 0.0

    def _parse_text(self, cells: pd.Series) -> pd.Series:
        parts = split_multipliers(split_units(cells), has_multipliers=self.has_multipliers)
        parts = parts[parts["unit"].isin([unit for unit in parts["unit"].unique() if self._accepts_unit(unit)])]
        mark = self.decimal_mark or "."
        numbers, alternatives = (
            parse_numerals(parts["numeral"], candidate).reindex(cells.index) for candidate in (mark, OTHER_MARK[mark])
        )
        is_ambiguous = numbers.notna() & alternatives.notna() & (numbers != alternatives)
        if (numbers.isna() & alternatives.notna()).any():
            reject_cells(is_ambiguous, f"which is ambiguous: other rows do not use the decimal mark {mark!r}")
        if self.decimal_mark is None:
            reject_cells(is_ambiguous & cells.str.contains(","), "where the comma could mark decimals or thousands")
        numbers = numbers.fillna(alternatives)
        is_binary = self.is_integer and self.magnitude_range[1] <= 1
        return numbers.fillna(parse_booleans(cells)) if is_binary else numbers

    def _accepts_unit(self, unit: str) -> bool:
        if not self.unit:
            return re.fullmatch(f"{CURRENCY}?", unit) is not None
        ignores_case = not re.fullmatch(CASE_SENSITIVE_UNIT, self.unit)
        return unit in ("", self.unit) or (ignores_case and unit.lower() == self.unit.lower())

    def _restore_thousands(self, numbers: pd.Series, *, strict: bool) -> pd.Series:
        """Decide by the training range whether a float such as 1.234 was the text for 1234."""
        magnitudes = numbers.abs()
        thousands = (numbers * 1000).round()
        is_candidate = (magnitudes >= 1) & (magnitudes < 1000) & np.isclose(numbers * 1000, thousands, 1e-12, 0)
        literal_distance, thousands_distance = (
            self._compute_range_distance(numbers),
            self._compute_range_distance(thousands),
        )
        if self.has_thousands_points:
            literal_distance = literal_distance.mask((numbers % 1 != 0) & self.is_integer, np.inf)
            is_misread = is_candidate & (literal_distance > MIN_DISTANCE_RATIO * thousands_distance)
            is_ambiguous = ~is_misread & (thousands_distance <= MIN_DISTANCE_RATIO * literal_distance)
            numbers = numbers.mask(is_misread, thousands)
        else:
            is_ambiguous = (literal_distance > OUTLIER_DISTANCE) & (thousands_distance < literal_distance)
        # A batch with a value of 1000 or more was read with the correct marks.
        if strict and not (magnitudes >= 1000).any():
            reject_cells(
                is_candidate & is_ambiguous,
                "where pandas may have read a thousands mark as a decimal point. Read the column with dtype=str",
            )
        return numbers

    def _compute_range_distance(self, numbers: pd.Series) -> pd.Series:
        """Return the factor by which each number lies outside `magnitude_range`, or 1 if it lies inside."""
        minimum, maximum = self.magnitude_range
        return (numbers.abs() / maximum).clip(lower=minimum / numbers.abs()).clip(lower=1)


def extract_numerals(cells: pd.Series) -> pd.DataFrame:
    """Return `digits`, `numeral` and `unit` for the cells that are numbers in the column's most frequent unit."""
    parts = split_units(cells)
    if (parts["suffix"] == "").all() and (parts["currency"] == "").all():
        return pd.DataFrame({"digits": parts["digits"], "numeral": parts["digits"], "unit": parts["suffix"]})
    may_be_codes = cells.loc[parts.index].nunique() <= MAX_CODE_COUNT
    parts = split_multipliers(parts, has_multipliers=not may_be_codes and _has_multipliers(parts))
    if may_be_codes:
        parts = parts[~parts["unit"].str.contains("[A-Za-z]")]
    return parts if parts.empty else parts[parts["unit"] == parts["unit"].mode()[0]]


def _has_multipliers(parts: pd.DataFrame) -> bool:
    """Test whether K, M and B are multipliers, as in 950, 1.2K and 3M, and not a unit, as in 5m and 7m."""
    suffixes = parts["suffix"].str.lower()
    exponents = {MULTIPLIER_EXPONENTS.get(suffix, suffix) for suffix in suffixes.unique()}
    # A single 3k among plain numbers is an invalid cell, not a convention.
    is_convention = suffixes.isin(MULTIPLIER_EXPONENTS).sum() > 1
    return bool(is_convention) and any(pair <= exponents for pair in ({"", "e3"}, {"e3", "e6"}, {"e6", "e9"}))


def detect_decimal_mark(numerals: pd.Series) -> DecimalMark | None:
    """Return the decimal mark with which more of the numerals are valid, if there is one."""
    point_count, comma_count = is_valid_numeral(numerals, ".").sum(), is_valid_numeral(numerals, ",").sum()
    return None if point_count == comma_count else "." if point_count > comma_count else ","


def build_number_format(parts: pd.DataFrame, values: pd.Series, mark: DecimalMark | None) -> NumberFormat:
    """Describe a column from the result of `extract_numerals` for its text cells, and from all its `values`."""
    magnitudes = values[values != 0].abs()
    unit = "" if parts.empty else parts["unit"].iloc[0]
    numerals = parts["numeral"]
    has_thousands_points = (
        mark == "," and not unit and (numerals.str.fullmatch(AMBIGUOUS_NUMBER) & ~numerals.str.contains(",")).any()
    )
    return NumberFormat(
        decimal_mark=mark,
        unit=unit,
        has_multipliers=bool((parts["numeral"] != parts["digits"]).any()),
        has_thousands_points=bool(has_thousands_points),
        is_integer=bool((values % 1 == 0).all()),
        magnitude_range=(1.0, 1.0) if magnitudes.empty else (float(magnitudes.min()), float(magnitudes.max())),
    )
