"""Recognising identifier columns, and the one that groups the rows of an entity such as a patient."""

import re
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tunebench.datasets.dependence import (
    Codes,
    Matrix,
    compute_group_means,
    compute_intraclass_correlation,
    encode_column,
    to_hashable,
)

_ID_TOKEN = r"(?i:(^|[\W_])(id|uuid|guid)($|[\W_]))|[a-z]I[dD]$"
ROW_IDENTIFIER_NAME = re.compile(_ID_TOKEN + r"|(?i:(^|[\W_])(key|no|nr|number|code)\.?$|^(index|idx|row|serial|#)$)")
"""Names such as `order_no`, which mark an identifier only if most values are distinct."""
ENTITY_IDENTIFIER_NAME = re.compile(
    _ID_TOKEN
    + r"|(?i:^(patient|subject|participant|person|user|customer|client|speaker)[\W_]*(id|no|nr|number|code|key|name)?$)"
)
"""Names such as `patient`, which mark an identifier even if its values repeat."""
MIN_GROUP_COUNT = 10
MAX_CATEGORY_COUNT = 30
"""A column with at most this many values is a category, unless its name and the data indicate otherwise."""
MAX_GROUP_FRACTION = 1 / 3
WEAK_CORRELATION, STRONG_CORRELATION = 0.1, 0.5
MAX_FEATURE_COUNT = 50


@dataclass(frozen=True)
class GroupColumn:
    """A column of identifiers. `codes` numbers its values; each row with a missing value has a code of its own.

    `may_be_measurement` marks scattered integers without an identifier's name, such as a record number or an income.
    """

    name: Hashable
    codes: Codes
    target_correlation: float
    may_be_measurement: bool


def find_group_column(
    candidates: pd.DataFrame, features: pd.DataFrame, target: Matrix, distinct_indices: Codes
) -> GroupColumn | None:
    """Return the repeated identifier among `candidates`, if any, judged by the rows at `distinct_indices`."""
    columns = [_evaluate_candidate(values, features, target, distinct_indices) for _, values in candidates.items()]
    identifiers = [column for column in columns if column is not None]
    if not identifiers:
        return None
    # Of nested identifiers, such as visit and patient, the coarser one covers both.
    threshold = max(column.target_correlation for column in identifiers) / 2
    relevant_identifiers = [column for column in identifiers if column.target_correlation >= threshold] or identifiers
    return min(relevant_identifiers, key=lambda column: (column.may_be_measurement, column.codes.max()))


def is_categorical(values: pd.Series) -> bool:
    """Return whether the values of a column have no order."""
    return values.dtype.kind not in "iufmM"


def _evaluate_candidate(
    values: pd.Series, features: pd.DataFrame, target: Matrix, distinct_indices: Codes
) -> GroupColumn | None:
    has_identifier_name = bool(ENTITY_IDENTIFIER_NAME.search(str(values.name)))
    if not _is_text_or_integer(values):
        return None
    codes = pd.factorize(values, sort=values.dtype != object)[0]
    value_count = codes.max() + 1
    codes[codes < 0] = value_count + np.arange((codes < 0).sum())
    group_sizes = np.bincount(codes)
    if value_count < MIN_GROUP_COUNT or not 1 < group_sizes.max() <= MAX_GROUP_FRACTION * len(codes):
        return None
    row_codes = pd.factorize(codes[distinct_indices], sort=True)[0]
    may_be_measurement = not (has_identifier_name or is_categorical(values) or _is_consecutive(values))
    # A few chance repeats among measurements are too little evidence.
    if may_be_measurement and row_codes.max() >= len(row_codes) / 2:
        return None
    target_correlation = compute_intraclass_correlation(target[distinct_indices], row_codes)
    column = GroupColumn(values.name, codes, target_correlation, may_be_measurement)
    has_many_values = value_count > MAX_CATEGORY_COUNT
    if has_identifier_name and has_many_values:
        return column
    if not (has_identifier_name or has_many_values) or column.target_correlation < WEAK_CORRELATION:
        return None

    # Otherwise the data must show it: a model can recognise an entity only if its rows resemble each other.
    other_features = [feature.iloc[distinct_indices] for name, feature in features.items() if name != values.name][
        :MAX_FEATURE_COUNT
    ]
    encoded_features = [
        encode_column(to_hashable(feature), is_categorical=is_categorical(feature)) for feature in other_features
    ]
    if not encoded_features or (
        not has_identifier_name and not is_categorical(values) and _is_ordinal(encoded_features, row_codes)
    ):
        return None
    feature_correlation = np.mean([compute_intraclass_correlation(feature, row_codes) for feature in encoded_features])
    return column if feature_correlation >= (WEAK_CORRELATION if has_identifier_name else STRONG_CORRELATION) else None


def _is_text_or_integer(values: pd.Series) -> bool:
    if values.dtype.kind not in "iuf":
        return isinstance(values.dtype, pd.CategoricalDtype) or pd.api.types.infer_dtype(values) == "string"
    numbers = values.dropna()
    return not (numbers.empty or (numbers % 1 != 0).any())


def _is_consecutive(numbers: pd.Series) -> bool:
    return float(numbers.max()) - float(numbers.min()) < 1.5 * numbers.nunique()


def _is_ordinal(features: list[Matrix], sorted_codes: Codes) -> bool:
    """Return whether adjacent values have similar rows, as ages and years do and identifiers do not."""
    means = np.hstack([compute_group_means(feature, sorted_codes) for feature in features])
    # For independent means, successive differences have twice their variance.
    return bool(np.square(np.diff(means, axis=0)).mean() < means.var(axis=0).mean())
