"""The built-in datasets. All but the larger sizes of MNIST are bundled with the package."""

import re
import zipfile
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import sklearn.datasets

from tunebench.datasets.dataset import Dataset
from tunebench.exceptions import ConfigError, DataError, format_argument, format_error
from tunebench.runtime.diagnostics import suppress_warnings

DEFAULTS = ("iris", "digits", "california-2k", "mnist-2k")

SUMMARIES = {
    "iris": "150 flowers, 3 classes",
    "digits": "1,797 images of 8 × 8 pixels, 10 classes",
    "california": "20,640 districts, house values",
    "california-Nk": "N thousand of them, such as california-2k",
    "mnist": "60,000 images of 28 × 28 pixels, 10 classes",
    "mnist-Nk": "N thousand of them, such as mnist-2k; up to mnist-10k needs no download",
}

CREDITS = {
    "iris": "Iris: Fisher, 1936, as shipped with scikit-learn.",
    "digits": "Digits: Alpaydin and Kaynak, 1998, as shipped with scikit-learn.",
    "california": "California housing: Pace and Barry, 1997.",
    "mnist": "MNIST: LeCun, Cortes and Burges.",
}

_NAME_PATTERN = re.compile(r"iris|digits|(?P<family>california|mnist)(-(?P<thousands>\d+)k)?")

MNIST_TRAINING_ROW_COUNT = 60_000


def is_builtin(name: str) -> bool:
    """Return whether `name` has the form of a built-in dataset's name."""
    return _NAME_PATTERN.fullmatch(name) is not None


def load_builtin(name: str, data_dir: Path | None = None) -> Dataset:
    """Load a built-in dataset.

    Args:
        name: A key of `SUMMARIES`, with a number in place of N.
        data_dir: A directory with `mnist.npz`, for sizes above mnist-10k. The default is to fetch them from OpenML.

    Raises:
        ConfigError: If there is no dataset of this name or size.
        DataError: If MNIST cannot be read or fetched.
    """
    match = _NAME_PATTERN.fullmatch(name)
    if match is None:
        raise ConfigError(f"{name!r} is not a built-in dataset. Choose from: {', '.join(SUMMARIES)}.")
    family = match["family"]
    if family is None:
        X, y = (sklearn.datasets.load_iris if name == "iris" else sklearn.datasets.load_digits)(return_X_y=True)
        return Dataset(name, X, y, "classification", credit=CREDITS[name])

    data = load_bundled_arrays(family)
    X, y = data["X"], data["y"]
    max_row_count = MNIST_TRAINING_ROW_COUNT if family == "mnist" else len(X)
    row_count = int(match["thousands"]) * 1000 if match["thousands"] else max_row_count
    if not 0 < row_count <= max_row_count:
        raise ConfigError(
            f"There is no {name}: {family} has {max_row_count:,} rows. "
            f"Use {family}-1k to {family}-{max_row_count // 1000}k, or {family} for all."
        )
    if family == "california":
        order = get_row_permutation(max_row_count)[:row_count]
        return Dataset(name, X[order], y[order], "regression", credit=CREDITS[family])
    if row_count > len(X):
        X, y, _, _ = load_permuted_mnist(data_dir)
    return Dataset(
        name, X[:row_count].astype(float), y[:row_count].astype(int), "classification", credit=CREDITS[family]
    )


def load_bundled_arrays(name: str) -> dict[str, NDArray[Any]]:
    """Read the arrays of a file in `data/`, whose README describes them."""
    with (resources.files("tunebench.datasets") / "data" / f"{name}.npz").open("rb") as file, np.load(file) as arrays:
        return dict(arrays)


def get_row_permutation(row_count: int) -> NDArray[Any]:
    """Return the permutation whose first rows form a dataset such as california-2k."""
    return np.random.RandomState(42).permutation(row_count)


def load_permuted_mnist(data_dir: Path | None) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Return the permuted training images of MNIST, their labels, the test images and their labels."""
    X, y = _fetch_mnist() if data_dir is None else _read_mnist(data_dir / "mnist.npz")
    X, y = X.reshape(len(X), -1), y.astype(int)
    order, bundled = get_row_permutation(MNIST_TRAINING_ROW_COUNT), load_bundled_arrays("mnist")
    bundled_indices = order[: len(bundled["X"])]
    if len(X) < MNIST_TRAINING_ROW_COUNT or not (
        np.array_equal(X[bundled_indices], bundled["X"]) and np.array_equal(y[bundled_indices], bundled["y"])
    ):
        raise DataError(
            f"The MNIST from {data_dir or 'OpenML'} is not the original: expected its 60,000 training images first, "
            "in their usual order, with pixels from 0 to 255."
        )
    return X[order], y[order], X[MNIST_TRAINING_ROW_COUNT:], y[MNIST_TRAINING_ROW_COUNT:]


def _read_mnist(path: Path) -> tuple[NDArray[Any], NDArray[Any]]:
    try:
        with np.load(path) as arrays:
            if "X" in arrays:
                return arrays["X"], arrays["y"]
            images, labels = ([arrays[f"{axis}_train"], arrays[f"{axis}_test"]] for axis in "xy")
            return np.concatenate(images), np.concatenate(labels)
    except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise _create_mnist_error(f"Cannot read {path}", error) from error


def _fetch_mnist() -> tuple[NDArray[Any], NDArray[Any]]:
    try:
        with suppress_warnings():
            X, y = sklearn.datasets.fetch_openml("mnist_784", version=1, as_frame=False, return_X_y=True, n_retries=1)
    except (OSError, ValueError) as error:
        raise _create_mnist_error("Cannot fetch MNIST from OpenML", error) from error
    return X, y


def _create_mnist_error(problem: str, cause: Exception) -> DataError:
    return DataError(
        f"{problem} ({format_error(cause)}). Sizes up to mnist-10k are bundled with tunebench. For more, go online "
        f"once, or set {format_argument('data_dir')} to a directory with mnist.npz: either Keras's file, or arrays "
        "X (70,000 × 784) and y."
    )
