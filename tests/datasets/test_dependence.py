import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris

from tunebench.datasets.dependence import find_duplicate_rows


@pytest.mark.parametrize(("column_count", "level_count"), [(1, 10**6), (6, 5), (24, 2), (200, 2)])
@pytest.mark.parametrize("copy_count", [60, 600])
def test_find_duplicate_rows_finds_resampled_rows(column_count, level_count, copy_count):
    rng = np.random.default_rng(0)
    X, y = rng.integers(level_count, size=(300, column_count)), rng.integers(2, size=300)
    indices = np.r_[0:300, rng.integers(300, size=copy_count)]
    copies = find_duplicate_rows(X[indices], y[indices])
    np.testing.assert_array_equal(copies, copies[indices])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_deterministic", [True, False])
@pytest.mark.parametrize(
    "encode", [lambda X: X, lambda X: pd.get_dummies(X.astype(str)), lambda X: np.hstack([X, X * 7])]
)
@pytest.mark.parametrize(("column_count", "level_count"), [(1, 3), (3, 4), (5, 4), (10, 2)])
def test_find_duplicate_rows_ignores_chance(seed, is_deterministic, encode, column_count, level_count):
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(800, 1)) + rng.normal(size=(800, column_count))
    X = (pd.DataFrame(latent).rank(pct=True, method="first") * (level_count - 0.001)).astype(int)
    y = X.sum(axis=1) + (0 if is_deterministic else rng.normal(size=800)) > column_count * (level_count - 1) / 2
    assert find_duplicate_rows(encode(X), y) is None


@pytest.mark.parametrize("load_dataset", [load_iris, load_digits])
def test_find_duplicate_rows_ignores_scikit_learn_data(load_dataset):
    assert find_duplicate_rows(*load_dataset(return_X_y=True)) is None
