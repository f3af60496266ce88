import sys

import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier

import tunebench as tb


@pytest.mark.parametrize("options", [{}, {"trial_timeout": 100}], ids=["serial", "process"])
def test_runner_stores_the_tracebacks_of_trials_and_strategies(tmp_path, options):
    def compute_loss(x):
        return sys.exit(3) if x == 2 else 1 / x

    def crash_strategy(objective, space, budget, seed):
        raise KeyError("missing option")

    strategies = ["grid-loop", crash_strategy]
    result = tb.compare_function(
        compute_loss, {"x": [0, 1, 2]}, strategies, repeats=1, n_jobs=1, out=tmp_path, **options
    )
    for trials in (result.trials, tb.load(tmp_path).trials, pd.read_csv(tmp_path / "trials.csv")):
        assert trials["traceback"].isna().tolist() == [False, True, False]
        assert "in compute_loss" in trials["traceback"][0]
        assert trials["traceback"][0].endswith("ZeroDivisionError: division by zero")
        assert "SystemExit: 3" in trials["traceback"][2]
    assert result.runs["traceback"].isna().tolist() == [True, False]
    assert "in crash_strategy" in result.runs["traceback"][1]


def test_runner_stores_the_traceback_of_a_failed_refit():
    class SmallDataClassifier(DummyClassifier):
        def fit(self, X, y):
            if len(X) > 100:
                raise MemoryError("too many rows")
            return super().fit(X, y)

    X, y = load_iris(return_X_y=True)
    runs = tb.compare(SmallDataClassifier(), {"strategy": ["prior"]}, X, y, ["grid-loop"], repeats=1, n_jobs=1).runs
    assert runs["error"][0] == "The refit failed. MemoryError: too many rows"
    assert 'raise MemoryError("too many rows")' in runs["traceback"][0]
