"""The interpretation of the `cv` argument, for studies and `SearchCV` alike."""

import copy
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import model_selection
from sklearn.utils.multiclass import type_of_target

from tunebench.datasets.dataset import Dataset
from tunebench.datasets.subset import IndexPair, RowIndices, count_rows, take_rows
from tunebench.exceptions import ConfigError, format_argument

DEFAULT_FOLD_COUNT = 5
"""The meaning of `cv=None`, as in scikit-learn."""


def normalize_cv(cv: Any) -> Any:
    """Convert any `cv` that scikit-learn accepts to an int, a splitter, or a list of pairs of row selections.

    Raises:
        ConfigError: If `cv` is of any other type.
    """
    if isinstance(cv, Integral | None):
        return DEFAULT_FOLD_COUNT if cv is None else int(cv)
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ConfigError(
            f"{format_argument('cv')} cannot be {cv!r}. Give a number of folds, a splitter, or pairs of row indices."
        )
    return cv if hasattr(cv, "split") else list(cv)


def split_all_rows(dataset: Dataset, cv: Any, **split_params: Any) -> list[IndexPair]:
    """Return the folds that scikit-learn's searches use. A number of folds is not shuffled.

    Args:
        dataset: The data to split.
        cv: Any `cv` that scikit-learn accepts.
        **split_params: Keyword arguments of the splitter's `split`, such as `groups`.

    Raises:
        ConfigError: If `cv` is invalid, or yields no folds.
    """
    cv = normalize_cv(cv)
    if isinstance(cv, int):
        cv = _create_k_fold(dataset, cv)
    selections = cv if isinstance(cv, list) else cv.split(dataset.X, dataset.y, **split_params)
    if not (pairs := _to_index_pairs(selections, count_rows(dataset))):
        raise ConfigError(f"{format_argument('cv')} yields no folds. If it is a generator, it may be exhausted.")
    return pairs


def split_training_rows(dataset: Dataset, cv: Any, train_indices: RowIndices, seed: int) -> list[IndexPair]:
    """Return the folds of a training set, as indices into `dataset`. A number of folds is shuffled.

    Args:
        dataset: The whole dataset.
        cv: A result of `resolve_fixed_folds`. It is not modified.
        train_indices: The rows to split.
        seed: Seeds the splitter, unless it has its own `random_state`.
    """
    if isinstance(cv, list):
        return restrict_pairs(cv, train_indices)
    splitter = _create_k_fold(dataset, cv, shuffle=True) if isinstance(cv, int) else copy.deepcopy(cv)
    if getattr(splitter, "random_state", seed) is None:
        splitter.random_state = seed
    if not is_shuffling(splitter):
        train_indices = np.sort(train_indices)
    arrays = (
        None if values is None else take_rows(values, train_indices)
        for values in (dataset.X, dataset.y, dataset.groups)
    )
    pairs = _to_index_pairs(splitter.split(*arrays), len(train_indices))
    return [(train_indices[train], train_indices[validation]) for train, validation in pairs]


def resolve_fixed_folds(cv: Any, row_count: int) -> Any:
    """Return a list of index pairs if `cv` names rows of the whole dataset, and any other `cv` unchanged."""
    if isinstance(cv, model_selection.PredefinedSplit):
        return _to_index_pairs(cv.split(), row_count)
    return _to_index_pairs(cv, row_count) if isinstance(cv, list) else cv


def restrict_pairs(pairs: Iterable[IndexPair], row_indices: RowIndices) -> list[IndexPair]:
    """Remove from each pair the rows that are not in `row_indices`, keeping order and repetitions."""
    return [
        (train[np.isin(train, row_indices)], validation[np.isin(validation, row_indices)])
        for train, validation in pairs
    ]


def is_shuffling(splitter: Any) -> bool:
    """Return whether a splitter is known to ignore the order of the rows."""
    is_builtin = type(splitter).__module__.startswith("sklearn.")
    return is_builtin and getattr(splitter, "shuffle", hasattr(splitter, "random_state"))


def get_class_labels(dataset: Dataset) -> NDArray[Any] | None:
    """Return the labels to stratify by, or None unless the target is one class per row."""
    has_classes = dataset.kind == "classification" and dataset.y is not None
    if has_classes and type_of_target(dataset.y) in ("binary", "multiclass"):
        return np.asarray(dataset.y).ravel()
    return None


def _create_k_fold(dataset: Dataset, fold_count: int, shuffle: bool = False) -> Any:
    has_groups = dataset.groups is not None
    if get_class_labels(dataset) is None:
        splitter_class = model_selection.GroupKFold if has_groups else model_selection.KFold
    else:
        splitter_class = model_selection.StratifiedGroupKFold if has_groups else model_selection.StratifiedKFold
    return splitter_class(fold_count, shuffle=shuffle)


def _to_index_pairs(selections: Iterable[tuple[Any, Any]], row_count: int) -> list[IndexPair]:
    return [
        (_to_row_indices(train, row_count), _to_row_indices(validation, row_count)) for train, validation in selections
    ]


def _to_row_indices(selection: Any, row_count: int) -> RowIndices:
    """Convert a sequence of indices or a boolean mask to non-negative row indices."""
    array = np.asarray(selection)
    try:
        if array.ndim != 1:
            raise IndexError(f"expected one dimension, got {array.ndim}")
        return np.arange(row_count)[array if array.size else []]
    except IndexError as error:
        raise ConfigError(
            f"{format_argument('cv')} must give row indices or boolean masks for {row_count:,} rows: {error}"
        ) from error
