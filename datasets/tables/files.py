"""Reading a file as a `Table`: format dispatch, size limits, and the binary formats Parquet and xlsx."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tunebench.datasets.tables.cell_formats import decode_value
from tunebench.datasets.tables.delimited import is_gzip_file, read_delimited
from tunebench.datasets.tables.frame_parser import normalize_name
from tunebench.datasets.tables.layout import HEAD_ROW_COUNT, drop_summary_rows, extract_table, find_header
from tunebench.datasets.tables.table import Table, check_column_names, check_shape, resolve_name
from tunebench.exceptions import ConfigError, DataError, format_argument, format_error
from tunebench.runtime.diagnostics import suppress_warnings

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
MAX_MEGABYTES = 500
MAX_WORKBOOK_MEGABYTES = 50

# The end of a formula element that no value follows. Searching for it is far faster than parsing a sheet.
FORMULA_WITHOUT_VALUE = re.compile(rb"<(?:/(?:\w+:)?f>|(?:\w+:)?f\b[^>]*/>)(?!<(?:\w+:)?v>[^<])")


def get_table_name(path: Path) -> str:
    """Return the file name without its format and compression suffixes: `sales` for `sales.csv.gz`."""
    return Path(path.stem).stem if is_gzip_file(path) else path.stem


def read_table(
    path: Path,
    *,
    encoding: str,
    sheet: str | None,
    target: str | None,
    drop: Collection[str] = (),
    keep_all_rows: bool = False,
) -> Table:
    """Read the cells of a file as text.

    Args:
        path: A file with one of `SUFFIXES`.
        encoding: The encoding of a text file.
        sheet: The sheet of a workbook. The default is the first that has `target` among its column names.
        target: The name of the target column, if known.
        drop: Columns that the caller ignores. In a workbook, their formulas need no cached value.
        keep_all_rows: If true, no row below the header is dropped as a summary or a remark.

    Raises:
        ConfigError: If `sheet` or `encoding` is invalid.
        DataError: If the file is unreadable, malformed or exceeds a size limit.
    """
    suffix = path.name.removeprefix(get_table_name(path)).lower()
    if suffix not in SUFFIXES:
        raise DataError(f"{path.name} has an unsupported file format. Save it as {', '.join(SUFFIXES)}.")
    if sheet is not None and suffix != ".xlsx":
        raise ConfigError(f"{format_argument('sheet', sheet)} is for xlsx files, and {path.name} is not one. Omit it.")
    try:
        check_size(path)
        if suffix == ".xlsx":
            return _read_workbook(path, sheet, target, drop=drop, keep_all_rows=keep_all_rows)
        if suffix == ".parquet":
            return _read_parquet(path, keep_all_rows=keep_all_rows)
        return read_delimited(path, encoding, keep_all_rows=keep_all_rows)
    except (EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise DataError(f"Cannot decompress {path.name} ({format_error(error)}). Save it again.") from error
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror or error}. Check the path and the file.") from error


def check_size(path: Path) -> None:
    """Reject a file that is too large, on disk or decompressed, without loading it into memory."""
    is_workbook = path.suffix.lower() == ".xlsx"
    limit = MAX_WORKBOOK_MEGABYTES if is_workbook else MAX_MEGABYTES
    megabytes = path.stat().st_size / 1e6
    if megabytes > limit:
        raise DataError(f"{path.name} has {megabytes:,.1f} MB; the limit is {limit} MB. Save a part of it.")
    max_bytes = int(MAX_MEGABYTES * 1e6)
    if is_gzip_file(path):
        # The size in a gzip trailer is modulo 4 GiB and covers only the last member, so the stream is measured.
        with gzip.open(path) as file:
            file.seek(max_bytes)
            is_too_large = bool(file.read(1))
    elif is_workbook and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            is_too_large = sum(member.file_size for member in archive.infolist()) > max_bytes
    else:
        return
    if is_too_large:
        raise DataError(
            f"{path.name} is too large when decompressed; the limit is {MAX_MEGABYTES} MB. Save a part of it."
        )


def _read_parquet(path: Path, *, keep_all_rows: bool) -> Table:
    """Read a Parquet file. A named index becomes a column, so that `time` and `groups` can name it."""
    try:
        metadata = pq.read_metadata(path)
        check_shape(path.name, metadata.num_rows, metadata.num_columns)
        frame = pq.read_table(path).to_pandas(types_mapper=_get_nullable_dtype)
    except pa.ArrowException as error:
        raise DataError(f"{path.name} is not readable Parquet ({format_error(error)}). Save it again.") from error
    index_columns = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if index_columns:
        frame = frame.reset_index(index_columns)
    names = [str(name).strip() for name in frame.columns]
    check_column_names(names, path.name)
    frame = frame.set_axis(names, axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
    cells = pd.DataFrame({name: _format_parquet_column(frame[name]) for name in names}, frame.index)
    is_stored_number = pd.DataFrame({name: _is_numeric_column(frame[name]) for name in names}, frame.index)
    table = Table(path.name, cells, is_stored_number, index_columns=tuple(str(name).strip() for name in index_columns))
    return table if keep_all_rows else drop_summary_rows(table, footer_lines=[])


def _get_nullable_dtype(arrow_type: pa.DataType) -> pd.ArrowDtype | None:
    # By default an integer column with a null becomes float64, which merges values above 2**53.
    return pd.ArrowDtype(arrow_type) if pa.types.is_integer(arrow_type) else None


def _is_numeric_column(values: pd.Series) -> bool:
    return pd.api.types.infer_dtype(values) in ("floating", "integer", "decimal")


def _format_parquet_column(values: pd.Series) -> pd.Series:
    if pd.api.types.infer_dtype(values) in ("floating", "integer"):
        # Widened first, a float32 keeps its exact value. Arrow then writes the shortest text that reads back the same.
        numbers = values if pd.api.types.is_integer_dtype(values) else values.astype(float)
        return pd.Series(pa.array(numbers).cast(pa.string()), values.index, dtype="str").fillna("")
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    text = values.map(decode_value, na_action="ignore") if values.dtype == object else values
    return text.astype("str").fillna("").str.strip()


def _read_workbook(
    path: Path, sheet: str | None, target: str | None, *, drop: Collection[str], keep_all_rows: bool
) -> Table:
    """Read `sheet`, or else the first sheet that has `target` among its column names."""
    sheet_heads = _read_sheets(path, None, HEAD_ROW_COUNT)
    if sheet is None:
        name = max(
            sheet_heads, key=lambda name: (_has_column(sheet_heads[name], target), sheet_heads[name].shape[1] > 1)
        )
    else:
        name = resolve_name(sheet, list(sheet_heads), path.name, "Sheet")
    check_shape(path.name, *sheet_heads[name].shape)
    grid = _read_sheets(path, [name], None)[name]
    check_shape(path.name, *grid.shape)
    grid.index += 1
    formulas = _find_uncached_formulas(path, name)
    if formulas:
        # With its text as a placeholder, a formula is not mistaken for an empty cell while the layout is detected.
        last_row, last_column = map(max, zip(grid.shape, *formulas, strict=True))
        check_shape(path.name, last_row, last_column)
        grid = grid.reindex(index=range(1, last_row + 1), columns=range(last_column), fill_value="").astype(object)
        for (row, column), formula in formulas.items():
            grid.iat[row - 1, column - 1] = formula
    table = Table(path.name, _format_sheet(grid), grid.map(lambda cell: isinstance(cell, float)))
    if sheet is None and len(sheet_heads) > 1:
        note = f"Read sheet {name!r} of {path.name}; {format_argument('sheet', 'NAME')} selects another."
        table = replace(table, notes=(note,))
    table = extract_table(table, keep_all_rows=keep_all_rows)
    if formulas:
        _check_formulas(table, set(formulas.values()), drop)
    return table


def _read_sheets(path: Path, names: list[str] | None, row_count: int | None) -> dict[str, pd.DataFrame]:
    try:
        # openpyxl warns of every style and extension that it skips.
        with suppress_warnings():
            return pd.read_excel(
                path, names, header=None, nrows=row_count, dtype=object, na_filter=False, engine="openpyxl"
            )
    except Exception as error:  # A damaged workbook fails in the zip, XML or sheet layer, each with its own errors.
        raise DataError(f"{path.name} is not a readable workbook ({format_error(error)}). Save it again.") from error


def _format_sheet(grid: pd.DataFrame) -> pd.DataFrame:
    # pandas gives NaN for a cell that holds a formula's error.
    return grid.map(str, na_action="ignore").astype("str").fillna("#N/A")


def _has_column(head: pd.DataFrame, name: str | None) -> bool:
    if name is None or head.empty:
        return False
    cells = _format_sheet(head)
    return any(normalize_name(str(title)) == normalize_name(name) for title in cells.loc[find_header(cells != "")])


def _find_uncached_formulas(path: Path, sheet: str) -> dict[tuple[int, int], str]:
    """Map the 1-based (row, column) of each formula in `sheet` that has no cached value to its text."""
    with zipfile.ZipFile(path) as archive:
        members = (name for name in archive.namelist() if "worksheets/" in name)
        if not any(FORMULA_WITHOUT_VALUE.search(archive.read(name)) for name in members):
            return {}
    with (
        suppress_warnings(),
        closing(openpyxl.load_workbook(path, read_only=True)) as formula_book,
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as value_book,
    ):
        worksheets = formula_book[sheet], value_book[sheet]
        for worksheet in worksheets:
            worksheet.reset_dimensions()
        return {
            (formula.row, formula.column): str(getattr(formula.value, "text", formula.value))
            for formula, cached in zip(*(chain.from_iterable(worksheet.rows) for worksheet in worksheets), strict=True)
            # The type "str" marks a formula whose cached value is the empty string.
            if formula.data_type == "f" and cached.value is None and cached.data_type != "str"
        }


def _check_formulas(table: Table, formulas: Collection[str], drop: Collection[str]) -> None:
    """Reject `table` if one of `formulas` is in its header, or in a column that is not in `drop`."""
    dropped_names = set(map(normalize_name, drop))
    for name in table.cells.columns:
        is_formula = table.cells[name].isin(formulas)
        if name in formulas:
            location = f"The header of {table.file_name} has {name!r}"
        elif is_formula.any() and normalize_name(name) not in dropped_names:
            location = table.describe_cell(name, is_formula)
        else:
            continue
        raise DataError(
            f"{location}, a formula with no cached value. Open the workbook in a spreadsheet program and save it, "
            "or replace the formulas with values."
        )
