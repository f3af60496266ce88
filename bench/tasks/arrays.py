"""Conversion and validation of the `estimator`, `X`, `y` and `groups` arguments of the Python API."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils import indexable

from tunebench.datasets.dataset import Dataset, TaskKind
from tunebench.engines.fit_spec import get_final_estimator
from tunebench.exceptions import ConfigError, DataError


def create_dataset(estimator: Any, X: Any, y: Any, groups: Any) -> Dataset:
    """Wrap arrays, DataFrames, lists or sparse matrices. The task is classification if `estimator` is a classifier.

    Raises:
        ConfigError: If `estimator` is not a scikit-learn estimator.
        DataError: If `X` is not array-like, or `X`, `y` and `groups` differ in length.
    """
    validate_estimator(estimator)
    if X is None or isinstance(X, str):
        raise DataError(f"X cannot be {X!r}. Give an array, a DataFrame or a sparse matrix.")
    try:
        X, y, groups = indexable(X, y, groups)
    except (TypeError, ValueError) as error:
        raise DataError(f"X, y and groups need one entry for each row. {error}") from error
    is_classification = hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)
    kind: TaskKind = "classification" if is_classification else "regression"
    return Dataset("data", X, y, kind, None if groups is None else np.asarray(groups))


def get_candidate_columns(X: Any) -> pd.DataFrame | None:
    """Return the columns that may determine the split: those of a DataFrame, and its named or datetime index."""
    if not isinstance(X, pd.DataFrame):
        return None
    has_index_columns = isinstance(X.index, pd.DatetimeIndex) or any(X.index.names)
    return X.reset_index(drop=not has_index_columns, allow_duplicates=True)


def validate_estimator(estimator: Any) -> None:
    """Raise `ConfigError` unless `estimator` is an instance that scikit-learn can clone and fit."""
    if isinstance(estimator, type) or not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        raise ConfigError(f"Expected a scikit-learn estimator, such as SVC(), not {estimator!r}.")


def get_estimator_name(estimator: Any) -> str:
    """Return the class name of the estimator, or of a pipeline's final step."""
    return type(get_final_estimator(estimator)).__name__
