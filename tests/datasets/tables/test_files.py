import gzip

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tunebench.datasets.tables import files, load_table
from tunebench.datasets.tables.files import get_table_name, read_table
from tunebench.exceptions import ConfigError, DataError


@pytest.mark.parametrize(
    ("text", "suffix", "message"),
    [
        ("", ".csv", "is empty"),
        (",,\n,,\n", ".csv", "is empty"),
        ("sep=;\n", ".csv", "is empty"),
        ("x,y\n", ".csv", "has 0 rows"),
        ("x,y\n1,a\n2,b\n", ".csv", "has 2 rows .* at least 10"),
        ("y\n" + "a\nb\n" * 6, ".csv", "no column left"),
        ("x,x ,y\n1,2,3\n", ".csv", "2 columns named 'x'"),
        ("x,y\n1,a\n2,5,b\n3,a\n4,b\n", ".csv", "more values than column names in line 3"),
        ("x,y\n" + "1,a\n" * 200 + "2,5,b\n", ".csv", "line 202"),
        ('x,y\n1,"a\n2,b\n', ".csv", "Close every quote"),
        ("x,y\n", ".xlsx", "not a readable workbook"),
        ("x,y\n", ".parquet", "not readable Parquet"),
        ("x,y\n", ".xls", "Save it as .csv"),
    ],
)
def test_load_table_rejects_invalid_file_in_one_line(load_content, text, suffix, message):
    with pytest.raises(DataError, match=message) as error_info:
        load_content(text, suffix)
    assert "\n" not in str(error_info.value)


def test_load_table_reports_missing_file(tmp_path):
    with pytest.raises(DataError, match=r"Cannot read .*absent\.csv"):
        load_table(tmp_path / "absent.csv", target="y")


def test_load_table_matches_names_ignoring_case_and_spaces(load_content, orders):
    assert list(load_content(orders, target=" Y", drop=["Net Price", "SHOP"]).X) == ["ordered", "grams", "member"]


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_load_table_enforces_shape_limits(load_content, orders, monkeypatch, suffix, limit):
    monkeypatch.setattr(f"tunebench.datasets.tables.table.{limit}", 5)
    with pytest.raises(DataError, match=f"{limit.removeprefix('MAX_').lower()}; the limit is 5"):
        load_content(orders, suffix)


def test_load_table_rejects_too_many_columns(load_content):
    with pytest.raises(DataError, match="20,000 columns; the limit is 5,000"):
        load_content(",".join(f"column {index}" for index in range(20_000)))


def test_load_table_rejects_oversized_file(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.truncate(501_000_000)
    with pytest.raises(DataError, match="the limit is 500 MB"):
        load_table(path, target="y")


def test_load_table_selects_sheet_by_target_or_name(tmp_path, orders):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame().to_excel(writer, sheet_name="Blank")
        pd.DataFrame({"column": list(orders), "meaning": "see the wiki"}).to_excel(
            writer, sheet_name="Key", index=False
        )
        orders.to_excel(writer, sheet_name="All", index=False, startrow=2, startcol=1)
        orders.head(20).to_excel(writer, sheet_name="First half", index=False)
    dataset = load_table(path, target="y")
    assert dataset.y.tolist() == orders.y.tolist()
    assert "Read sheet 'All'" in dataset.notes[0]
    assert len(load_table(path, target="y", sheet="first half").y) == 20
    with pytest.raises(ConfigError, match="Sheets: Blank, Key, All, First half"):
        load_table(path, target="y", sheet="Other")


def test_load_table_uses_parquet_index_as_time_but_not_as_feature(tmp_path, orders):
    orders.set_index("grams").to_parquet(tmp_path / "orders.parquet")
    dataset = load_table(tmp_path / "orders.parquet", target="y", time="grams")
    assert dataset.y.tolist() == orders.sort_values("grams", kind="stable").y.tolist()
    assert "grams" not in dataset.X


def test_load_table_decodes_parquet_bytes(load_content, orders):
    assert set(load_content(orders.assign(shop=[b"north", b"south"] * 20), ".parquet").X.shop) == {"north", "south"}


@pytest.mark.parametrize(("name", "separator"), [("sales.v2.csv.gz", ","), ("sales.v2.TSV.GZ", "\t")])
def test_load_table_reads_gzip(tmp_path, orders, name, separator):
    path = tmp_path / name
    path.write_bytes(gzip.compress(orders.to_csv(index=False, sep=separator).encode()))
    assert load_table(path, target="y").X.grams.tolist() == orders.grams.tolist()
    assert get_table_name(path) == get_table_name(tmp_path / "sales.v2.csv") == "sales.v2"


@pytest.mark.parametrize(
    "content", [b"x,y\n1,2\n", gzip.compress(b"x,y\n1,2\n")[:-12], gzip.compress(b"")[:10] + b"\xff"]
)
def test_load_table_rejects_corrupt_gzip(tmp_path, content):
    (tmp_path / "sales.csv.gz").write_bytes(content)
    with pytest.raises(DataError, match=r"Cannot (read|decompress) .*sales\.csv\.gz"):
        load_table(tmp_path / "sales.csv.gz", target="y")


def test_check_size_measures_every_gzip_member(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_MEGABYTES", 1)
    path = tmp_path / "sales.csv.gz"
    path.write_bytes(gzip.compress(b"0" * 1_000_000))
    files.check_size(path)
    path.write_bytes(path.read_bytes() + gzip.compress(b"0"))
    with pytest.raises(DataError, match="decompressed; the limit is 1 MB"):
        files.check_size(path)


def test_check_size_measures_decompressed_workbook(load_content, orders, monkeypatch):
    monkeypatch.setattr(files, "MAX_MEGABYTES", 0.01)
    with pytest.raises(DataError, match="too large when decompressed"):
        load_content(orders, ".xlsx")


@pytest.mark.parametrize("arrow_type", [pa.int64(), pa.uint64(), pa.decimal128(38, 0)])
def test_read_table_keeps_large_parquet_integers_exact(tmp_path, arrow_type):
    pq.write_table(pa.table({"id": pa.array([2**60, 2**60 + 1, None], arrow_type)}), tmp_path / "ids.parquet")
    table = read_table(tmp_path / "ids.parquet", encoding="utf-8", sheet=None, target=None)
    assert table.cells["id"].tolist() == [str(2**60), str(2**60 + 1), ""]


@pytest.mark.parametrize("name", ["grams", "y"])
@pytest.mark.parametrize("row_slice", [slice(3, 3), slice(3, None)])
def test_load_table_rejects_formula_without_cached_value(load_content, orders, name, row_slice):
    frame = orders.astype(object)
    frame.loc[row_slice, name] = "=B2*2"
    with pytest.raises(DataError, match=rf"'{name}' has '=B2\*2' in row 5 of table.xlsx, a formula with no cached"):
        load_content(frame, ".xlsx")


def test_read_table_ignores_formulas_in_dropped_column_and_totals(tmp_path, orders):
    total = pd.DataFrame({"shop": ["Total"], "grams": ["=SUM(D2:D41)"]})
    pd.concat([orders.assign(tax="=B2*2"), total]).to_excel(tmp_path / "book.xlsx", index=False)
    table = read_table(tmp_path / "book.xlsx", encoding="utf-8", sheet=None, target="y", drop=["TAX"])
    assert table.cells.y.tolist() == orders.y.tolist()
