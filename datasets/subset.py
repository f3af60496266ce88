"""Row selection: indexing any container of rows, and random subsamples."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.utils import _safe_indexing  # public and documented, despite its name

from tunebench.datasets.dataset import Dataset
from tunebench.exceptions import ConfigError, DataError, format_argument

RowIndices = NDArray[np.intp]
IndexPair = tuple[RowIndices, RowIndices]
"""The indices of the rows to fit on, and of the rows to score."""

MIN_ROWS = 10
DATASET_SUBSAMPLE_SEED = 42


def count_rows(dataset: Dataset) -> int:
    """Return the number of rows of X, which may be a list or a sparse matrix."""
    return int(dataset.X.shape[0]) if hasattr(dataset.X, "shape") else len(dataset.X)


def take_rows(data: Any, row_indices: RowIndices) -> Any:
    """Copy rows of an array, a DataFrame, a list or a sparse matrix."""
    # scikit-learn's type dispatch takes longer than indexing a small array.
    return data[row_indices] if type(data) is np.ndarray else _safe_indexing(data, row_indices)


def select_rows(dataset: Dataset, row_indices: RowIndices) -> Dataset:
    """Return the dataset with only the rows at `row_indices`, in that order."""

    def select_values(values: Any) -> Any:
        if hasattr(values, "iloc"):
            return values.iloc[row_indices].reset_index(drop=True)
        return None if values is None else values[row_indices]

    field_names = ("X", "y", "groups", "times", "copies")
    return replace(dataset, **{name: select_values(getattr(dataset, name)) for name in field_names})


def subsample_rows(
    row_indices: RowIndices, fraction: float, labels: NDArray[Any] | None, seed: int | Callable[[int], RowIndices]
) -> RowIndices:
    """Select a random subset of rows. With the same seed, a smaller subset is contained in a larger one.

    Args:
        row_indices: The rows to select from. The result keeps their order.
        fraction: The fraction of `row_indices` to select.
        labels: The class of every row of the dataset, to stratify by. None selects without stratification.
        seed: A seed, or a function that returns a random rank for each of `n` rows. The lowest ranks are selected.
    """
    draw_ranks = seed if callable(seed) else np.random.default_rng(seed).permutation
    strata = np.zeros(len(row_indices)) if labels is None else labels[row_indices]
    quantiles = np.empty(len(row_indices))
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        quantiles[members] = draw_ranks(len(members)) / len(members)
    return row_indices[np.sort(np.argsort(quantiles, kind="stable")[: round(fraction * len(row_indices))])]


def subsample_dataset(dataset: Dataset, row_count: int) -> Dataset:
    """Keep a fixed random subset of `row_count` rows, in their original order. Files are often sorted by class.

    Raises:
        ConfigError: If `row_count` is less than `MIN_ROWS`.
        DataError: If the target of the subset is constant.
    """
    argument = format_argument("rows", row_count)
    if row_count < MIN_ROWS:
        raise ConfigError(f"{argument} is too few. Give at least {MIN_ROWS}.")
    total_count = len(dataset.y)
    if row_count >= total_count:
        return dataset
    subset = select_rows(
        dataset, subsample_rows(np.arange(total_count), row_count / total_count, None, _draw_fixed_ranks)
    )
    if len(np.unique(subset.y)) < 2:
        raise DataError(f"{argument} leaves {dataset.name} with one value of the target. Give more rows.")
    note = f"Used a random {row_count:,} of the {total_count:,} rows ({format_argument('rows')})."
    return replace(subset, notes=(*dataset.notes, note))


def _draw_fixed_ranks(row_count: int) -> RowIndices:
    # The selected rows are part of a study's identity, and only RandomState's stream is stable across NumPy versions.
    return np.argsort(np.random.RandomState(DATASET_SUBSAMPLE_SEED).permutation(row_count))
