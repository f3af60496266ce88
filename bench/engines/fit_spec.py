"""The record of what an engine fits, and the construction of an estimator for one trial."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from scipy import sparse
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from tunebench.datasets.dataset import Dataset
from tunebench.datasets.subset import count_rows
from tunebench.runtime.thread_params import limit_estimator_threads
from tunebench.strategies import Params, Space


@dataclass(frozen=True, eq=False)
class FitSpec:
    """An estimator, its data and its scoring: all that an engine needs apart from row indices and parameters.

    Attributes:
        dataset: The features and the target.
        estimator: The unfitted estimator. It is never modified.
        space: The search space of the tuned parameters.
        prefix: Converts a name in `space` to the estimator's: a built-in model's `C` is its pipeline's `model__C`.
        scoring: Any `scoring` that scikit-learn's searches accept.
        fit_params: Keyword arguments of `fit`. Per-row values are indexed like the training rows.
        score_params: Keyword arguments of the scorer. Per-row values are indexed like the validation rows.
        sklearn_config: scikit-learn's configuration in the thread that created the record. Workers apply it.
        is_single_threaded: Whether to limit the estimator's thread parameters that would use every core.
    """

    dataset: Dataset
    estimator: Any
    space: Space
    prefix: str = ""
    scoring: Any = None
    fit_params: Mapping[str, Any] = field(default_factory=dict)
    score_params: Mapping[str, Any] = field(default_factory=dict)
    sklearn_config: Mapping[str, Any] = field(default_factory=get_config)
    is_single_threaded: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of X, which may be a list."""
        X = self.dataset.X
        return tuple(X.shape) if hasattr(X, "shape") else (len(X),)

    @property
    def row_count(self) -> int:
        """The number of rows in the dataset."""
        return count_rows(self.dataset)

    @property
    def feature_count(self) -> int:
        """The number of values in one row of X."""
        return math.prod(self.shape[1:])

    @property
    def data_bytes(self) -> int:
        """The size of X in double precision. A sparse entry also has a 4-byte index."""
        X = self.dataset.X
        return 12 * int(X.nnz) if sparse.issparse(X) else 8 * self.row_count * self.feature_count

    @property
    def tuned_names(self) -> set[str]:
        """The names of the tuned parameters, as the estimator's `set_params` takes them."""
        return {self.prefix + name for branch in self.space.branches for name in branch}

    def build_estimator(self, params: Params, seed: int | None = None, template: Any = None) -> Any:
        """Return an unfitted copy of the estimator with `params` set.

        Args:
            params: Parameter values, by their names in `space`.
            seed: Replaces each `random_state` that is None.
            template: Is copied instead of the estimator. It is an earlier result of this method, or a slice of one,
                so it is already seeded.
        """
        estimator = self._copy_value(self.estimator, seed) if template is None else clone(template)
        values = {self.prefix + name: self._copy_value(value, seed) for name, value in params.items()}
        return estimator.set_params(**values)

    def _copy_value(self, value: Any, seed: int | None) -> Any:
        """Copy an estimator or a parameter value, and seed the estimators in it."""
        copied_value = clone(value, safe=False)
        for estimator in _iter_estimators(copied_value):
            if seed is not None:
                _seed_estimator(estimator, seed)
            if self.is_single_threaded:
                limit_estimator_threads(estimator)
        return copied_value


def get_final_estimator(estimator: Any) -> Any:
    """Return the last step of a pipeline, recursively, or the estimator itself."""
    return get_final_estimator(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def _iter_estimators(value: Any) -> Iterator[Any]:
    """Yield `value` if it is an estimator, or the estimators in a list such as a pipeline's `steps`."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _iter_estimators(item)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield value


def _seed_estimator(estimator: Any, seed: int) -> None:
    params = estimator.get_params()
    unset_names = [name for name, value in params.items() if value is None and name.split("__")[-1] == "random_state"]
    estimator.set_params(**dict.fromkeys(unset_names, seed))
