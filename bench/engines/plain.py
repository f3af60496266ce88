"""The plain engine: what `cross_val_score` does for one fold."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn.utils import get_tags, indexable

from tunebench.datasets.subset import IndexPair, RowIndices, take_rows
from tunebench.engines.fit_spec import FitSpec
from tunebench.engines.protocol import EngineKind, FoldResult
from tunebench.engines.scorers import build_scorer
from tunebench.exceptions import DataError
from tunebench.strategies import Params

VALIDATION_SET_PARAMS = ("X_val", "y_val", "sample_weight_val")
"""scikit-learn does not index these fit parameters, even if they have as many rows as X."""

DATA_COPY_COUNT = 4
"""The dataset itself, and the copies that indexing, transforming and input validation make during one fit."""


@dataclass(frozen=True)
class PlainEngine:
    """Implements `Engine` for every task, without any cache."""

    kind: ClassVar[EngineKind] = "plain"
    releases_gil: ClassVar[bool] = False

    def supports_task(self, spec: FitSpec, pairs: Sequence[IndexPair]) -> bool:
        return True

    def estimate_memory_bytes(self, spec: FitSpec, pairs: Sequence[IndexPair]) -> int:
        return DATA_COPY_COUNT * spec.data_bytes

    def prepare_fold(self, spec: FitSpec, pair: IndexPair, seed: int | None) -> PlainFold:
        return PlainFold(spec, pair, seed)

    def close(self) -> None:
        pass


class PlainFold:
    """Implements `Fold`. The folds of the fast engines override `fit` and `score`."""

    engine_kind: ClassVar[EngineKind] = "plain"

    def __init__(self, spec: FitSpec, pair: IndexPair, seed: int | None) -> None:
        self.spec, self.seed = spec, seed
        self.train_indices, self.validation_indices = pair
        self.template = spec.build_estimator({}, seed)
        self.scorer = build_scorer(spec.estimator, spec.scoring)
        has_tags = hasattr(spec.estimator, "__sklearn_tags__")
        self._is_pairwise = has_tags and get_tags(spec.estimator).input_tags.pairwise
        if self._is_pairwise and spec.shape != (spec.row_count, spec.row_count):
            raise DataError(f"X must be a square kernel or distance matrix, but has the shape {spec.shape}.")

    def fit_and_score(self, params: Params) -> FoldResult:
        start_time = time.perf_counter()
        model, X_validation = self.fit(params)
        fit_end_time = time.perf_counter()
        try:
            score = self.score(model, X_validation)
        except Exception as error:
            score = error
        return FoldResult(score, fit_end_time - start_time, time.perf_counter() - fit_end_time, self.engine_kind)

    def fit(self, params: Params) -> tuple[Any, Any]:
        """Return the fitted model, and the validation features in the form that `score` takes."""
        model = self.spec.build_estimator(params, self.seed, self.template)
        fit_params = self._index_params(self.spec.fit_params, self.train_indices)
        model.fit(self.take_features(self.train_indices), *self.take_target(self.train_indices), **fit_params)
        return model, self.take_features(self.validation_indices)

    def score(self, model: Any, X_validation: Any) -> Any:
        """Apply the scorer to the results of `fit`."""
        score_params = self._index_params(self.spec.score_params, self.validation_indices)
        return self.scorer(model, X_validation, *self.take_target(self.validation_indices), **score_params)

    def take_features(self, row_indices: RowIndices) -> Any:
        """Copy rows of X. A kernel or distance matrix keeps only the columns of the training rows."""
        X = take_rows(self.spec.dataset.X, row_indices)
        return take_rows(X.T, self.train_indices).T if self._is_pairwise else X

    def take_target(self, row_indices: RowIndices) -> tuple[Any, ...]:
        """Copy rows of y, as a tuple of positional arguments. It is empty for an unsupervised task."""
        y = self.spec.dataset.y
        return () if y is None else (take_rows(y, row_indices),)

    def _index_params(self, params: Mapping[str, Any], row_indices: RowIndices) -> dict[str, Any]:
        """Index the values of `params` that have one entry per row, such as sample weights."""
        return {
            name: take_rows(indexable(value)[0], row_indices)
            if _get_length(value) == self.spec.row_count and name not in VALIDATION_SET_PARAMS
            else value
            for name, value in params.items()
        }


def _get_length(value: Any) -> int | None:
    """Return the length of an array or a sequence, or None for a scalar or a string."""
    if hasattr(value, "shape"):
        return value.shape[0] if value.shape else None
    return len(value) if isinstance(value, Sequence) and not isinstance(value, str) else None
