"""The fast engine for SVMs: scikit-learn's solver, on kernels computed from cached distances or dot products."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, SVR
from sklearn.utils import check_array, column_or_1d

from tunebench.datasets.subset import IndexPair
from tunebench.engines.fit_spec import FitSpec, get_final_estimator
from tunebench.engines.pipeline_cache import PipelineCacheEngine, PipelineCacheFold, count_fixed_steps, is_cacheable
from tunebench.engines.protocol import EngineKind, FoldResult
from tunebench.engines.svm_arithmetic import (
    Matrix,
    compute_dot_products,
    compute_training_distances,
    compute_validation_distances,
    fill_kernel,
    predict_by_voting,
)
from tunebench.strategies import Choice, Params

KERNELS = ("rbf", "linear", "poly", "sigmoid")
MAX_KERNEL_BYTES = 3 * 2**30
MAX_VOTING_CLASS_COUNT = 30
"""The cost of `predict_by_voting` is cubic in the number of classes."""

_thread_state = threading.local()


@dataclass(frozen=True)
class SvmEngine:
    """Implements `Engine` for `SVC` and `SVR` on dense data, alone or after fixed pipeline steps."""

    kind: ClassVar[EngineKind] = "fast"
    releases_gil: ClassVar[bool] = True

    def supports_task(self, spec: FitSpec, pairs: Sequence[IndexPair]) -> bool:
        return (
            is_cacheable(spec, pairs)
            and bool(_get_kernel_names(spec))
            and _estimate_kernel_bytes(spec, pairs) <= MAX_KERNEL_BYTES
            and not sparse.issparse(spec.dataset.X)
        )

    def estimate_memory_bytes(self, spec: FitSpec, pairs: Sequence[IndexPair]) -> int:
        return PipelineCacheEngine().estimate_memory_bytes(spec, pairs) + _estimate_kernel_bytes(spec, pairs)

    def prepare_fold(self, spec: FitSpec, pair: IndexPair, seed: int | None) -> SvmFold:
        return SvmFold(spec, pair, seed)

    def close(self) -> None:
        vars(_thread_state).clear()


class SvmFold(PipelineCacheFold):
    """Caches what no hyperparameter changes: the distances or dot products between the rows."""

    def __init__(self, spec: FitSpec, pair: IndexPair, seed: int | None) -> None:
        super().__init__(spec, pair, seed)
        svm, self._svm_prefix = _find_svm(spec)
        self._svm_class, self._svm_params = type(svm), svm.get_params(deep=False)
        final_step = get_final_estimator(self.template)
        self._wrapper_params = None if type(final_step) is self._svm_class else final_step.get_params(deep=False)
        self._validated_values: set[tuple[str, str]] = set()

        # Data with NaN must fall back to libsvm's kernel, even if the user has set assume_finite.
        with config_context(assume_finite=False):
            X_train, X_validation = (
                check_array(X, dtype=np.float64, order="C") for X in (self.X_train, self.X_validation)
            )
        del self.X_train, self.X_validation
        total_variance = X_train.shape[1] * X_train.var()
        self._named_gammas = {"scale": 1 / total_variance if total_variance else 1.0, "auto": 1 / X_train.shape[1]}
        (self._y_train,), (self._y_validation,) = map(self.take_target, pair)
        self._uses_voting = False
        if self._svm_class is SVC:
            # libsvm applies the same stable sort, and reads the matrix much faster when each class is contiguous.
            labels, self._y_validation = column_or_1d(self._y_train), column_or_1d(self._y_validation)
            order = np.argsort(labels, kind="stable")
            X_train, self._y_train = X_train[order], labels[order]
            self._class_ends = np.cumsum(np.unique(labels, return_counts=True)[1])
            self._uses_voting = spec.scoring in (None, "accuracy") and len(self._class_ends) <= MAX_VOTING_CLASS_COUNT

        kernel_names = _get_kernel_names(spec)
        gram = compute_dot_products(X_train, X_train)
        if kernel_names != {"rbf"}:
            self._dot_products = gram.copy(), compute_dot_products(X_validation, X_train)
        if "rbf" in kernel_names:
            self._distances = compute_training_distances(gram), compute_validation_distances(X_validation, X_train)

    def fit_and_score(self, params: Params) -> FoldResult:
        # The features are known to be finite, and checking a kernel costs as much as computing it. A grid repeats
        # parameter values, which need validation only once.
        values = {(name, repr(value)) for name, value in params.items()}
        is_validated = bool(values) and values <= self._validated_values
        # None keeps the user's setting.
        with config_context(assume_finite=True, skip_parameter_validation=is_validated or None):
            result = super().fit_and_score(params)
        self._validated_values |= values
        return result

    def fit(self, params: Params) -> tuple[Any, Any]:
        svm_params = self._svm_params | {
            (self.spec.prefix + name).removeprefix(self._svm_prefix): value for name, value in params.items()
        }
        # gamma, degree and coef0 are unused, but are passed so that scikit-learn still rejects invalid values.
        model = self._svm_class(**svm_params | {"kernel": "precomputed"})
        if self._wrapper_params is not None:
            model = TransformedTargetRegressor(**self._wrapper_params | {"regressor": model})
        train_kernel, validation_kernel = self._compute_kernels(**svm_params)
        return model.fit(train_kernel, self._y_train), (validation_kernel, svm_params["kernel"])

    def score(self, model: Any, X_validation: Any) -> Any:
        validation_kernel, kernel_name = X_validation
        if self._uses_voting and kernel_name == "rbf" and not model.break_ties:
            predictions = predict_by_voting(model, validation_kernel, self._class_ends)
            return np.count_nonzero(predictions == self._y_validation) / len(predictions)
        return self.scorer(model, validation_kernel, self._y_validation)

    def _compute_kernels(self, kernel: str, gamma: Any, coef0: float, degree: int, **_: Any) -> tuple[Matrix, Matrix]:
        """Return the training and validation kernel matrices. They are valid until this thread's next call."""
        if kernel == "linear":
            return self._dot_products
        if isinstance(gamma, str):
            gamma = self._named_gammas.get(gamma, 0.0)  # The fit rejects any other string.
        sources = self._distances if kernel == "rbf" else self._dot_products
        buffers = _get_kernel_buffers(*sources)
        for source, buffer in zip(sources, buffers, strict=True):
            fill_kernel(buffer, source, kernel, gamma, coef0, degree)
        return buffers


