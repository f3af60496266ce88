import numpy as np
import pandas as pd
import pytest

from tunebench.datasets.tables.files import read_table

RNG = np.random.default_rng(0)
SALES = pd.DataFrame(
    {
        "region": RNG.choice(["north", "south", "west"], 120),
        "units": RNG.integers(1, 50, 120),
        "y": RNG.uniform(1000, 9999, 120).round(2),
    }
)
NUMBERS = SALES[["units", "y"]]


@pytest.fixture
def read_frame(tmp_path):
    def write_and_read_table(frame, sep=",", **options):
        frame.to_csv(tmp_path / "table.csv", index=False, sep=sep)
        return read_table(tmp_path / "table.csv", encoding="utf-8", sheet=None, target=None, **options)

    return write_and_read_table


def concat_rows(*parts):
    frames = [pd.DataFrame([part], dtype=object) if isinstance(part, dict) else part.astype(object) for part in parts]
    return pd.concat(frames, ignore_index=True)


def build_summary(label, statistic="sum", rows=SALES, decimals=2):
    return {"region": label, **rows[["units", "y"]].agg(statistic).round(decimals)}


def get_targets(table):
    return table.cells.y.astype(float).tolist()


FOOTERS = {
    **{f"label {label!r}": [build_summary(label)] for label in ("", "Subtotal", "Summe", "合計", "north")},
    "mean": [build_summary("Average", "mean")],
    "unlabelled mean": [build_summary("", "mean", decimals=1)],
    "rounded to integers": [build_summary("All", decimals=0)],
    "rounded to hundreds": [build_summary("All", decimals=-2)],
    "one column": [{"y": SALES.y.sum()}],
    "sum and mean": [{"region": "All", "units": SALES.units.mean(), "y": SALES.y.sum()}],
    "sum and ratio": [{"region": "All", "units": 0.37, "y": SALES.y.sum()}],
    "formatted": [{"region": "All", "units": f"{SALES.units.sum():,}", "y": f"${SALES.y.sum():,.2f}"}],
    "describe": [build_summary(name, name) for name in ("count", "mean", "std", "min", "median", "max")],
    "extremes first": [build_summary(name, name) for name in ("min", "max", "sum")],
    "untested statistic": [build_summary("Summe"), build_summary("Skew", "skew")],
    "labelled total first": [build_summary("Total"), build_summary("Average", "mean")],
    "remark": [build_summary("Summe"), {"region": "Source: tills"}],
}


@pytest.mark.parametrize("footer", FOOTERS)
def test_read_table_drops_summary_footer(read_frame, footer):
    table = read_frame(concat_rows(SALES, *FOOTERS[footer]))
    assert get_targets(table) == SALES.y.tolist()
    assert any("line 122 of table.csv" in note for note in table.notes)


def test_read_table_keep_all_rows_keeps_footer(read_frame):
    assert len(read_frame(concat_rows(SALES, *FOOTERS["remark"]), keep_all_rows=True).cells) == 122


def test_read_table_drops_total_above_data(read_frame):
    assert get_targets(read_frame(concat_rows(build_summary("All"), SALES))) == SALES.y.tolist()


def test_read_table_drops_total_of_numeric_table(read_frame):
    assert get_targets(read_frame(concat_rows(NUMBERS, dict(NUMBERS.sum())))) == SALES.y.tolist()


def test_read_table_drops_total_of_binary_column(read_frame):
    frame = SALES[["region"]].assign(y=SALES.units % 2)
    assert get_targets(read_frame(concat_rows(frame, {"region": "All", "y": frame.y.sum()}))) == frame.y.tolist()


def test_read_table_drops_total_of_unrounded_values(read_frame):
    frame = concat_rows(SALES, build_summary("All"))
    assert len(read_frame(frame.assign(y=frame.y.map(round), units=None)).cells) == 120


def test_read_table_drops_total_with_decimal_commas(read_frame):
    frame = concat_rows(SALES, build_summary("Summe"))
    formatted_amounts = frame.y.map(lambda value: f"{value:,.2f} €".translate(str.maketrans(",.", ".,")))
    assert len(read_frame(frame.assign(y=formatted_amounts, units=None), sep=";").cells) == 120


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_load_table_drops_total_in_other_formats(load_content, suffix):
    frame = concat_rows(SALES, build_summary("All")).infer_objects()
    assert load_content(frame, suffix).y.tolist() == SALES.y.tolist()


