import numpy as np
import pytest

from tunebench.datasets.dataset import Dataset
from tunebench.datasets.subset import subsample_dataset, subsample_rows
from tunebench.exceptions import ConfigError, DataError

ROW_COUNT = 200
DATASET = Dataset("data", np.zeros((ROW_COUNT, 1)), np.arange(ROW_COUNT), "regression")


def test_subsample_rows_is_stratified_and_nested():
    labels = np.repeat([0, 1, 2], [150, 45, 5])
    small_sample, large_sample = (subsample_rows(np.arange(ROW_COUNT), fraction, labels, 0) for fraction in (0.2, 0.6))
    assert np.bincount(labels[small_sample]).tolist() == [30, 9, 1]
    assert set(small_sample) < set(large_sample)


@pytest.mark.parametrize("row_count", [10, 29, 57, 199])
def test_subsample_dataset_keeps_first_rows_of_fixed_permutation(row_count):
    expected = sorted(np.random.RandomState(42).permutation(ROW_COUNT)[:row_count])
    assert subsample_dataset(DATASET, row_count).y.tolist() == expected


def test_subsample_dataset_rejects_too_few_rows():
    with pytest.raises(ConfigError, match="rows=9 is too few"):
        subsample_dataset(DATASET, 9)


def test_subsample_dataset_rejects_constant_target():
    with pytest.raises(DataError, match="rows=10 leaves data with one value"):
        subsample_dataset(Dataset("data", DATASET.X, np.zeros(ROW_COUNT), "regression"), 10)
