"""The seven rules of docs/method.md, in the same order."""

import contextlib
import json
import time

import numpy as np
import pytest
from scipy.stats import loguniform, uniform
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import load_diabetes, load_iris
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from threadpoolctl import threadpool_info, threadpool_limits

import tunebench as tb

IRIS = load_iris(return_X_y=True)
SPACE = {"C": loguniform(1e-2, 1e3), "gamma": loguniform(1e-5, 1)}
UNIT_INTERVAL = {"x": uniform(0, 1)}
DETERMINISTIC_COLUMNS = ["strategy", "repeat", "split_seed", "trial", "params", "status", "score", "best_score"]


def compare_on_iris(strategies, **settings):
    return tb.compare(SVC(), SPACE, *IRIS, strategies, **{"budget": 6, "repeats": 2, "n_jobs": 1} | settings)


def ignore_budget(objective, space, budget, seed):
    while True:
        with contextlib.suppress(Exception):
            objective({"x": 0.25})
            objective({"x": 0.75})


def test_budget_charges_repeated_and_failed_trials():
    result = tb.compare_function(lambda x: 1 / (x < 0.5), UNIT_INTERVAL, [ignore_budget], budget=5, repeats=1, n_jobs=1)
    assert result.trials["status"].tolist() == ["ok", "failed", "ok", "failed", "ok"]
    assert result.trials["best_score"].tolist() == [-1] * 5


def test_split_is_shared_within_a_repeat_and_differs_between_repeats():
    trials = compare_on_iris(["random-cv", "grid-loop"]).trials
    assert trials.groupby("repeat")["split_seed"].nunique().tolist() == [1, 1]
    assert trials["split_seed"].nunique() == 2
    assert trials[trials["strategy"] == "random-cv"]["params"].nunique() == 12


def test_objective_rejects_parameters_outside_the_space():
    def leave_bounds(objective, space, budget, seed):
        objective({"x": -5.0})

    runs = tb.compare_function(
        lambda x: x, UNIT_INTERVAL, [leave_bounds, "random-cv"], budget=2, repeats=1, n_jobs=1
    ).runs
    assert runs["status"].tolist() == ["failed", "ok"]
    assert "not in the search space" in runs["error"][0]


@pytest.mark.parametrize("engine", ["auto", "plain"])
@pytest.mark.parametrize(("svm_class", "data"), [(SVC, IRIS), (SVR, load_diabetes(return_X_y=True))])
def test_scores_equal_those_of_plain_scikit_learn(svm_class, data, engine):
    prefix = f"{svm_class.__name__.lower()}__"
    pipeline = make_pipeline(StandardScaler(), svm_class())
    space = {prefix + name: prior for name, prior in SPACE.items()}
    result = tb.compare(pipeline, space, *data, ["optuna"], budget=4, repeats=2, n_jobs=1, engine=engine)
    assert set(result.trials["engine"]) == {"fast" if engine == "auto" else "plain"}
    for run in result.runs.itertuples():
        split_seed, stratify = run.split_seed, data[1] if svm_class is SVC else None
        X, X_test, y, y_test = train_test_split(*data, test_size=0.2, random_state=split_seed, stratify=stratify)
        cv = (StratifiedKFold if svm_class is SVC else KFold)(3, shuffle=True, random_state=split_seed)
        for trial in result.trials[result.trials["repeat"] == run.repeat].itertuples():
            expected = cross_val_score(pipeline.set_params(**json.loads(trial.params)), X, y, cv=cv).mean()
            assert trial.score == pytest.approx(expected, abs=1e-9)
        refitted_pipeline = pipeline.set_params(**json.loads(run.best_params)).fit(X, y)
        assert run.test_score == pytest.approx(refitted_pipeline.score(X_test, y_test), abs=1e-9)


def test_best_trial_is_the_first_of_a_tie():
    result = tb.compare_function(lambda x: max(x, 0.6), UNIT_INTERVAL, ["grid-loop"], budget=5, repeats=1, n_jobs=1)
    assert result.runs["best_params"].tolist() == ['{"x": 0.0}']


def test_crashed_strategy_is_recorded_without_a_fallback():
    def raise_after_one_trial(objective, space, budget, seed):
        objective({"C": 1.0, "gamma": 0.1})
        raise RuntimeError("no surrogate")

    result = compare_on_iris([raise_after_one_trial, "random-cv"])
    crashed_runs = result.runs[result.runs["strategy"] == "raise_after_one_trial"]
    assert crashed_runs[["status", "trials"]].to_numpy().tolist() == [["failed", 1]] * 2
    assert crashed_runs["error"].str.contains("RuntimeError: no surrogate").all()
    assert result.verdict.recommended == "random-cv"


def test_grid_is_complete_and_equal_for_both_grid_strategies():
    trials = compare_on_iris(["grid-loop", "grid-cv"], budget=11, repeats=1).trials
    loop_params, cv_params = (
        trials[trials["strategy"] == name]["params"].tolist() for name in ("grid-loop", "grid-cv")
    )
    expected = [{"C": C, "gamma": gamma} for C in np.geomspace(1e-2, 1e3, 3) for gamma in np.geomspace(1e-5, 1, 3)]
    assert loop_params == cv_params
    assert [json.loads(params) for params in loop_params] == expected


