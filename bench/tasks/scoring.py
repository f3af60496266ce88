"""Properties of a scoring: its name, its sign, its upper bound, and the score of a dummy predictor."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import check_scoring, get_scorer, get_scorer_names

from tunebench.datasets.dataset import Dataset
from tunebench.datasets.subset import IndexPair, take_rows
from tunebench.engines.fit_spec import FitSpec, get_final_estimator
from tunebench.engines.scorers import is_metric_scorer
from tunebench.runtime.global_random import seed_global_generator
from tunebench.runtime.isolation import suppress_diagnostics
from tunebench.tasks.classification import BINARY_METRICS, create_binary_scorer
from tunebench.tasks.cv import get_class_labels
from tunebench.tasks.scorer_probe import ScorerProbe

UNBOUNDED_SCORINGS = ("score", "mutual_info_score", "positive_likelihood_ratio")
"""The scorings without the prefix `neg_` whose best value is not known to be 1."""
ZERO_TOLERANCE = 1e-9


class ScoringInfo(NamedTuple):
    """How to display a score.

    Attributes:
        name: The name of the metric, without the prefix `neg_`.
        is_negated: Whether the scorer returns the negative of that metric.
        has_unit_maximum: Whether the best possible score is 1.
    """

    name: str
    is_negated: bool = False
    has_unit_maximum: bool = False


def describe_scoring(scoring: Any, estimator: Any, dataset: Dataset) -> ScoringInfo:
    """Return the name, the sign and the upper bound of a scoring.

    A scorer from `make_scorer` has no public attributes for these, so it is called on synthetic predictions. If its
    scores equal those of a scikit-learn scoring, it takes that name. Otherwise it is a "custom_loss" if they are
    never positive, and a "custom_score" if they are. A scorer with a `__name__` keeps that name and its own sign.

    Args:
        scoring: The name of a scikit-learn scoring, a scorer, or None for the estimator's `score` method.
        estimator: The estimator that is scored.
        dataset: Supplies realistic targets for the synthetic predictions.
    """
    if scoring is None:
        scoring = _get_default_scoring(estimator)
    if isinstance(scoring, str):
        return _describe_named_scoring(scoring)
    if not is_metric_scorer(scoring):
        # Such a callable may read the estimator or X, so it cannot be called without a fit.
        return ScoringInfo(getattr(scoring, "__name__", type(scoring).__name__))
    with suppress_diagnostics(), seed_global_generator(0):
        return _describe_metric_scorer(scoring, dataset)


def _describe_named_scoring(name: str) -> ScoringInfo:
    is_negated = name.startswith("neg_")
    return ScoringInfo(name.removeprefix("neg_"), is_negated, not is_negated and name not in UNBOUNDED_SCORINGS)


def _describe_metric_scorer(scorer: Any, dataset: Dataset) -> ScoringInfo:
    own_name = getattr(scorer, "__name__", None)
    if dataset.y is None:
        return ScoringInfo(own_name or "custom_score")
    probe = ScorerProbe(dataset)
    perfect_score, imperfect_scores = probe.score_perfect(scorer), list(probe.iter_imperfect_scores(scorer))
    has_unit_maximum = math.isclose(perfect_score, 1) and all(score <= 1 for score in imperfect_scores)
    if own_name:
        return ScoringInfo(own_name, has_unit_maximum=has_unit_maximum)
    if len(set(imperfect_scores)) > 1:
        for name, candidate in _iter_named_scorers(dataset):
            if all(map(math.isclose, probe.iter_imperfect_scores(candidate), imperfect_scores, strict=True)):
                return _describe_named_scoring(name)
    # A loss may be undefined for perfect predictions, which gives NaN.
    is_loss = not perfect_score > ZERO_TOLERANCE and np.max(imperfect_scores) <= 0 and min(imperfect_scores) < 0
    return (
        ScoringInfo("custom_loss", is_negated=True) if is_loss else ScoringInfo("custom_score", False, has_unit_maximum)
    )


def _iter_named_scorers(dataset: Dataset) -> Iterator[tuple[str, Any]]:
    """Yield scikit-learn's scorers in alphabetical order, then its binary metrics with either class as positive."""
    for name in get_scorer_names():
        yield name, get_scorer(name)
    labels = get_class_labels(dataset)
    if labels is not None and len(classes := np.unique(labels).tolist()) == 2:
        for name in BINARY_METRICS:
            for positive_label in classes:
                yield name, create_binary_scorer(name, positive_label)


def _get_default_scoring(estimator: Any) -> str:
    """Return the name of the metric that the estimator's `score` method computes, or "score" if it is unknown."""
    defining_class = getattr(type(get_final_estimator(estimator)).score, "__qualname__", "").partition(".")[0]
    metric_names = {"ClassifierMixin": "accuracy", "KNeighborsClassifier": "accuracy", "RegressorMixin": "r2"}
    return metric_names.get(defining_class, "score")


def score_dummy(spec: FitSpec, scoring_name: str, pair: IndexPair) -> float | None:
    """Fit a predictor that ignores the features on the first rows of `pair`, and score it on the second.

    It predicts the class frequencies, or the mean of the target. For an absolute error it predicts the median.

    Returns:
        The score, or None if the scoring does not apply to a dummy predictor: if it is the estimator's own method,
        for example, or reads the estimator's attributes.
    """
    dataset = spec.dataset
    if dataset.y is None or (spec.scoring is None and scoring_name == "score"):
        return None
    regression_strategy = "median" if "absolute" in scoring_name else "mean"
    dummy = DummyClassifier() if dataset.kind == "classification" else DummyRegressor(strategy=regression_strategy)
    train_data, test_data = ((take_rows(dataset.X, indices), take_rows(dataset.y, indices)) for indices in pair)
    try:
        score = float(check_scoring(dummy, spec.scoring)(dummy.fit(*train_data), *test_data))
    except Exception:
        return None
    return score if math.isfinite(score) else None
