"""The saved parser gives each raw row the reader's value in any batch, or raises."""

import ast
import datetime
import io
import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from tunebench.datasets.tables.frame_parser import FrameParser, match_columns
from tunebench.datasets.tables.preprocessing import bundle_source

NAN = np.nan
GRAMS = ["950", "1.200", "2.000", "8.765"]


def count_days(year, month, day):
    return (datetime.date(year, month, day) - datetime.date(1899, 12, 30)).days


def format_csv(cells):
    return "x;y\n" + "".join(f"{cell};{index % 2}\n" for index, cell in enumerate(cells))


def read_csv(cells, **options):
    return pd.read_csv(io.StringIO(format_csv(cells)), sep=";", **options)


@pytest.fixture
def build_parser(load_content):
    def build_from_cells(cells, **options):
        dataset = load_content(format_csv(cells * 12), keep=["x"], **options)
        return pickle.loads(pickle.dumps(dataset.preprocessor[0].func))

    return build_from_cells


# Training cells, the reader's options, and the expected value of each new cell.
CASES = {
    "spacing and case": (
        ["male ", "female", "Old Town"],
        {},
        {"male ": "male", "MALE": "male", "Female.": "female", "old  town": "Old Town", ' "male"': "male"}
        | {"other": "other", "": "", "?": "", "NULL": ""},
    ),
    "short codes": (["M", "F"], {}, {"m": "M", "F": "F"}),
    "case-sensitive codes": (["AA", "Aa"], {}, {"AA": "AA", "Aa": "Aa", "aa": "aa"}),
    "numeric categories": (
        ["007", "1.50", "1E3", "3+", "x"],
        {},
        {"007": "007", "7": "007", "1.50": "1.50", "1E3": "1E3", "3+": "3+", "": ""},
    ),
    "boolean categories": (["true", "FALSE", "unknown"], {}, {"TRUE": "true", "false": "FALSE", "": ""}),
    "booleans": (["true", "false"], {}, {"TRUE": 1, " false ": 0, "1": 1, "0": 0, "?": NAN, "": NAN}),
    "zeros and ones": (["0", "1"], {}, {"True": 1, "0": 0}),
    "currency": (
        ["$120.50", "$1,850"],
        {},
        {"$1,850": 1850, "120": 120, "($5)": -5, "$1.2K": 1200, "1 234.5 $": 1234.5, "#DIV/0!": NAN, "": NAN},
    ),
    "plain numbers": (["1.5", "20"], {}, {"1,234.5": 1234.5, "−5": -5, "€7": 7, "1e3": 1000, "missing": NAN}),
    "units": ([f"{index} kg" for index in range(11)], {}, {"5 kg": 5, "6KG": 6, "7": 7}),
    "decimal commas": (["1,5", "20,25"], {}, {"2,5": 2.5, "1.234,5": 1234.5, "3": 3, "1,250": 1.25, "-": NAN}),
    "thousands points": (GRAMS, {"decimal": ","}, {"950": 950, "1.200": 1200, "2.000": 2000, "12.345": 12345, "": NAN}),
    "times": (["08:30", "17:00"], {}, {"8:30": 8.5, "2:15 PM": 14.25, "": NAN}),
    "day-first dates": (
        ["31/01/2024", "01/02/2024"],
        {},
        dict.fromkeys(["01/02/2024", "1.2.24", " 2024-02-01", "FEB 1, 2024", "20240201"], count_days(2024, 2, 1))
        | {"01/02/2024 12:00": count_days(2024, 2, 1) + 0.5, "n/a": NAN, "?": NAN},
    ),
    "ISO dates": (
        ["2024-01-31", "2024-02-01"],
        {},
        dict.fromkeys(["2024-01-31T05:30+05:30", "2024-01-31 00:00", "31/01/2024"], count_days(2024, 1, 31)),
    ),
    "two-digit years": (
        ["01/31/50", "01/31/70", "01/31/92"],
        {},
        {"01/02/45": count_days(1945, 1, 2), "01/02/03": count_days(2003, 1, 2)},
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("training_cells", "options", "expected"), CASES.values(), ids=CASES)
def test_frame_parser_is_independent_of_batch(build_parser, training_cells, options, expected):
    parser = build_parser(training_cells, **options)
    frames = [(list(expected), read_csv(expected, dtype=dtype)) for dtype in (None, str, object, "category")]
    for cell in expected:
        frames += [([cell], read_csv([cell])), ([cell], read_csv([cell], dtype_backend="numpy_nullable"))]
        frames.append(([cell], read_csv([cell, ""]).astype("category").head(1)))
    for cells, frame in frames:
        np.testing.assert_equal(parser(frame, strict=True).x.tolist(), [expected[cell] for cell in cells])


@pytest.mark.parametrize(
    ("training_cells", "values", "reason"),
    [
        (["1.5", "2"], ["1", "about 3"], "not a finite number"),
        (["1.5", "2"], [1, np.inf], "not a finite number"),
        (["1.5", "2"], ["1", "30%"], "not a finite number"),
        (["1.5", "2"], ["1", "5m"], "not a finite number"),
        (["1.5", "2"], [1, True], "not a finite number"),
        (["1.5", "2"], ["2,5", "1,250"], "ambiguous"),
        (["1", "2"], ["1", "1,250"], "decimals or thousands"),
        (["$1", "$2"], ["$1", "€2"], "not a finite number"),
        ([f"{index} mW" for index in range(11)], ["1 mW", "1 MW"], "not a finite number"),
        (["1234,5", "8000"], [950.0, 1.234], "dtype=str"),
        (["true", "false"], [1, 2], "not true, false"),
        (["08:30", "17:00"], [8.5, 1430], "not a time of day"),
        (["31/01/2024", "01/02/2024"], ["31/01/2024", "01/31/2024"], "not a day-first date"),
        (["2024-01-31", "2024-02-01"], ["2024-01-31", "01/02/2024"], "ambiguous"),
        (["2024-01-31", "2024-02-01"], ["2024-01-31", "today"], "not a valid date"),
        (["2024-01-31", "2024-02-01"], [None, 4500], "not a valid date"),
        (["1.1", "1.10", "beta", "rc"], [2.0, 1.1], "'1.1' or '1.10'"),
    ],
)
def test_frame_parser_rejects_invalid_value(build_parser, training_cells, values, reason):
    with pytest.raises(ValueError, match=f"Column 'x' has .* in row 20, .*{reason}"):
        build_parser(training_cells)(pd.DataFrame({"x": values}, index=[10, 20]), strict=True)


def test_frame_parser_rejects_ambiguous_thousands_only_if_strict(build_parser):
    parser = build_parser(["2", "3", "1.234", "25.000"], decimal=",")
    with pytest.raises(ValueError, match="dtype=str"):
        parser(read_csv(["2.000"]), strict=True)
    assert parser(read_csv(["2.000", "2"], dtype=str), strict=True).x.tolist() == [2000, 2]
    assert parser(read_csv(["2.000", "2", ""], decimal=",", thousands="."), strict=True).x.tolist()[:2] == [2000, 2]
    assert parser(pd.DataFrame({"x": [2.0]})).x.tolist() == [2]


def test_frame_parser_distinguishes_long_codes(build_parser):
    codes = ["123456789012345678", "123456789012345679"]
    assert build_parser([*codes, "a", "b"])(read_csv(codes)).x.tolist() == codes


def test_frame_parser_matches_categories_read_with_decimal_comma(build_parser):
    parser = build_parser(["1,5", "2,5", "a", "b"])
    assert parser(read_csv(["2,5", "1,5"], decimal=",")).x.tolist() == ["2,5", "1,5"]


def test_frame_parser_accepts_typed_dates_and_duplicate_index(build_parser):
    parser = build_parser(["31/01/2024", "01/02/2024"])
    timestamps = pd.Series(pd.to_datetime(["2024-02-01", None]), index=[0, 0])
    for values in (timestamps, timestamps.dt.date, timestamps.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")):
        np.testing.assert_equal(parser(pd.DataFrame({"x": values})).x.tolist(), [count_days(2024, 2, 1), NAN])


def test_match_columns_ignores_spelling_but_prefers_exact_names():
    assert match_columns(["net_price", "2020", "Age"], ["age", 2020, " NET PRICE", "Age "]) == [2, 1, 3]


@pytest.mark.parametrize(
    ("expected", "labels", "message"),
    [
        (["a", "b", "c"], ["b"], "lacks .*'a', 'c'"),
        (["a b"], ["A_B", "ab"], "no unique match"),
        (["a"], ["a", "a"], "no unique match"),
        (["a b", "a_b"], ["AB"], "no unique match"),
        (["a b", "a_b"], ["a b"], "lacks .*'a_b'"),
    ],
)
def test_match_columns_rejects_missing_or_ambiguous_name(expected, labels, message):
    with pytest.raises(ValueError, match=message):
        match_columns(expected, labels)


def test_bundle_source_has_unique_names_and_portable_syntax():
    statements = ast.parse(bundle_source(FrameParser.__module__), feature_version=(3, 11)).body
    names = Counter(statement.name for statement in statements if isinstance(statement, ast.FunctionDef | ast.ClassDef))
    names.update(ast.unparse(statement.targets[0]) for statement in statements if isinstance(statement, ast.Assign))
    assert [name for name, count in names.items() if count > 1] == []