def test_trials_are_independent_of_workers_and_other_strategies():
    combined_trials = compare_on_iris(["grid-loop", "bayes-opt", "optuna"], budget=8, n_jobs=2).trials
    separate_trials = compare_on_iris(["bayes-opt"], budget=8).trials
    selected_trials = combined_trials[combined_trials["strategy"] == "bayes-opt"].reset_index(drop=True)
    assert selected_trials[DETERMINISTIC_COLUMNS].equals(separate_trials[DETERMINISTIC_COLUMNS])
    assert not compare_on_iris(["bayes-opt"], budget=8, seed=1).trials["params"].equals(separate_trials["params"])


def test_trials_are_reproducible_with_unseeded_estimators_and_strategies():
    def sample_with_global_generator(objective, space, budget, seed):
        for _ in range(budget):
            objective({"max_features": np.random.uniform(0.1, 1)})  # noqa: NPY002

    forest, space = ExtraTreesClassifier(2, max_depth=1), {"max_features": uniform(0.1, 0.9)}
    first_trials, second_trials = (
        tb.compare(forest, space, *IRIS, [sample_with_global_generator], budget=4, repeats=1, n_jobs=1).trials
        for _ in range(2)
    )
    assert first_trials[DETERMINISTIC_COLUMNS].equals(second_trials[DETERMINISTIC_COLUMNS])
    assert first_trials["params"].nunique() == 4


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_run_uses_one_thread(n_jobs):
    def get_thread_count(x):
        return max(pool["num_threads"] for pool in threadpool_info())

    with threadpool_limits(2):
        result = tb.compare_function(get_thread_count, UNIT_INTERVAL, ["grid-loop"], budget=1, repeats=1, n_jobs=n_jobs)
    assert result.runs["best_score"][0] == -1


class FakeClock:
    """Replaces `time.perf_counter`. It advances only when `now` is assigned."""

    now = 0.0

    def __call__(self):
        return FakeClock.now


class SlowRegressor(RegressorMixin, BaseEstimator):
    def __init__(self, x=0.0):
        self.x = x

    def fit(self, X, y):
        FakeClock.now += 2
        self.fitted_ = True
        return self

    def predict(self, X):
        return np.full(len(X), self.x)


def test_optimizer_and_evaluation_times_are_separate_and_cached_trials_keep_theirs(monkeypatch):
    def search_with_overhead(objective, space, budget, seed):
        for x in (0.0, 1.0):
            FakeClock.now += 5
            objective({"x": x})

    monkeypatch.setattr(time, "perf_counter", FakeClock())
    start_time = FakeClock.now
    result = tb.compare(
        SlowRegressor(), UNIT_INTERVAL, *IRIS, ["grid-loop", search_with_overhead], budget=2, repeats=1, n_jobs=1
    )
    assert result.trials["optimizer_seconds"].tolist() == [0, 0, 5, 5]
    assert result.trials["evaluation_seconds"].tolist() == [6, 6, 6, 6]
    assert result.runs["wall_seconds"].tolist() == [12, 22]
    # Fits of 2 s: 6 folds that both strategies share, 2 refits, and 4 for the baseline. Then 10 s of overhead.
    assert FakeClock.now - start_time == 2 * (6 + 2 + 4) + 10


def test_time_budget_includes_optimizer_overhead_and_drops_the_late_trial(monkeypatch):
    def search_with_overhead(objective, space, budget, seed):
        while True:
            FakeClock.now += 1
            objective({"x": 0.5})

    monkeypatch.setattr(time, "perf_counter", FakeClock())
    result = tb.compare(
        make_pipeline(StandardScaler(), SlowRegressor()),
        {"slowregressor__x": uniform(0, 1)},
        *IRIS,
        ["grid-loop"],
        budget="60s",
        repeats=1,
        n_jobs=1,
    )
    assert (result.runs["trials"][0], result.runs["planned"][0], set(result.trials["engine"])) == (6, 6, {"plain"})
    result = tb.compare(
        SlowRegressor(), UNIT_INTERVAL, *IRIS, [search_with_overhead], budget="20s", repeats=1, n_jobs=1
    )
    assert result.runs[["trials", "wall_seconds"]].to_numpy().tolist() == [[2, 14]]


def test_partial_trials_cost_their_fraction_and_are_never_best():
    def run_partial_trials(objective, space, budget, seed):
        good_params = {"C": 10.0, "gamma": 0.1}
        objective(good_params, rows=0.5)
        objective(good_params, folds=1)
        objective(good_params, keep_going=lambda scores: len(scores) < 2)
        objective({"C": 0.01, "gamma": 1e-5})
        objective(good_params)

    result = compare_on_iris([run_partial_trials], budget="9fits", repeats=1)
    assert result.trials["cost"].tolist() == pytest.approx([1 / 2, 1 / 3, 2 / 3, 1])
    assert result.trials["status"].tolist() == ["pruned"] * 3 + ["ok"]
    assert result.trials["best_score"].isna().tolist() == [True, True, True, False]
    assert json.loads(result.runs["best_params"][0])["C"] == 0.01
