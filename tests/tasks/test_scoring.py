from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

import tunebench as tb
from tunebench.datasets.dataset import Dataset
from tunebench.engines.fit_spec import FitSpec
from tunebench.strategies.priors import to_space
from tunebench.tasks.scoring import describe_scoring, score_dummy

X_REGRESSION, y_regression = make_regression(60, 3, noise=20, random_state=0)
REGRESSION = Dataset("data", X_REGRESSION, y_regression + 1000, "regression")
BINARY = Dataset("data", *make_classification(100, 4, flip_y=0.3, random_state=0), "classification")
MULTICLASS = Dataset("data", np.zeros((90, 1)), np.arange(90) % 3, "classification")
RARE_TEXT_LABELS = Dataset("data", np.zeros((5000, 1)), pd.Series(["fraud"] * 2 + ["ok"] * 4998), "classification")
MULTILABEL = Dataset("data", np.zeros((40, 1)), np.random.default_rng(0).integers(2, size=(40, 3)), "classification")

NEGATED_NAMES = [name for name in get_scorer_names() if name.startswith("neg_")]
CLASSIFICATION_LOSSES = ("neg_brier_score", "neg_log_loss", "neg_negative_likelihood_ratio")


def compute_cubic_error(y_true, y_pred):
    return np.mean(np.abs(y_true - y_pred) ** 3)


def compute_hit_rate(y_true, y_pred, tolerance):
    return np.mean(np.abs(y_true - y_pred) < tolerance)


def compute_profit(y_true, y_pred):
    return np.sum(np.where(y_true == 1, 10, -3) * y_pred)


def run_study(dataset, scoring):
    estimator = Ridge() if dataset.kind == "regression" else LogisticRegression()
    return tb.compare(
        estimator, {"alpha": [1.0]}, dataset.X, dataset.y, ["grid-loop"], scoring=scoring, budget=1, repeats=1, n_jobs=1
    )


def assert_sign_and_margin(result, expected_sign, has_unit_maximum):
    (info,), (test_score,) = result.stored.plan.tasks, result.runs["test_score"]
    assert info.sign == expected_sign
    assert info.sign * test_score > 0
    assert result.verdict.tasks[0].margin == pytest.approx(0.01 if has_unit_maximum else 0.01 * abs(test_score))


@pytest.mark.parametrize("name", NEGATED_NAMES)
def test_compare_negated_scoring_has_negative_sign_and_relative_margin(name):
    result = run_study(BINARY if name in CLASSIFICATION_LOSSES else REGRESSION, name)
    assert result.stored.plan.tasks[0].scoring == name.removeprefix("neg_")
    assert_sign_and_margin(result, -1, has_unit_maximum=False)


@pytest.mark.parametrize(
    ("dataset", "scorer", "expected_sign", "has_unit_maximum"),
    [
        (REGRESSION, make_scorer(metrics.mean_squared_error, greater_is_better=False), -1, False),
        (REGRESSION, make_scorer(compute_cubic_error, greater_is_better=False), -1, False),
        (REGRESSION, make_scorer(lambda a, b: 5 + compute_cubic_error(a, b), greater_is_better=False), -1, False),
        (REGRESSION, make_scorer(partial(metrics.mean_pinball_loss, alpha=0.9), greater_is_better=False), -1, False),
        (REGRESSION, make_scorer(metrics.r2_score), 1, True),
        (REGRESSION, make_scorer(partial(compute_hit_rate, tolerance=20)), 1, True),
        (REGRESSION, make_scorer(lambda a, b: 100 * compute_hit_rate(a, b, 20)), 1, False),
        (BINARY, make_scorer(metrics.zero_one_loss, greater_is_better=False), -1, False),
        (
            BINARY,
            make_scorer(metrics.hinge_loss, greater_is_better=False, response_method="decision_function"),
            -1,
            False,
        ),
        (BINARY, make_scorer(metrics.fbeta_score, beta=2), 1, True),
        (BINARY, make_scorer(compute_profit), 1, False),
    ],
)
def test_compare_make_scorer_has_expected_sign_and_margin(dataset, scorer, expected_sign, has_unit_maximum):
    assert_sign_and_margin(run_study(dataset, scorer), expected_sign, has_unit_maximum)


