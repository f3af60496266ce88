"""Resuming, extending and interrupting a stored study."""

import contextlib
import json
import signal
import sys
import time

import pytest
from scipy.stats import loguniform, uniform
from sklearn.datasets import load_iris
from sklearn.svm import SVC

import tunebench as tb
from tunebench.search.objective import BudgetedObjective
from tunebench.study import definition
from tunebench.study.result import Result

X, y = load_iris(return_X_y=True)
UNIT_INTERVAL = {"x": uniform(0, 1)}


@pytest.fixture(autouse=True)
def disabled_report(monkeypatch):
    monkeypatch.setattr(Result, "write_report", lambda self, n_jobs: None)


@pytest.fixture
def evaluated_indices(monkeypatch):
    """The indices of the trials that were evaluated, rather than replayed."""

    def record_index(objective, params, trial, *arguments):
        indices.append(trial.trial_index)
        return evaluate_trial(objective, params, trial, *arguments)

    indices, evaluate_trial = [], BudgetedObjective._evaluate_trial
    monkeypatch.setattr("tunebench.search.runner.warm_up_strategy", lambda strategy, emit: None)
    monkeypatch.setattr(BudgetedObjective, "_evaluate_trial", record_index)
    return indices


def compare_on_iris(output_directory, **changes):
    arguments = {"estimator": SVC(), "space": {"C": loguniform(0.1, 10)}, "X": X, "y": y, "strategies": ["random-cv"]}
    return tb.compare(**arguments | {"budget": 3, "repeats": 1, "n_jobs": 1, "out": output_directory} | changes)


def test_resume_adds_repeats_and_strategies_without_reevaluating(tmp_path, evaluated_indices):
    initial_trials = compare_on_iris(tmp_path).trials
    evaluated_indices.clear()
    extended_trials = compare_on_iris(tmp_path, strategies=["random-cv", "optuna"], repeats=2).trials
    assert len(evaluated_indices) == 3 * 3 + 1  # three new runs, and the baseline in the new repeat
    assert extended_trials[:3].equals(initial_trials)
    assert extended_trials["params"].equals(
        compare_on_iris(None, strategies=["random-cv", "optuna"], repeats=2).trials["params"]
    )


def test_resume_with_fewer_runs_keeps_the_stored_ones(tmp_path):
    expected_trials = compare_on_iris(tmp_path, strategies=["random-cv", "optuna"], repeats=2).trials
    assert compare_on_iris(tmp_path, strategies=["optuna"]).trials.equals(expected_trials)


@pytest.mark.parametrize("name", ["optuna", "skopt", "optuna-hyperband", "halving-random"])
def test_resume_replays_an_interrupted_run_with_its_times(tmp_path, evaluated_indices, monkeypatch, name):
    expected_trials = compare_on_iris(None, strategies=[name], budget=12).trials
    record_trial = BudgetedObjective._record_trial

    def record_and_interrupt(objective, params, trial):
        record_trial(objective, params, trial)
        if trial.trial_index == 9:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(BudgetedObjective, "_record_trial", record_and_interrupt)
        with pytest.raises(KeyboardInterrupt):
            compare_on_iris(tmp_path, strategies=[name], budget=12)
    partial_result = tb.load(tmp_path)
    assert partial_result.verdict.partial
    evaluated_indices.clear()
    resumed_trials = compare_on_iris(tmp_path, strategies=[name], budget=12).trials
    assert evaluated_indices == list(range(10, len(expected_trials)))
    assert resumed_trials[:10].equals(partial_result.trials)
    assert resumed_trials[["params", "status", "score"]].equals(expected_trials[["params", "status", "score"]])


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        ({"budget": 4}, "budget: 3 trials there, 4 trials here"),
        ({"seed": 1}, "seed: 0 there, 1 here"),
        ({"cv": 4}, "cv: 3 there, 4 here"),
        ({"scoring": "f1_macro"}, "scoring"),
        ({"engine": "plain"}, "engine"),
        ({"X": X + (X == 5.1)}, "data of data changed"),
        ({"y": y[::-1]}, "data of data changed"),
        ({"estimator": SVC(gamma=2)}, "estimator SVC on data changed"),
        ({"space": {"C": uniform(0.1, 9.9)}}, "space of SVC on data changed"),
        ({"strategies": [tb.strategy("grid-loop", label="random-cv")]}, "strategy random-cv changed"),
    ],
)
def test_resume_rejects_a_different_study_and_names_the_difference(tmp_path, change, expected_message):
    compare_on_iris(tmp_path)
    database_bytes = (tmp_path / "study.db").read_bytes()
    with pytest.raises(tb.StorageError, match=expected_message):
        compare_on_iris(tmp_path, **change)
    assert (tmp_path / "study.db").read_bytes() == database_bytes


def test_resume_rejects_other_library_versions(tmp_path, monkeypatch):
    compare_on_iris(tmp_path)
    get_versions = definition.get_versions
    monkeypatch.setattr(definition, "get_versions", lambda modules: get_versions(modules) | {"scikit-learn": "99"})
    with pytest.raises(tb.StorageError, match=r"version of scikit-learn: .* there, 99 here"):
        compare_on_iris(tmp_path)


