"""Strategies on a real model, through the whole harness."""

import json

import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import tunebench as tb

TREE = DecisionTreeClassifier(max_depth=2, max_features=3, random_state=0)
SPACE = {"ccp_alpha": tb.Float(1e-3, 0.5, log=True)}


def run_comparison(strategies, budget, model=TREE, space=SPACE):
    X, y = load_breast_cancer(return_X_y=True)
    return tb.compare(model, space, X, y, strategies=strategies, budget=budget, repeats=1, n_jobs=1).trials


@pytest.mark.parametrize("name", ["halving-grid", "halving-random", "optuna-hyperband"])
def test_multi_fidelity_strategy_runs_more_trials_than_budget(name):
    trials = run_comparison([name], 12)
    assert len(trials) > 12
    assert 11 <= round(trials["cost"].sum(), 9) <= 12
    assert set(trials["status"]) == {"ok", "pruned"}


def test_compare_accepts_same_strategy_under_two_labels():
    trials = run_comparison(["optuna", tb.strategy("optuna", label="tpe-5", n_startup_trials=5)], 6)
    assert trials.groupby("strategy").size().to_dict() == {"optuna": 6, "tpe-5": 6}


def test_compare_leaves_estimator_choices_unfitted():
    scalers = [StandardScaler(), MinMaxScaler(), "passthrough"]
    model = Pipeline([("scale", "passthrough"), ("knn", KNeighborsClassifier())])
    trials = run_comparison(["grid-cv"], 3, model, {"scale": scalers})
    assert [json.loads(params)["scale"] for params in trials["params"]] == list(map(str, scalers))
    assert set(trials["status"]) == {"ok"}
    assert not hasattr(scalers[0], "mean_")