@pytest.mark.parametrize("name", NEGATED_NAMES)
def test_describe_scoring_recognises_negated_scorer_object(name):
    dataset = BINARY if name in CLASSIFICATION_LOSSES else REGRESSION
    assert describe_scoring(get_scorer(name), None, dataset) == (name.removeprefix("neg_"), True, False)


@pytest.mark.parametrize(
    ("dataset", "scorer", "expected_name"),
    [
        (REGRESSION, make_scorer(metrics.r2_score), "r2"),
        (REGRESSION, make_scorer(metrics.explained_variance_score), "explained_variance"),
        (REGRESSION, make_scorer(lambda a, b: np.abs(a - b).mean(), greater_is_better=False), "mean_absolute_error"),
        (REGRESSION, make_scorer(compute_cubic_error, greater_is_better=False), "custom_loss"),
        (BINARY, make_scorer(metrics.roc_auc_score, response_method="predict_proba"), "roc_auc"),
        (BINARY, make_scorer(metrics.fbeta_score, beta=2), "custom_score"),
        (MULTICLASS, make_scorer(metrics.accuracy_score), "accuracy"),
        (MULTICLASS, make_scorer(metrics.balanced_accuracy_score), "balanced_accuracy"),
        (MULTICLASS, make_scorer(partial(metrics.f1_score, average="macro")), "f1_macro"),
        (MULTICLASS, make_scorer(metrics.f1_score, average="weighted"), "f1_weighted"),
        (RARE_TEXT_LABELS, make_scorer(metrics.recall_score, pos_label="fraud"), "recall"),
        (RARE_TEXT_LABELS, make_scorer(metrics.precision_score, pos_label="ok"), "precision"),
        (MULTILABEL, make_scorer(metrics.f1_score, average="samples"), "f1_samples"),
    ],
)
def test_describe_scoring_names_make_scorer_by_its_scores(dataset, scorer, expected_name):
    assert describe_scoring(scorer, None, dataset).name == expected_name


def test_describe_scoring_keeps_name_and_sign_of_named_callable():
    def compute_negative_error(estimator, X, y):
        return -compute_cubic_error(y, estimator.predict(X))

    scorer = make_scorer(compute_cubic_error, greater_is_better=False)
    scorer.__name__ = "negative_cubic_error"
    assert describe_scoring(compute_negative_error, None, REGRESSION) == ("compute_negative_error", False, False)
    assert describe_scoring(scorer, None, REGRESSION) == ("negative_cubic_error", False, False)


@pytest.mark.parametrize("error", [ValueError(), SystemExit()])
def test_describe_scoring_assumes_nothing_if_metric_raises(error):
    def raise_error(y_true, y_pred):
        raise error

    scorer = make_scorer(raise_error, greater_is_better=False)
    assert describe_scoring(scorer, None, REGRESSION) == ("custom_score", False, False)


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (Ridge(), ("r2", False, True)),
        (LogisticRegression(), ("accuracy", False, True)),
        (KMeans(), ("score", False, False)),
    ],
)
def test_describe_scoring_defaults_to_score_method(estimator, expected):
    assert describe_scoring(None, estimator, REGRESSION) == expected


@pytest.mark.parametrize(("name", "expected"), [("mean_absolute_error", -9), ("mean_squared_error", -49)])
def test_score_dummy_predicts_median_for_absolute_error_and_mean_otherwise(name, expected):
    dataset = Dataset("data", np.zeros((4, 1)), np.array([0.0, 1, 8, 10]), "regression")
    spec = FitSpec(dataset, Ridge(), to_space({"alpha": [1.0]}), scoring=f"neg_{name}")
    assert score_dummy(spec, name, (np.arange(3), np.array([3]))) == expected
