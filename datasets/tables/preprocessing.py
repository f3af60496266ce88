"""The transformer that turns a table's columns into dense numbers.

It is saved inside a tuned model, which must load without tunebench and accept rows as pandas reads them. So every step
is a class of scikit-learn, and the parser carries its own source code.
"""

import ast
import importlib
import inspect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from tunebench.datasets.tables.frame_parser import CellFormat, FrameParser
from tunebench.datasets.tables.number_format import NumberFormat
from tunebench.datasets.tables.table import Column

MAX_CATEGORIES = 30
PARSER_STEP = "parse_cells"


def build_preprocessor(columns: Sequence[Column]) -> Pipeline:
    """Build a pipeline that outputs the imputed numbers, booleans and dates in order, then the one-hot categories."""
    parser = FrameParser(_collect_formats(columns), bundle_source(FrameParser.__module__))
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    encoder = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=MAX_CATEGORIES, sparse_output=False)
    transformers = [
        ("numbers", imputer, [column.name for column in columns if column.type != "text"]),
        ("categories", encoder, [column.name for column in columns if column.type == "text"]),
    ]
    return Pipeline(
        [
            (PARSER_STEP, FunctionTransformer(parser, feature_names_out="one-to-one")),
            ("encode", ColumnTransformer(transformers, sparse_threshold=0)),
        ]
    )


def get_parser_step(model: Any) -> FunctionTransformer | None:
    """Return the step that calls the `FrameParser` in a model's preprocessor, if there is one."""
    preprocessor = model[0] if isinstance(model, Pipeline) else None
    return preprocessor.named_steps.get(PARSER_STEP) if isinstance(preprocessor, Pipeline) else None


def _collect_formats(columns: Sequence[Column]) -> dict[str, CellFormat]:
    """Return each column's format. A column that shows no decimal mark gets the one that all others show."""
    formats = {column.name: column.format for column in columns}
    number_formats = {
        name: cell_format for name, cell_format in formats.items() if isinstance(cell_format, NumberFormat)
    }
    marks = {cell_format.decimal_mark for cell_format in number_formats.values()} - {None}
    if len(marks) == 1:
        (mark,) = marks
        formats |= {name: replace(cell_format, decimal_mark=mark) for name, cell_format in number_formats.items()}
    return formats


@cache
def bundle_source(module_name: str) -> str:
    """Concatenate a module and the tunebench modules that it imports, dependencies first.

    The modules must use `from tunebench... import name`, and must define no name twice, as they share a namespace.
    The result runs under older versions of Python, so they must not use `lazy import` or other recent syntax.
    """
    return "\n".join(map(ast.unparse, _iter_statements(module_name, set())))


def _iter_statements(module_name: str, visited: set[str]) -> Iterator[ast.stmt]:
    if module_name in visited:
        return
    visited.add(module_name)
    for statement in ast.parse(inspect.getsource(importlib.import_module(module_name))).body:
        if isinstance(statement, ast.ImportFrom) and str(statement.module).startswith("tunebench."):
            yield from _iter_statements(str(statement.module), visited)
        else:
            yield statement
