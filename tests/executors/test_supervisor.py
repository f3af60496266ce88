"""Crashes, hangs and start-up failures in real worker processes."""

import ctypes
import os
import signal
import sys
import threading
import time
import weakref

import numpy as np
import psutil
import pytest
from scipy.stats import uniform
from sklearn.base import BaseEstimator, RegressorMixin

import tunebench as tb
from tunebench.exceptions import use_command_line_names
from tunebench.executors import supervisor
from tunebench.strategies import Strategy
from tunebench.strategies.priors import to_space
from tunebench.study.definition import Study, resolve_strategies
from tunebench.study.execution import run_study, validate_study
from tunebench.study.settings import Settings
from tunebench.tasks.function_task import FunctionTask

SPACE = {"x": uniform(0, 1)}


def run_grid(function, **settings):
    """Evaluate `function` at 0, 0.5 and 1, and return the statuses and the error of the second trial."""
    result = tb.compare_function(function, SPACE, ["grid-loop"], **{"budget": 3, "repeats": 1, "n_jobs": 2} | settings)
    assert result.runs["status"].tolist() == ["ok"]
    return result.trials["status"].tolist(), result.trials["error"][1]


def test_trial_timeout_stops_a_hang_in_c_code_with_one_job():
    def hang_at_midpoint(x):
        # PyDLL keeps the GIL, so no Python thread or signal handler can run.
        return ctypes.PyDLL(None).sleep(600) if x == 0.5 else x

    assert run_grid(hang_at_midpoint, trial_timeout=2, n_jobs=1) == (["ok", "timeout", "ok"], "Stopped after 2 s.")


def test_supervisor_retries_a_segfault_once_then_fails_the_trial(tmp_path):
    def segfault_at_midpoint(x):
        with (tmp_path / "calls").open("a") as file:
            file.write(f"{x} ")
        return ctypes.string_at(0) if x == 0.5 else x

    assert run_grid(segfault_at_midpoint) == (["ok", "failed", "ok"], "The worker was killed by SIGSEGV.")
    assert (tmp_path / "calls").read_text() == "0.0 0.5 0.5 1.0 "


def test_supervisor_recovers_from_a_single_kill(tmp_path):
    def kill_worker_once(x):
        if x == 0.5 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return x

    assert run_grid(kill_worker_once)[0] == ["ok"] * 3


def test_supervisor_fails_only_the_run_whose_strategy_or_refit_crashes():
    class RefitCrashRegressor(RegressorMixin, BaseEstimator):
        def __init__(self, x=0.25):
            self.x = x

        def fit(self, X, y):
            if self.x == 1 and len(X) == 48:
                os._exit(3)
            return self

        def predict(self, X):
            return np.full(len(X), self.x)

    def exit_process(objective, space, budget, seed):
        os._exit(4)

    X, y = np.zeros((60, 1)), np.linspace(1, 2, 60)
    runs = tb.compare(
        RefitCrashRegressor(), SPACE, X, y, ["grid-loop", exit_process, "random-cv"], budget=2, repeats=1, n_jobs=2
    ).runs
    assert runs["status"].tolist() == ["failed", "failed", "ok"]
    assert runs["error"][:2].tolist() == [
        "The refit failed. The worker exited with status 3.",
        "The run failed. The worker exited with status 4.",
    ]


def test_worker_discards_output_and_exits_with_the_study(capfd):
    initial_processes = psutil.Process().children()
    assert run_grid(lambda x: os.write(1, b"noise") + os.write(2, b"noise"))[0] == ["ok"] * 3
    assert capfd.readouterr() == ("", "")
    assert set(psutil.Process().children()) <= set(initial_processes)


def test_pickling_error_names_the_argument_or_the_flag():
    lock = threading.Lock()
    with pytest.raises(tb.TunebenchError, match=r"cannot be sent to a worker.*n_jobs=1"):
        run_grid(lambda x: lock.locked())
    with use_command_line_names(), pytest.raises(tb.TunebenchError, match="use --jobs 1 without --trial-timeout"):
        run_grid(lambda x: lock.locked())


def return_argument(x):
    """Defined in this module, which pytest imports without adding it to `sys.path`."""
    return x


def test_worker_receives_an_unimportable_function_by_value():
    assert run_grid(return_argument)[0] == ["ok"] * 3


def test_worker_startup_failure_raises_execution_error(monkeypatch):
    monkeypatch.setattr("tunebench.executors.supervisor.BOOTSTRAP_CODE", "raise SystemExit(5)")
    with pytest.raises(tb.ExecutionError, match=r"A worker cannot start grid-loop. The worker exited with status 5"):
        run_grid(lambda x: x)


