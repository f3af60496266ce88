"""The train/test split of a repeat, and the constraints that it shares with the repeat's folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupShuffleSplit, TimeSeriesSplit, train_test_split

from tunebench.datasets.dataset import Dataset
from tunebench.datasets.dependence import compute_drift
from tunebench.datasets.split_selection import encode_target
from tunebench.datasets.subset import IndexPair, RowIndices, count_rows
from tunebench.exceptions import ConfigError, DataError, format_argument
from tunebench.runtime.diagnostics import suppress_warnings
from tunebench.tasks.cv import get_class_labels, is_shuffling, resolve_fixed_folds, restrict_pairs, split_training_rows

TEST_FRACTION = 0.2
MIN_BLOCK_LENGTH = 5


@dataclass(frozen=True)
class Split:
    """The rows of one repeat, as indices into the dataset.

    Attributes:
        test_pair: The training set and the test set.
        folds: The training and validation rows of each fold. All are in the training set.
    """

    test_pair: IndexPair
    folds: list[IndexPair]


def create_split(dataset: Dataset, cv: Any, seed: int) -> Split:
    """Split a dataset for one repeat, respecting its groups, times and duplicate rows.

    Args:
        dataset: The data to split.
        cv: A result of `normalize_cv`. It splits the training set.
        seed: The split seed of the repeat.

    Raises:
        ConfigError: If `cv` lists invalid row indices.
        DataError: If `cv` does not apply to the dataset, or a training, validation or test set would be empty.
    """
    is_temporal = dataset.times is not None or isinstance(cv, TimeSeriesSplit)
    try:
        with suppress_warnings():
            split = (_split_by_time if is_temporal else _split_randomly)(dataset, cv, seed)
    except ConfigError:
        raise
    except ValueError as error:
        setting = f" with {format_argument('cv', cv)}" if isinstance(cv, int) else ""
        raise DataError(
            f"The {count_rows(dataset):,} rows of {dataset.name} cannot be split{setting}: {error}"
        ) from error
    if not split.folds or not all(len(indices) for pair in (split.test_pair, *split.folds) for indices in pair):
        raise DataError(
            f"Splitting {dataset.name} leaves a training, validation or test set without rows. "
            "Use fewer folds, or groups that do not span all times."
        )
    return split


def _split_randomly(dataset: Dataset, cv: Any, seed: int) -> Split:
    labels, row_count = get_class_labels(dataset), count_rows(dataset)
    row_indices, singleton_indices = np.arange(row_count), np.arange(0)
    # Duplicate rows have the same target, so splitting one row of each keeps the stratification.
    duplicate_ids = dataset.copies if dataset.groups is None else None
    if duplicate_ids is not None:
        row_indices = np.sort(np.unique(duplicate_ids, return_index=True)[1])
    cv = resolve_fixed_folds(cv, row_count)
    if dataset.groups is not None:
        splitter = GroupShuffleSplit(1, test_size=TEST_FRACTION, random_state=seed)
        test_pair = next(splitter.split(row_indices, None, dataset.groups))
    elif _has_blocked_folds(dataset, cv):
        test_pair = _split_off_test_blocks(row_count, cv, seed)
    elif labels is None:
        test_pair = train_test_split(row_indices, test_size=TEST_FRACTION, random_state=seed)
    else:
        test_pair, singleton_indices = _split_stratified(row_indices, labels, seed)
    test_pair = _move_unseen_classes(test_pair, labels, dataset.groups)
    folds = split_training_rows(dataset, cv, test_pair[0], seed)
    if isinstance(cv, int):
        folds = [_move_unseen_classes(fold, labels, dataset.groups) for fold in folds]
    pairs = [(np.append(train, singleton_indices), validation) for train, validation in [test_pair, *folds]]
    if duplicate_ids is not None:
        pairs = [
            (_include_duplicates(train, duplicate_ids), _include_duplicates(validation, duplicate_ids))
            for train, validation in pairs
        ]
    return Split(pairs[0], pairs[1:])


def _split_stratified(row_indices: RowIndices, labels: NDArray[Any], seed: int) -> tuple[IndexPair, RowIndices]:
    """Return the training and test rows, and separately the rows that are alone in their class.

    Such a row cannot be on both sides of a split, so the caller adds it to every training set.
    """
    _, class_indices, class_sizes = np.unique(labels[row_indices], return_inverse=True, return_counts=True)
    is_singleton = class_sizes[class_indices] == 1
    remaining_indices = row_indices[~is_singleton]
    can_stratify = np.ceil(TEST_FRACTION * len(remaining_indices)) >= np.sum(class_sizes > 1)
    strata = labels[remaining_indices] if can_stratify else None
    train, test = train_test_split(remaining_indices, test_size=TEST_FRACTION, random_state=seed, stratify=strata)
    return (train, test), row_indices[is_singleton]


def _has_blocked_folds(dataset: Dataset, cv: Any) -> bool:
    """Return whether the user's folds are blocks of adjacent rows, and adjacent rows have similar targets.

    A model could then interpolate a random test set, which is the leakage that such folds prevent.
    """
    if isinstance(cv, int) or is_shuffling(cv) or (target := encode_target(dataset)) is None:
        return False
    labels, row_indices = get_class_labels(dataset), np.arange(count_rows(dataset))
    is_sorted_by_class = labels is not None and np.count_nonzero(labels[1:] != labels[:-1]) < len(np.unique(labels))
    if is_sorted_by_class or not compute_drift(target, row_indices):
        return False
    validation_sets = [np.sort(validation) for _, validation in split_training_rows(dataset, cv, row_indices, 0)]
    block_count = sum(1 + np.count_nonzero(np.diff(indices) > 1) for indices in validation_sets)
    return bool(sum(map(len, validation_sets)) >= MIN_BLOCK_LENGTH * block_count)


def _split_off_test_blocks(row_count: int, cv: Any, seed: int) -> IndexPair:
    """Use one block of adjacent rows as the test set. With fixed folds, use one per fold, so that none is emptied."""
    rng, row_indices = np.random.default_rng(seed), np.arange(row_count)
    blocks = []
    for segment in [np.sort(validation) for _, validation in cv] if isinstance(cv, list) else [row_indices]:
        block_length = round(TEST_FRACTION * len(segment))
        start = rng.integers(len(segment) - block_length + 1)
        blocks.append(segment[start : start + block_length])
    test_indices = np.unique(np.concatenate(blocks))
    return np.setdiff1d(row_indices, test_indices), test_indices


def _move_unseen_classes(pair: IndexPair, labels: NDArray[Any] | None, groups: NDArray[Any] | None) -> IndexPair:
    """Move one row, or its group, of each class that the training rows lack. Some models need every class."""
    train, validation = pair
    if labels is None or not len(unseen_indices := validation[~np.isin(labels[validation], np.unique(labels[train]))]):
        return train, validation
    moved_indices = unseen_indices[np.unique(labels[unseen_indices], return_index=True)[1]]
    if groups is None:
        is_moved = np.isin(validation, moved_indices)
    else:
        is_moved = np.isin(groups[validation], groups[moved_indices])
    return (train, validation) if is_moved.all() else (np.append(train, validation[is_moved]), validation[~is_moved])


def _include_duplicates(row_indices: RowIndices, duplicate_ids: NDArray[Any]) -> RowIndices:
    return np.flatnonzero(np.isin(duplicate_ids, duplicate_ids[row_indices]))


def _split_by_time(dataset: Dataset, cv: Any, seed: int) -> Split:
    times = np.arange(count_rows(dataset)) if dataset.times is None else dataset.times
    unique_times = np.unique(times)
    # Each repeat ends at a random point in the last fifth of the time range. Otherwise all would have one test set.
    end = round(len(unique_times) * np.random.default_rng(seed).uniform(1 - TEST_FRACTION, 1))
    train_times, test_times = train_test_split(unique_times[:end], test_size=TEST_FRACTION, shuffle=False)
    splitter = TimeSeriesSplit(cv) if isinstance(cv, int) else cv

    def select_pair(earlier_times: NDArray[Any], later_times: NDArray[Any]) -> IndexPair:
        """Return the rows at both sets of times. A group or a duplicate on both sides is dropped from the first."""
        train, validation = np.flatnonzero(np.isin(times, earlier_times)), np.flatnonzero(np.isin(times, later_times))
        for row_ids in (dataset.groups, dataset.copies):
            train = train if row_ids is None else train[~np.isin(row_ids[train], row_ids[validation])]
        return train, validation

    test_pair = select_pair(train_times, test_times)
    folds = [
        select_pair(train_times[train], train_times[validation]) for train, validation in splitter.split(train_times)
    ]
    return Split(test_pair, restrict_pairs(folds, test_pair[0]))