def _find_svm(spec: FitSpec) -> tuple[Any, str]:
    """Return the estimator that may be an SVM, and the prefix of its parameter names."""
    estimator, prefix = spec.estimator, ""
    if type(estimator) is Pipeline and count_fixed_steps(spec) == len(estimator) - 1:
        estimator, prefix = estimator[-1], f"{estimator.steps[-1][0]}__"
    if type(estimator) is TransformedTargetRegressor:
        estimator, prefix = estimator.regressor, f"{prefix}regressor__"
    return estimator, prefix


def _get_kernel_names(spec: FitSpec) -> set[str]:
    """Return the kernels that trials can use, or an empty set if precomputing them could change a score."""
    svm, svm_prefix = _find_svm(spec)
    # A subclass may override anything. Probabilities come from inner folds that depend on the row order.
    if type(svm) not in (SVC, SVR) or getattr(svm, "probability", False) in (True, 1):
        return set()
    tunable_names = {svm_prefix + name for name in svm.get_params(deep=False)} - {svm_prefix + "probability"}
    if not spec.tuned_names <= tunable_names:
        return set()
    kernels = [svm.kernel]
    for branch in spec.space.branches:
        for name, dimension in branch.items():
            if spec.prefix + name == svm_prefix + "kernel":
                kernels += dimension.values if isinstance(dimension, Choice) else [None]
    return set(kernels) if all(kernel in KERNELS for kernel in kernels) else set()


def _estimate_kernel_bytes(spec: FitSpec, pairs: Sequence[IndexPair]) -> int:
    """Return the size of the cached matrices of all folds, plus that of the largest kernel buffer."""
    # A fold caches distances for the RBF kernel, and dot products for all the others.
    matrix_count = len({name == "rbf" for name in _get_kernel_names(spec)})
    entry_counts = [len(train) * (len(train) + len(validation)) for train, validation in pairs]
    return 8 * (matrix_count * sum(entry_counts) + max(entry_counts))


def _get_kernel_buffers(train_matrix: Matrix, validation_matrix: Matrix) -> tuple[Matrix, Matrix]:
    """Return two views of this thread's buffer, with the shapes of the arguments."""
    # Newly allocated memory costs a page fault per 512 entries, which is slower than computing their exponentials.
    total_size = train_matrix.size + validation_matrix.size
    if len(getattr(_thread_state, "buffer", ())) < total_size:
        vars(_thread_state).clear()
        _thread_state.buffer = np.empty(total_size)
    buffer = _thread_state.buffer
    return (
        buffer[: train_matrix.size].reshape(train_matrix.shape),
        buffer[train_matrix.size : total_size].reshape(validation_matrix.shape),
    )
