import urllib.error

import numpy as np
import pytest

from tunebench.datasets.builtin import load_builtin, load_bundled_arrays
from tunebench.exceptions import ConfigError, DataError


@pytest.fixture(autouse=True)
def offline_openml(monkeypatch):
    def raise_url_error(*args, **kwargs):
        raise urllib.error.URLError("offline")

    monkeypatch.setattr("sklearn.datasets.fetch_openml", raise_url_error)


@pytest.fixture(scope="module")
def full_mnist():
    """The bundled images at their original indices. Every other row is blank, with its index modulo 10 as label."""
    X, y = np.zeros((70_000, 784), np.uint8), np.arange(70_000) % 10
    bundled_indices = np.random.RandomState(42).permutation(60_000)[:10_000]
    bundled = load_bundled_arrays("mnist")
    X[bundled_indices], y[bundled_indices] = bundled["X"], bundled["y"]
    return X, y


def test_load_builtin_california_subset_is_prefix_of_permutation():
    full, subset = load_builtin("california"), load_builtin("california-1k")
    first_district_index = np.flatnonzero(np.random.RandomState(42).permutation(20_640) == 0)[0]
    # The first district, as scikit-learn's documentation of the data shows it.
    assert (full.X[first_district_index, 0], full.y[first_district_index]) == (8.3252, 4.526)
    assert np.array_equal(subset.X, full.X[:1000])


def test_load_builtin_reads_bundled_mnist_offline():
    data = load_builtin("mnist-3k")
    assert (data.X.shape, data.X.max(), set(data.y)) == ((3000, 784), 255, set(range(10)))


def test_load_builtin_reports_unavailable_mnist():
    with pytest.raises(DataError, match=r"offline.*set data_dir to"):
        load_builtin("mnist-11k")


def test_load_builtin_reads_full_mnist_from_directory_or_openml(tmp_path, monkeypatch, full_mnist):
    X, y = full_mnist
    expected = y[np.random.RandomState(42).permutation(60_000)[:11_000]]
    images = X.reshape(-1, 28, 28)
    keras_arrays = {"x_train": images[:60_000], "x_test": images[60_000:], "y_train": y[:60_000], "y_test": y[60_000:]}
    for arrays in ({"X": X, "y": y}, keras_arrays):
        np.savez(tmp_path / "mnist.npz", **arrays)
        assert np.array_equal(load_builtin("mnist-11k", tmp_path).y, expected)
    monkeypatch.setattr("sklearn.datasets.fetch_openml", lambda *args, **kwargs: (X, y.astype(str)))
    assert np.array_equal(load_builtin("mnist-11k").y, expected)


def test_load_builtin_rejects_reordered_mnist(tmp_path, full_mnist):
    np.savez(tmp_path / "mnist.npz", X=full_mnist[0][::-1], y=full_mnist[1][::-1])
    with pytest.raises(DataError, match="not the original"):
        load_builtin("mnist-11k", tmp_path)


@pytest.mark.parametrize("name", ["california-21k", "mnist-0k", "mnist-61k"])
def test_load_builtin_rejects_invalid_size(name):
    with pytest.raises(ConfigError, match=r"Use .*-1k to"):
        load_builtin(name)