def test_resume_rejects_a_changed_function(tmp_path):
    def build_parabola(offset):
        return lambda x: (x - offset) ** 2

    for offset in (0.2, 0.2):
        tb.compare_function(
            build_parabola(offset), UNIT_INTERVAL, ["random-cv"], budget=2, repeats=1, n_jobs=1, out=tmp_path
        )
    with pytest.raises(tb.StorageError, match="function <lambda> changed"):
        tb.compare_function(
            build_parabola(0.3), UNIT_INTERVAL, ["random-cv"], budget=2, repeats=1, n_jobs=1, out=tmp_path
        )


def evaluate_worst_point(objective, space, budget, seed):
    objective({"x": 1.0})


def test_until_decided_eliminates_a_worse_strategy_and_stops_early(tmp_path, evaluated_indices):
    def run_study():
        strategies = ["random-cv", "optuna-qmc", evaluate_worst_point]
        settings = {"budget": 8, "repeats": 30, "margin": 0.02, "until_decided": True, "n_jobs": 1, "out": tmp_path}
        return tb.compare_function(lambda x: x, UNIT_INTERVAL, strategies, **settings)

    result = run_study()
    repeat_counts = result.runs.groupby("strategy").size()
    assert repeat_counts["evaluate_worst_point"] == 8 < repeat_counts["random-cv"]
    assert not result.verdict.partial
    evaluated_indices.clear()
    assert run_study().runs.equals(result.runs)
    assert not evaluated_indices


def test_until_decided_stops_at_the_first_round_with_a_winner():
    strategies = ["random-cv", evaluate_worst_point]
    result = tb.compare_function(
        lambda x: x, UNIT_INTERVAL, strategies, budget=8, repeats=30, until_decided=True, n_jobs=1
    )
    assert (result.verdict.outcome, result.verdict.recommended, len(result.runs)) == ("winner", "random-cv", 16)


def test_stored_params_are_json_that_preserves_types():
    space = {"x": [0, False, None, (1, 2), "0"]}
    trials = tb.compare_function(lambda x: 1, space, ["grid-loop"], budget=5, repeats=1, n_jobs=1).trials
    assert [repr(json.loads(params)["x"]) for params in trials["params"]] == ["0", "False", "None", "[1, 2]", "'0'"]


def test_study_propagates_an_interrupt_that_the_model_suppresses(tmp_path):
    def suppress_interrupt(x):
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        return x

    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        tb.compare_function(suppress_interrupt, UNIT_INTERVAL, ["grid-loop"], n_jobs=1, out=tmp_path)
    assert signal.signal(signal.SIGINT, previous_handler) is signal.default_int_handler
    assert tb.load(tmp_path).trials.empty


def test_study_propagates_system_exit_from_a_signal_handler(tmp_path):
    def send_sigterm(x):
        signal.raise_signal(signal.SIGTERM)
        return x

    previous_handler = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        with pytest.raises(SystemExit, match="143"):
            tb.compare_function(send_sigterm, UNIT_INTERVAL, ["grid-loop"], n_jobs=1, out=tmp_path)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    assert tb.load(tmp_path).trials.empty


def test_resume_with_a_time_budget_keeps_the_plan_and_the_stored_trials(tmp_path, monkeypatch):
    clock = {"now": 0.0, "trial_seconds": 1.0, "replay_seconds": 0.0, "interrupt_at": 21}
    record_trial = BudgetedObjective._record_trial

    def evaluate_slowly(x):
        time.advance_clock()
        return x

    def record_or_interrupt(objective, params, trial):
        record_trial(objective, params, trial)
        if trial.trial_index == clock["interrupt_at"]:
            raise KeyboardInterrupt

    def initialize_slowly(objective, *arguments):
        initialize_objective(objective, *arguments)
        clock["now"] += clock["replay_seconds"]

    def run_study():
        return tb.compare_function(
            evaluate_slowly, UNIT_INTERVAL, ["grid-loop"], budget="45s", repeats=1, n_jobs=1, out=tmp_path
        )

    initialize_objective = BudgetedObjective.__init__
    # An attribute of a library's module is not part of the checksum of `evaluate_slowly`, so its speed can change.
    monkeypatch.setattr(time, "advance_clock", lambda: clock.update(now=clock["now"] + clock["trial_seconds"]), False)
    monkeypatch.setattr(time, "perf_counter", lambda: clock["now"])
    monkeypatch.setattr(BudgetedObjective, "_record_trial", record_or_interrupt)
    monkeypatch.setattr(BudgetedObjective, "__init__", initialize_slowly)
    with pytest.raises(KeyboardInterrupt):
        run_study()
    stored_trials = tb.load(tmp_path).trials
    # A new pilot would plan 15 trials, and the first step of the replay takes longer than the whole budget.
    clock.update(trial_seconds=2.0, replay_seconds=100.0, interrupt_at=None)
    result = run_study()
    assert len(stored_trials) == 22
    assert result.trials[:22].equals(stored_trials)
    assert result.runs[["planned", "trials"]].to_numpy().tolist() == [[31, 31]]
