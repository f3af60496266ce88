from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import KFold, PredefinedSplit, ShuffleSplit, TimeSeriesSplit

from tunebench.datasets.dataset import Dataset
from tunebench.exceptions import ConfigError, DataError
from tunebench.tasks.splits import create_split

ROW_COUNT = 200
ROW_INDICES = np.arange(ROW_COUNT)
DATASET = Dataset("data", np.zeros((ROW_COUNT, 1)), ROW_INDICES % 2, "classification")


def create_pairs(cv=3, seed=0, **dataset_fields):
    """Return the train/test pair, followed by the folds."""
    split = create_split(replace(DATASET, **dataset_fields), cv, seed)
    return [split.test_pair, *split.folds]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kind": "regression"},
        {"groups": ROW_INDICES // 7},
        {"times": ROW_INDICES // 3},
        {"cv": ShuffleSplit(2)},
        {"cv": list(KFold(4).split(ROW_INDICES))},
        {"cv": PredefinedSplit(ROW_INDICES % 3)},
    ],
)
def test_create_split_is_disjoint_and_determined_by_seed(options):
    (_, test_indices), *folds = pairs = create_pairs(seed=1, **options)
    for train_indices, validation_indices in folds:
        assert not set(train_indices) & set(validation_indices)
        assert not {*train_indices, *validation_indices} & set(test_indices)
    np.testing.assert_equal(create_pairs(seed=1, **options), pairs)
    assert set(create_pairs(seed=2, **options)[0][1]) != set(test_indices)


@pytest.mark.parametrize("dataset_fields", [{}, {"kind": "regression"}, {"times": ROW_INDICES}])
def test_create_split_keeps_each_group_on_one_side(dataset_fields):
    groups = ROW_INDICES // 7
    for train_indices, validation_indices in create_pairs(groups=groups, **dataset_fields):
        assert not set(groups[train_indices]) & set(groups[validation_indices])


def test_create_split_trains_on_earlier_times():
    times = ROW_INDICES // 3
    for train_indices, validation_indices in create_pairs(times=times):
        assert times[train_indices].max() < times[validation_indices].min()


def test_create_split_orders_test_set_for_time_series_splitter():
    for train_indices, validation_indices in create_pairs(TimeSeriesSplit(3)):
        assert train_indices.max() < validation_indices.min()


def test_create_split_always_trains_on_singleton_class():
    y = np.append(np.arange(ROW_COUNT - 1) % 2, 9)
    assert all(ROW_COUNT - 1 in train_indices for train_indices, _ in create_pairs(y=y))


def test_create_split_reports_too_many_folds():
    with pytest.raises(DataError, match=r"200 rows of data cannot be split.*n_splits=500"):
        create_pairs(500)


@pytest.mark.parametrize(
    "convert_indices", [tuple, list, lambda indices: indices - ROW_COUNT, lambda indices: np.isin(ROW_INDICES, indices)]
)
def test_create_split_accepts_masks_tuples_and_negative_indices(convert_indices):
    pairs = list(KFold(3).split(ROW_INDICES))
    converted_pairs = [tuple(map(convert_indices, pair)) for pair in pairs]
    np.testing.assert_equal(create_pairs(converted_pairs), create_pairs(pairs))


def test_create_split_keeps_repeated_indices_of_bootstrap():
    _, (train_indices, _) = create_pairs([(np.repeat(np.arange(100), 2), np.arange(100, ROW_COUNT))])
    assert set(np.bincount(train_indices)) == {0, 2}


@pytest.mark.parametrize("selection", [[ROW_COUNT], [0.5], [True, False], 3])
def test_create_split_rejects_invalid_indices(selection):
    with pytest.raises(ConfigError, match="row indices or boolean masks"):
        create_pairs([(selection, [0])])


@pytest.mark.parametrize("cv", [KFold(5), list(KFold(5).split(ROW_INDICES))])
def test_create_split_uses_test_blocks_for_blocked_folds_of_random_walk(cv):
    random_walk = np.random.default_rng(0).normal(size=ROW_COUNT).cumsum()
    (_, test_indices), *folds = create_pairs(cv, kind="regression", y=random_walk)
    validation_indices = np.concatenate([indices for _, indices in folds])
    np.testing.assert_array_equal(validation_indices, np.setdiff1d(ROW_INDICES, test_indices))
    assert len(test_indices) == ROW_COUNT / 5
    assert np.count_nonzero(np.diff(test_indices) > 1) < 5


@pytest.mark.parametrize("rare_count", [1, 2, 3])
@pytest.mark.parametrize("dataset_fields", [{}, {"groups": ROW_INDICES // 2}, {"copies": ROW_INDICES // 2}])
def test_create_split_trains_on_every_class(rare_count, dataset_fields):
    y = ROW_INDICES // 100 * 2
    y[: rare_count * (2 if dataset_fields else 1)] = 1
    for seed in range(10):
        for train_indices, validation_indices in create_pairs(seed=seed, y=y, **dataset_fields):
            assert set(y[train_indices]) == {0, 1, 2}
            for row_ids in dataset_fields.values():
                assert not set(row_ids[train_indices]) & set(row_ids[validation_indices])
