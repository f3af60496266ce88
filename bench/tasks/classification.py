"""Scoring and estimator defaults that follow from the classes of a dataset."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import clone

from tunebench.datasets.dataset import Dataset
from tunebench.exceptions import ConfigError, DataError, create_unknown_name_error, format_argument
from tunebench.tasks.models import Model

IMBALANCED_FRACTION = 0.8
MAX_CALIBRATION_FOLDS = 5
MIN_CALIBRATION_CLASS_SIZE = 5

BINARY_METRICS: dict[str, tuple[Callable[..., float], str | tuple[str, ...]]] = {
    "f1": (metrics.f1_score, "predict"),
    "precision": (metrics.precision_score, "predict"),
    "recall": (metrics.recall_score, "predict"),
    "jaccard": (metrics.jaccard_score, "predict"),
    "average_precision": (metrics.average_precision_score, ("decision_function", "predict_proba")),
}
"""The scorings that depend on which class is positive, each with its metric and its `response_method`."""

PROBABILITY_METRICS: dict[str, Callable[..., float]] = {
    "neg_log_loss": metrics.log_loss,
    "neg_brier_score": metrics.brier_score_loss,
    "d2_log_loss_score": metrics.d2_log_loss_score,
    "d2_brier_score": metrics.d2_brier_score,
}
UNWEIGHTED_SCORINGS = ("accuracy", "_micro", "_weighted", *PROBABILITY_METRICS)
"""Names and suffixes of the scorings that weight all rows equally, so that class weights would only lower them."""


def describe_imbalance(dataset: Dataset) -> str:
    """Return a clause on the majority class if it has `IMBALANCED_FRACTION` of the rows, or else an empty string."""
    if dataset.kind != "classification":
        return ""
    classes, class_sizes = np.unique(dataset.y, return_counts=True)
    majority_fraction = class_sizes.max() / class_sizes.sum()
    if majority_fraction < IMBALANCED_FRACTION:
        return ""
    return f"{classes[class_sizes.argmax()].item()!r} has {majority_fraction:.0%} of the rows"


def benefits_from_class_weights(scoring: str) -> bool:
    """Return whether balanced class weights suit `scoring` on imbalanced data."""
    return scoring == "balanced_accuracy" or not scoring.endswith(UNWEIGHTED_SCORINGS)


def balance_class_weights(model: Model) -> Model:
    """Set `class_weight="balanced"` if the estimator has that parameter and it is unset."""
    if model.estimator.get_params().get("class_weight", "unsupported") is not None:
        return model
    return replace(model, estimator=clone(model.estimator).set_params(class_weight="balanced"))


def calibrate_if_needed(model: Model, scoring: str | None, dataset: Dataset) -> Model:
    """Add probability calibration if `scoring` needs probabilities and the estimator has no `predict_proba`.

    Raises:
        DataError: If calibration is needed, and a class has fewer than `MIN_CALIBRATION_CLASS_SIZE` rows.
    """
    needs_probabilities = scoring in PROBABILITY_METRICS or (scoring or "").startswith("roc_auc_ov")
    if not needs_probabilities or hasattr(model.estimator, "predict_proba"):
        return model
    classes, class_sizes = np.unique(dataset.y, return_counts=True)
    # A training fold has about half of the rows, and in a split by time or group it may have far fewer.
    fold_count = int(np.clip(class_sizes.min() // MIN_CALIBRATION_CLASS_SIZE, 2, MAX_CALIBRATION_FOLDS))
    if class_sizes.min() < MIN_CALIBRATION_CLASS_SIZE:
        raise DataError(
            f"The scoring {scoring!r} needs probabilities, and calibrating {type(model.estimator).__name__} needs "
            f"{MIN_CALIBRATION_CLASS_SIZE} rows of each class, but {classes[class_sizes.argmin()].item()!r} has "
            f"{class_sizes.min()}. Choose a model with predict_proba, such as logistic or gradient-boosting."
        )
    return replace(model, calibration_folds=fold_count)


def create_scorer(scoring: str | None, dataset: Dataset, positive_class: str | int | None) -> tuple[Any, str]:
    """Return the scorer for `scoring` on the classes of `dataset`, and a note that names its positive class, if any.

    Raises:
        ConfigError: If `positive_class` is unknown or does not apply, or a binary metric meets more than two classes.
    """
    classes, class_sizes = np.unique(dataset.y, return_counts=True)
    is_binary = dataset.kind == "classification" and len(classes) == 2
    if positive_class is not None and not (is_binary and scoring in BINARY_METRICS):
        raise ConfigError(
            f"{format_argument('positive_class')} needs a target of two classes, "
            f"and {format_argument('scoring')} with one of {', '.join(BINARY_METRICS)}."
        )
    if scoring in PROBABILITY_METRICS:
        # Without `labels`, the metric fails on a fold that lacks a rare class.
        metric_params = {"labels": classes} | ({"pos_label": classes[1]} if is_binary and "brier" in scoring else {})
        greater_is_better = not scoring.startswith("neg_")
        metric = PROBABILITY_METRICS[scoring]
        return metrics.make_scorer(
            metric, response_method="predict_proba", greater_is_better=greater_is_better, **metric_params
        ), ""
    if scoring not in BINARY_METRICS or (scoring == "average_precision" and not is_binary):
        return scoring, ""
    if not is_binary:
        raise ConfigError(
            f"The scoring {scoring!r} is for two classes, and {dataset.name} has {len(classes)}. Use {scoring}_macro."
        )
    labels = classes.tolist()
    if positive_class is not None:
        positive_label = _find_class(str(positive_class), labels)
    else:
        # 1 and True are positive by scikit-learn's convention.
        positive_label = labels[labels.index(1) if 1 in labels else class_sizes.argmin()]
    note = f"The positive class of {scoring} is {positive_label!r}; {format_argument('positive_class')} chooses it."
    return create_binary_scorer(scoring, positive_label), note


def create_binary_scorer(scoring: str, positive_label: Any) -> Any:
    """Return the scorer for a key of `BINARY_METRICS`, with `positive_label` as the positive class."""
    metric, response_method = BINARY_METRICS[scoring]
    return metrics.make_scorer(metric, response_method=response_method, pos_label=positive_label)


def _find_class(name: str, labels: list[Any]) -> Any:
    """Return the label that is spelled `name`. Case is ignored if there is no exact match."""
    exact_matches = [label for label in labels if str(label) == name]
    matches = exact_matches or [label for label in labels if str(label).casefold() == name.strip().casefold()]
    if len(matches) != 1:
        raise create_unknown_name_error("positive class", name, map(str, labels))
    return matches[0]