@pytest.mark.parametrize("block_ends", [(40, 80, 120), (1, 30, 31, 33, 119, 120), range(4, 121, 4)])
@pytest.mark.parametrize("statistic", ["sum", "mean"])
@pytest.mark.parametrize("total_label", [None, "Total", "All"])
@pytest.mark.parametrize("step", [1, -1])
def test_read_table_drops_subtotals(read_frame, block_ends, statistic, total_label, step):
    parts = []
    for start, end in zip([0, *block_ends], block_ends, strict=False):
        parts += [SALES[start:end], build_summary("Subtotal", statistic, SALES[start:end])][::step]
    if total_label:
        parts.append(build_summary(total_label, statistic))
    assert get_targets(read_frame(concat_rows(*parts))) == SALES.y.tolist()


@pytest.mark.parametrize("label", ["", "Subtotal", "{} total", "Summe {}"])
@pytest.mark.parametrize("has_total", [False, True])
def test_read_table_drops_labelled_subtotals_of_small_numbers(read_frame, label, has_total):
    frame = SALES[["region"]].assign(y=SALES.units).head(30)
    parts = []
    for start in range(0, 30, 10):
        block = frame[start : start + 10]
        parts += [block, {"region": label.format(f"Q{start}"), "y": block.y.sum()}]
    if has_total:
        parts.append({"region": label.format("all"), "y": frame.y.sum()})
    assert get_targets(read_frame(concat_rows(*parts))) == frame.y.tolist()


def test_read_table_drops_nested_subtotals(read_frame):
    parts = []
    for start in range(0, 120, 20):
        parts += [SALES[start : start + 20], build_summary("Month", rows=SALES[start : start + 20])]
        if start % 40:
            parts.append(build_summary("Period", rows=SALES[start - 20 : start + 20]))
    assert get_targets(read_frame(concat_rows(*parts, build_summary("Year")))) == SALES.y.tolist()


COUNTER = np.arange(1, 41)
TABLES_WITHOUT_SUMMARIES = {
    "proportional columns": pd.DataFrame({"a": COUNTER, "b": COUNTER * 1.37, "y": COUNTER * 1234.56}),
    "doubling": pd.DataFrame({"size": 2 ** COUNTER[:24], "y": 3 * 2 ** COUNTER[:24]}),
    "fibonacci": pd.DataFrame({"n": COUNTER[:12], "y": [1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144]}),
    "cumulative": NUMBERS.cumsum(),
    "duplicated rows": SALES.loc[SALES.index.repeat(2)],
    "repeated measurements": SALES.loc[SALES.index.repeat(2)].assign(region=["left", "right"] * 120),
    "four copies": SALES.loc[SALES.index.repeat(4)],
    "one-hot": pd.DataFrame(np.eye(12, dtype=int)[[*range(12), 0]]).add_prefix("x"),
    "outlier with a rare category": concat_rows(SALES, {"region": "east", "units": 900, "y": 250000.0}),
    "imputed last row": concat_rows(SALES, {"region": "east", "units": SALES.units.mean(), "y": 1234.5}),
    "zero row": concat_rows(SALES, {"region": "east", "units": 0, "y": 0}),
}


@pytest.mark.parametrize("name", TABLES_WITHOUT_SUMMARIES)
def test_read_table_keeps_structured_data(read_frame, name):
    assert len(read_frame(TABLES_WITHOUT_SUMMARIES[name]).cells) == len(TABLES_WITHOUT_SUMMARIES[name])


@pytest.mark.parametrize(("low", "high"), [(0, 2), (1, 6), (-20, 20)])
def test_read_table_keeps_small_random_tables(read_frame, low, high):
    rng = np.random.default_rng(1)
    for _ in range(20):
        frame = pd.DataFrame(rng.integers(low, high, (rng.integers(6, 20), rng.integers(2, 5)))).add_prefix("x")
        assert len(read_frame(frame).cells) == len(frame)
