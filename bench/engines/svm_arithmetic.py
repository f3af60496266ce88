"""Vectorised kernel matrices and predictions that reproduce libsvm's results.

libsvm rounds its kernel to single precision. A matrix product sums in another order than libsvm's dot products, and
the last-digit differences occasionally cross a rounding boundary and change the solver's iterations. So each kernel
entry is computed by one BLAS dot product, as in libsvm.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

BLOCK_SIZE = 32_768
"""The number of matrix entries that stay in the CPU cache between two operations."""
DECISION_TOLERANCE = 1e-11
"""A bound on the effect of summation order on a decision value, relative to the sum of its absolute coefficients."""


def compute_dot_products(left: Matrix, right: Matrix) -> Matrix:
    """Return the dot product of each row of `left` with each row of `right`."""
    products = np.empty((len(left), len(right)))
    is_symmetric = left is right
    for block in _iter_row_blocks(right):
        start = block.start if is_symmetric else 0
        np.vecdot(left[start:, None], right[None, block], out=products[start:, block])
        if is_symmetric:
            products[block, block.stop :] = products[block.stop :, block].T
    return products


def compute_training_distances(gram: Matrix) -> Matrix:
    """Convert a Gram matrix to squared distances in place, with the formula that libsvm uses for fitting."""
    squared_norms = gram.diagonal().copy()
    for block in _iter_row_blocks(gram):
        gram[block] = squared_norms[block, None] + squared_norms - 2 * gram[block]
    return gram


def compute_validation_distances(X_validation: Matrix, X_train: Matrix) -> Matrix:
    """Return squared distances from the differences of the rows, the formula that libsvm uses for prediction."""
    distances = np.empty((len(X_validation), len(X_train)))
    for block in _iter_row_blocks(X_train):
        differences = np.empty_like(X_train[block])
        for row, row_distances in zip(X_validation, distances[:, block], strict=True):
            np.subtract(row, X_train[block], out=differences)
            np.vecdot(differences, differences, out=row_distances)
    return distances


def fill_kernel(output: Matrix, source: Matrix, kernel: str, gamma: float, coef0: float, degree: int) -> None:
    """Write a kernel matrix to `output`. `source` holds squared distances for "rbf", and dot products otherwise."""
    for block in _iter_row_blocks(source):
        values = np.multiply(source[block], -gamma if kernel == "rbf" else gamma, out=output[block])
        if kernel == "rbf":
            np.exp(values, out=values)
        elif kernel == "sigmoid":
            np.tanh(values + coef0, out=values)
        else:
            values[:] = _compute_power(values + coef0, degree)


def predict_by_voting(svc: Any, kernel: Matrix, class_ends: NDArray[np.intp]) -> NDArray[Any]:
    """Return exactly `svc.predict(kernel)`, using matrix products instead of libsvm's loop over support vectors.

    Args:
        svc: A fitted `SVC` with a precomputed kernel.
        kernel: Values in [0, 1], with one column per training row. The columns are sorted by class.
        class_ends: For each class, the index after its last column.
    """
    class_count = len(class_ends)
    # For two classes, scikit-learn negates libsvm's coefficients.
    sign = -1 if class_count == 2 else 1
    weights = np.zeros((class_count - 1, kernel.shape[1]))
    weights[:, svc.support_] = svc.dual_coef_
    class_sums = np.empty((class_count, class_count - 1, len(kernel)))
    for class_index, end in enumerate(class_ends):
        start = class_ends[class_index - 1] if class_index else 0
        np.matmul(weights[:, start:end], kernel[:, start:end].T, out=class_sums[class_index])

    first, second, first_one_hot, second_one_hot = _get_class_pairs(class_count)
    decisions = sign * (class_sums[first, second - 1] + class_sums[second, first] + svc.intercept_[:, None])
    votes = (first_one_hot - second_one_hot) @ (decisions > 0) + second_one_hot.sum(axis=1, keepdims=True)
    labels: NDArray[Any] = svc.classes_[votes.argmax(axis=0)]

    # libsvm predicts the rows where rounding could change the sign of a decision value.
    is_ambiguous = (np.abs(decisions) <= DECISION_TOLERANCE * np.abs(svc.dual_coef_).sum()).any(axis=0)
    if is_ambiguous.any():
        labels[is_ambiguous] = svc.predict(kernel[is_ambiguous])
    return labels


@cache
def _get_class_pairs(class_count: int) -> tuple[NDArray[np.intp], NDArray[np.intp], Matrix, Matrix]:
    """Return the first and second class of each one-versus-one pair in libsvm's order, as indices and one-hot."""
    first, second = np.triu_indices(class_count, 1)
    return first, second, np.eye(class_count)[:, first], np.eye(class_count)[:, second]


def _iter_row_blocks(matrix: Matrix) -> Iterator[slice]:
    """Yield slices of consecutive rows with about `BLOCK_SIZE` entries each."""
    block_row_count = max(1, BLOCK_SIZE // matrix.shape[1])
    return (slice(start, start + block_row_count) for start in range(0, len(matrix), block_row_count))


def _compute_power(base: Matrix, degree: int) -> Any:
    # Repeated squaring rounds as libsvm does, and is many times faster than np.power.
    result: Any = 1.0
    while degree > 0:
        if degree % 2:
            result = result * base
        base, degree = base * base, degree // 2
    return result
