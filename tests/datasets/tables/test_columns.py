"""Every variant of a file gives the matrix of the canonical file, or an error that names the cause."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tunebench.datasets.tables import load_table
from tunebench.exceptions import DataError


def encode_dataset(dataset):
    return dataset.preprocessor.fit_transform(dataset.X).tobytes(), dataset.y.tolist()


def format_csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def format_column(frame, name, format_value):
    return frame.assign(**{name: frame[name].map(format_value, na_action="ignore")})


def format_german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def create_date_variant(pattern):
    return lambda frame: format_csv(format_column(frame, "ordered", lambda day: pd.Timestamp(day).strftime(pattern)))


def create_price_variant(format_value, **options):
    return lambda frame: format_csv(format_column(frame, "net_price", format_value), **options)


CSV_VARIANTS = {
    "semicolons and decimal commas": lambda frame: format_csv(frame, sep=";", decimal=","),
    "quoted decimal commas": lambda frame: format_csv(frame, decimal=","),
    "tabs": lambda frame: format_csv(frame, sep="\t"),
    "byte-order mark and CRLF": lambda frame: "\ufeff" + format_csv(frame).replace("\n", "\r\n"),
    "sep line": lambda frame: "sep=;\n" + format_csv(frame, sep=";"),
    "title": lambda frame: "Orders, spring\n\nExported,today\n" + format_csv(frame),
    "row of group names": lambda frame: "Where,What,,,,\n" + format_csv(frame),
    "totals and remark": lambda frame: format_csv(frame) + "Total,1.5,,2,,\n\nSource: tills\n",
    "empty rows and columns": lambda frame: "".join(f",{line},\n,,\n" for line in format_csv(frame).splitlines()),
    "padding": lambda frame: format_csv(frame).replace(",", " , "),
    "other names": lambda frame: format_csv(frame.rename(columns=lambda name: name.upper().replace("_", " "))),
    "saved index": lambda frame: frame.to_csv(),
    "NA": lambda frame: format_csv(frame, na_rep="NA"),
    "question marks": lambda frame: format_csv(frame, na_rep="?"),
    "capital booleans": lambda frame: format_csv(frame).replace("True", "TRUE"),
    "one class in capitals": lambda frame: format_csv(frame).replace("kept", "KEPT", 1),
    "one class with a point": lambda frame: format_csv(frame).replace("kept", "kept.", 1),
    "thousands commas": lambda frame: format_csv(format_column(frame, "grams", "{:,}".format)),
    "thousands points": lambda frame: format_csv(
        format_column(format_column(frame, "grams", format_german), "net_price", format_german), sep=";"
    ),
    "thousands spaces": create_price_variant(lambda price: format_german(price).replace(".", "\u00a0") + " €", sep=";"),
    "accounting": create_price_variant(lambda price: f"(${-price:,})" if price < 0 else f"${price:,}"),
    "percent and minus signs": create_price_variant(lambda price: f"{price}%".replace("-", "−")),
    "exponents": create_price_variant("{:.8E}".format),
    "units": lambda frame: format_csv(format_column(frame, "grams", "{} g".format)),
    "day first": create_date_variant("%d/%m/%Y"),
    "month first": create_date_variant("%m/%d/%y 12:00 AM"),
    "day first with two-digit years": create_date_variant("%d-%b-%y"),
    "points": create_date_variant("%d.%m.%Y"),
    "month names": create_date_variant("%B %d, %Y"),
    "offset": create_date_variant("%Y-%m-%dT05:30+05:30"),
    "serial dates": lambda frame: format_csv(
        format_column(frame, "ordered", lambda day: pd.Timestamp(day).toordinal() - 693594)
    ),
}


def test_load_table_parses_canonical_csv(load_content, orders):
    dataset = load_content(orders)
    days = (pd.to_datetime(orders.ordered) - pd.Timestamp("1899-12-30")).dt.days
    numeric_features = pd.concat([orders.net_price, days, orders.grams, orders.member], axis=1).astype(float)
    expected = np.hstack([numeric_features.fillna(numeric_features.median()), pd.get_dummies(orders.shop.fillna(""))])
    assert encode_dataset(dataset) == (expected.tobytes(), orders.y.tolist())
    assert (dataset.name, dataset.notes) == ("table", ())


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_load_table_csv_variant_is_bit_identical(load_content, orders, variant):
    assert encode_dataset(load_content(CSV_VARIANTS[variant](orders))) == encode_dataset(load_content(orders))


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx"])
def test_load_table_binary_format_is_bit_identical(load_content, orders, suffix):
    typed_frame = orders.assign(ordered=pd.to_datetime(orders.ordered), shop=orders.shop.astype("category"))
    text_frame = format_column(orders, "net_price", format_german)
    assert (
        encode_dataset(load_content(typed_frame, suffix))
        == encode_dataset(load_content(text_frame, suffix))
        == encode_dataset(load_content(orders))
    )


@settings(derandomize=True, max_examples=15, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=11, max_size=11))
def test_load_table_round_trips_floats(load_content, values):
    frame = pd.DataFrame({"x": [0.5, *values], "y": [0, 1] * 6})
    assert load_content(format_csv(frame, sep=";", decimal=","), keep=["x"]).X.x.tolist() == [0.5, *values]
    assert load_content(frame, ".parquet", keep=["x"]).X.x.tolist() == [0.5, *values]


def test_read_numbers_ignores_decimal_for_stored_numbers(load_content):
    frame = pd.DataFrame({"x": [1.234, "2,5", "1.234"] * 4, "y": [0, 1] * 6})
    assert load_content(frame, ".xlsx", decimal=",").X.x.tolist() == [1.234, 2.5, 1234] * 4


def test_read_numbers_rejects_percentage_among_stored_fractions(load_content):
    with pytest.raises(DataError, match="'30%' in row 13"):
        load_content(pd.DataFrame({"x": [0.25] * 11 + ["30%"], "y": [0, 1] * 6}), ".xlsx")


def test_read_numbers_requires_decimal_if_ambiguous(load_content):
    text = "x;y\n" + "".join(f"{row + 1}.250;{row % 2}\n" for row in range(12))
    with pytest.raises(DataError, match=r"'1.250' in line 2 .*decimal=','"):
        load_content(text)
    assert load_content(text, decimal=",").X.x[0] == 1250
    assert load_content(text, decimal=".").X.x[0] == load_content(text.replace(";", ",")).X.x[0] == 1.25


def test_read_dates_requires_order_if_ambiguous(load_content):
    text = "day,y\n" + "".join(f"{row + 1:02}/02/2024,{row % 2}\n" for row in range(12))
    with pytest.raises(DataError, match=r"'01/02/2024' in line 2 .*dates='day-first'"):
        load_content(text)
    assert load_content(text, dates="day-first").X.day[0] == pd.Timestamp("2024-02-01", tz="UTC")
    assert load_content(text, dates="month-first").X.day[0] == pd.Timestamp("2024-01-02", tz="UTC")


@pytest.mark.parametrize(
    ("name", "invalid_cell"),
    [("net_price", cell) for cell in ("about 3", "inf", "1e999", "2,5", "3k", "5%")]
    + [("ordered", cell) for cell in ("2024-02-30", "today", "31/01/2024")],
)
def test_load_table_reports_line_of_invalid_cell(load_content, orders, name, invalid_cell):
    orders = orders.astype(object)
    orders.loc[0, "shop"] = "two\nlines"
    orders.loc[9, name] = invalid_cell
    with pytest.raises(DataError, match=f"'{name}' has '{invalid_cell}' in line 12 of table.csv"):
        load_content(orders)
    assert name not in load_content(orders, drop=[name]).X


def test_read_numbers_rejects_measurements_with_many_invalid_cells(load_content, orders):
    with pytest.raises(DataError, match="'grams' has 'too light'"):
        load_content(orders.assign(grams=orders.grams.astype(object).mask(orders.grams < 5000, "too light")))


def test_read_numbers_counts_missing_markers(load_content, orders):
    dataset = load_content(orders.assign(grams=["#DIV/0!", "?", *orders.grams[2:]]))
    assert dataset.X.grams.isna().sum() == 2
    assert dataset.notes == ("In 'grams', 2 of the cells hold '#DIV/0!', '?' and are missing values.",)


def test_load_table_keep_reads_mixed_column_as_categories(load_content, orders):
    dataset = load_content(orders.assign(doors=["2", "3", "4", "4", "5more"] * 8), keep=["doors"])
    assert set(dataset.X.doors) == {"2", "3", "4", "5more"}


def test_read_text_preserves_case_of_short_codes(load_content, orders):
    assert set(load_content(orders.assign(gene=["AA", "Aa", "aa", "aa"] * 10)).X.gene) == {"AA", "Aa", "aa"}


def test_load_table_requires_encoding_unless_utf8(tmp_path, orders):
    path = tmp_path / "orders.csv"
    orders.replace("Harbour", "Café").to_csv(path, index=False, encoding="cp1252")
    with pytest.raises(DataError, match="encoding='cp1252'"):
        load_table(path, target="y")
    assert "Café" in set(load_table(path, target="y", encoding="cp1252").X.shop)


def build_table(cells):
    return pd.DataFrame({"x": cells, "y": np.arange(len(cells)) % 2})


@pytest.mark.parametrize(
    ("start", "step", "pattern", "order"),
    [
        ("2023-01-01", "5D", "%y/%m/%d", "year-first"),
        ("2023-01-01", "5D", "%y.%m.%d", "year-first"),
        ("2023-01-01", "5D", "%y-%b-%d", "year-first"),
        ("2023-01-01", "5D", "%d/%m/%y", "day-first"),
        ("2023-01-01", "5D", "%m/%d/%y", None),
        ("1985-01-01", "30D", "%y-%m-%d", None),
        ("1950-01-13", "130D", "%m/%d/%y", None),
        ("1935-01-13", "220D", "%d/%m/%y", None),
        ("1995-01-13", "150D", "%m/%d/%y", None),
    ],
)
def test_read_dates_two_digit_years(load_content, start, step, pattern, order):
    expected = pd.date_range(start, periods=120, freq=step, tz="UTC")
    dataset = load_content(build_table(expected.strftime(pattern)), dates=order)
    assert dataset.X.x.tolist() == expected.tolist()
    assert f"as {expected[0].year} to {expected[-1].year}." in dataset.notes[0]


@pytest.mark.parametrize("pattern", ["%y/%m/%d", "%d/%m/%y", "%d.%m.%y"])
@pytest.mark.parametrize("has_typo", [False, True])
def test_read_dates_rejects_ambiguous_year_position(load_content, pattern, has_typo):
    cells = pd.date_range("2023-01-02", periods=60, freq="5D").strftime(pattern).tolist()
    if has_typo:
        cells[30] = pattern.replace("%y", "23").replace("%m", "02").replace("%d", "30")
    with pytest.raises(DataError, match=r"in line 2 .*dates='year-first'"):
        load_content(build_table(cells))


@pytest.mark.parametrize("years", [range(2020, 2056), range(1925, 2022)])
def test_read_dates_rejects_ambiguous_century(load_content, years):
    with pytest.raises(DataError, match=r"in line \d+ .*century.*four digits"):
        load_content(build_table([f"01/31/{year % 100:02}" for year in years]))


def test_read_times_gives_hours_since_midnight(load_content):
    cells = ["00:00", "9:15", "14:30:36", "12:30 AM", "12:30 pm", "2:45PM", "24:00", "7:30 a.m.", "18:00", "23:45"]
    assert load_content(build_table(cells)).X.x.tolist() == [0, 9.25, 14.51, 0.5, 12.5, 14.75, 24, 7.5, 18, 23.75]
    with pytest.raises(DataError, match=r"'25:00' in line 12 .*time of day"):
        load_content(build_table([*cells, "25:00"]))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$56.7M", "$800K", "$1.2B", "$950", "($2k)", "-$1.1bn"], [56.7e6, 800e3, 1.2e9, 950, -2e3, -1.1e9]),
        (["56,7M €", "800 k€"], [56.7e6, 800e3]),
        (["950", *(f"{index}.5K" for index in range(11))], [950, *(1000 * index + 500 for index in range(11))]),
        (["1.1M", *(f"{index}00k" for index in range(1, 12))], [1.1e6, *(1e5 * index for index in range(1, 12))]),
        ([f"{index}.5m" for index in range(12)], [index + 0.5 for index in range(12)]),
        ([f"{index}.5 K" for index in range(12)], [index + 0.5 for index in range(12)]),
    ],
)
def test_read_numbers_multipliers(load_content, cells, expected):
    assert load_content(build_table(cells * 5), keep=["x"]).X.x.tolist() == expected * 5


@pytest.mark.parametrize(
    "cells", [["4K", "8K", "720"], [f"{row}{suffix}" for row in range(12) for suffix in ("", "B")]]
)
def test_read_numbers_keeps_codes_as_categories(load_content, cells):
    assert load_content(build_table(cells * 5), keep=["x"]).X.x.tolist() == cells * 5


def test_read_numbers_infers_thousands_comma_from_currency(load_content):
    assert load_content(build_table(["$1,850", "$2,000"] * 6), keep=["x"]).X.x.tolist() == [1850, 2000] * 6
    assert load_content(build_table(["€1,850", "€120"] * 6), keep=["x"]).X.x.tolist() == [1850, 120] * 6
    with pytest.raises(DataError, match="decimal=','"):
        load_content(build_table(["1,859 €", "1,799 €"] * 6), keep=["x"])