def test_worker_startup_error_shows_its_traceback(monkeypatch, tmp_path):
    (tmp_path / "psutil.py").write_text("raise ImportError('broken installation')")
    # The path is also longer than any platform's command line.
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path, "x" * 200_000])
    with pytest.raises(tb.ExecutionError, match=r"(?s)status 1.*Traceback.*psutil\.py.*broken installation"):
        run_grid(lambda x: x)


@pytest.mark.parametrize("settings", [{"n_jobs": 1}, {"n_jobs": 1, "budget": "1000s"}, {"n_jobs": 2}])
def test_system_exit_in_a_fit_fails_one_trial(settings):
    def run_search(objective, space, budget, seed):
        for x in (0.0, 0.5, 1.0):
            objective({"x": x})

    strategy = Strategy("search", run_search, plans_ahead=True)
    result = tb.compare_function(lambda x: sys.exit(3) if 0 < x < 1 else x, SPACE, [strategy], repeats=1, **settings)
    assert result.trials["status"].tolist() == ["ok", "failed", "ok"]
    assert "SystemExit(3)" in result.trials["error"][1]


def test_supervisor_keeps_the_planned_count_after_a_crash(tmp_path):
    def run_search(objective, space, budget, seed):
        with (tmp_path / "plans").open("a") as file:
            file.write(f"{budget} ")
        objective({"x": 0.0})
        os._exit(1)

    def log_call(x):
        with (tmp_path / "calls").open("a") as file:
            file.write(".")
        return x

    strategy = Strategy("search", run_search, plans_ahead=True)
    runs = tb.compare_function(log_call, SPACE, [strategy], budget="1000s", repeats=1, n_jobs=2).runs
    assert (tmp_path / "plans").read_text().split() == [str(runs["planned"][0])] * 2
    assert len((tmp_path / "calls").read_text()) == 8 + 1  # one pilot, and one trial


@pytest.mark.parametrize(("warm_up", "trial_count"), [(0, 1), (2, 0)])
def test_trial_timeout_stops_a_hanging_optimizer(monkeypatch, warm_up, trial_count):
    def run_search(objective, space, budget, seed):
        objective(space.sample(np.random.default_rng(0)))
        ctypes.PyDLL(None).sleep(600)

    monkeypatch.setattr(supervisor, "MIN_OPTIMIZER_TIMEOUT_SECONDS", 1)
    strategy = Strategy("search", run_search, warm_up=warm_up)
    runs = tb.compare_function(lambda x: x, SPACE, [strategy], repeats=1, n_jobs=1, trial_timeout=1).runs
    assert runs[["status", "trials"]].to_numpy().tolist() == [["failed", trial_count]]
    assert runs["error"][0].startswith("The optimiser timed out.")


def test_trial_timeout_stops_a_hanging_option_check(monkeypatch):
    monkeypatch.setattr(supervisor, "MIN_OPTIMIZER_TIMEOUT_SECONDS", 1)
    strategy = Strategy("search", lambda *_, seconds: time.sleep(seconds), warm_up=1, options={"seconds": 600})
    with pytest.raises(tb.ConfigError, match=r"options of 'search' do not work\. The optimiser timed out"):
        tb.compare_function(lambda x: x, SPACE, [strategy], trial_timeout=1)


def test_trial_timeout_allows_a_slower_optimizer_step():
    def run_search(objective, space, budget, seed):
        time.sleep(1.5)
        objective({"x": 0.0})

    runs = tb.compare_function(lambda x: x, SPACE, [run_search], repeats=1, n_jobs=1, trial_timeout=0.75).runs
    assert runs["status"].tolist() == ["ok"]


def test_worker_frees_the_previous_task():
    class InstanceCounter:
        def __call__(self, x):
            instances = vars(sys).setdefault("live_instances", weakref.WeakSet())
            instances.add(self)
            return len(instances)

    tasks = tuple(FunctionTask(name, InstanceCounter(), to_space(SPACE)) for name in "abc")
    settings = Settings.parse({"budget": 1, "repeats": 2, "jobs": 1, "trial_timeout": 600})
    study = Study(tasks, resolve_strategies(["grid-loop"]), settings)
    assert run_study(study, validate_study(study), None).runs["best_score"].tolist() == [-1] * 6


def test_worker_reports_a_task_that_it_cannot_unpickle():
    class UnloadableFunction:
        def __call__(self, x):
            return x

        def __reduce__(self):
            return int, ("not a number",)

    with pytest.raises(tb.ExecutionError, match=r"(?s)A worker cannot load the study\. ValueError.*Traceback"):
        run_grid(UnloadableFunction())
