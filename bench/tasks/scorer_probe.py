"""Synthetic predictions of known quality, which reveal the behaviour of a scorer without fitting a model."""

import copy
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from tunebench.datasets.dataset import Dataset
from tunebench.datasets.subset import RowIndices, count_rows, take_rows
from tunebench.tasks.cv import get_class_labels

SAMPLE_SIZE = 200
ERROR_RATES = (0.3, 0.6, 1.0)
"""For each set of imperfect predictions, the fraction of rows that get the target of a random row."""


class ScorerProbe:
    """Applies scorers to perfect and to imperfect predictions of a sample of the dataset's targets.

    Every prediction is a value of the target, so it is in the domain of any metric that suits the dataset. A scorer
    that raises an exception gets the score NaN.
    """

    def __init__(self, dataset: Dataset) -> None:
        rng, labels = np.random.default_rng(0), get_class_labels(dataset)
        if labels is None:
            row_indices = rng.integers(count_rows(dataset), size=SAMPLE_SIZE)
        else:
            row_indices = _sample_every_class(labels, rng)
        self._y = take_rows(dataset.y, row_indices)

        def create_predictor(error_rate: float) -> Any:
            is_replaced = rng.random(len(row_indices)) < error_rate
            source_indices = np.where(is_replaced, rng.choice(row_indices, len(row_indices)), row_indices)
            if labels is None:
                return _FixedRegressor(take_rows(dataset.y, source_indices))
            classes = np.unique(labels[row_indices])
            weights = (labels[source_indices, None] == classes) + error_rate * rng.random(
                (len(row_indices), len(classes))
            )
            return _FixedClassifier(classes, weights / weights.sum(axis=1, keepdims=True))

        self._X = np.zeros((len(row_indices), 1))
        self._perfect_predictor, *self._imperfect_predictors = map(create_predictor, (0, *ERROR_RATES))

    def score_perfect(self, scorer: Any) -> float:
        """Return the score of predictions that equal the target."""
        return self._apply_scorer(scorer, self._perfect_predictor)

    def iter_imperfect_scores(self, scorer: Any) -> Iterator[float]:
        """Yield one score for each of `ERROR_RATES`."""
        return (self._apply_scorer(scorer, predictor) for predictor in self._imperfect_predictors)

    def _apply_scorer(self, scorer: Any, predictor: Any) -> float:
        try:
            # A metric may modify its arguments.
            return float(scorer(copy.deepcopy(predictor), self._X, copy.deepcopy(self._y)))
        except Exception, SystemExit:
            return math.nan


class _FixedRegressor(RegressorMixin, BaseEstimator):
    """Returns `predictions` for any X."""

    def __init__(self, predictions: Any) -> None:
        self.predictions = predictions

    def predict(self, X: Any) -> Any:
        return self.predictions if sparse.issparse(self.predictions) else np.asarray(self.predictions)


class _FixedClassifier(ClassifierMixin, BaseEstimator):
    """Returns `probabilities`, or the responses that follow from them, for any X."""

    def __init__(self, classes: NDArray[Any], probabilities: NDArray[np.float64]) -> None:
        self.classes_, self.probabilities = classes, probabilities

    def predict(self, X: Any) -> Any:
        return self.classes_[self.probabilities.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Any:
        return self.probabilities

    def decision_function(self, X: Any) -> Any:
        margins = 2 * self.probabilities - 1
        return margins[:, 1] if len(self.classes_) == 2 else margins


def _sample_every_class(labels: NDArray[Any], rng: np.random.Generator) -> RowIndices:
    """Sample rows so that no class is rare and the class sizes differ, which tells the averaging methods apart."""
    classes, first_indices = np.unique(labels, return_index=True)
    weights = np.linspace(1, 2, len(classes))
    return np.append(first_indices, rng.choice(first_indices, SAMPLE_SIZE, p=weights / weights.sum()))
