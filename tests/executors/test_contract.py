"""The contract of `Executor`, which every executor must satisfy."""

import contextlib
import time
import uuid
from dataclasses import replace

import numpy as np
import psutil
import pytest
from sklearn.datasets import load_iris
from sklearn.svm import SVC

import tunebench as tb
from tunebench.executors.dask import DaskExecutor
from tunebench.executors.process import ProcessExecutor
from tunebench.executors.serial import SerialExecutor
from tunebench.records import Budget, RunKey, RunResult, Trial
from tunebench.search.events import RunPlanned, RunRequest, StepStarted, WorkerError, WorkerLost
from tunebench.search.runner import Runner
from tunebench.strategies.priors import to_space
from tunebench.tasks.arrays import create_dataset
from tunebench.tasks.function_task import FunctionTask
from tunebench.tasks.model_task import ModelTask
from tunebench.tasks.protocol import validate_task

BUDGET = Budget(amount=5, unit="trials")
GRID_SCORES = [0, -0.25, -0.5, -0.75, -1]


@pytest.fixture(scope="module")
def dask_client():
    distributed = pytest.importorskip("distributed")
    addresses = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **addresses) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module", params=["serial", "process", "dask"])
def executor_factory(request):
    if request.param == "dask":
        client = request.getfixturevalue("dask_client")
        return lambda: DaskExecutor(client, versions={}, task_bytes=0)
    return SerialExecutor if request.param == "serial" else lambda: ProcessExecutor(1)


@pytest.fixture(scope="module")
def executor(executor_factory):
    """An executor that the tests share, because starting a worker process takes seconds."""
    with contextlib.closing(executor_factory()) as shared_executor:
        yield shared_executor


def build_function_task(function):
    # A worker caches its task by key, so each task needs a unique name.
    return validate_task(FunctionTask(uuid.uuid4().hex, function, to_space({"x": tb.Float(0, 1)})), BUDGET)


def build_request(task, strategy="grid-loop"):
    strategy = tb.strategy(strategy)
    return RunRequest(RunKey(*task.task.key, strategy.name, 0), strategy, BUDGET, seed=1, split_seed=2)


def submit_run(executor, task, request):
    while not executor.get_slots():
        executor.deliver_events(lambda slot, event: pytest.fail(f"An idle executor delivered {event}."))
    (slot,) = executor.get_slots()
    executor.submit_run(slot, task, request)
    return slot


def collect_events(executor, task, request=None):
    """Execute a run, and return its events."""
    expected_slot, events = submit_run(executor, task, request or build_request(task)), []

    def record_event(slot, event):
        assert slot == expected_slot
        events.append(event)

    while not (events and isinstance(events[-1], RunResult | WorkerError | WorkerLost)):
        executor.deliver_events(record_event)
    assert isinstance(events[-1], RunResult), events[-1]
    return events


def select_trials(events):
    return [event for event in events if isinstance(event, Trial)]


def get_child_processes():
    return set(psutil.Process().children(recursive=True))


def test_executor_trials_equal_those_of_the_runner(executor):
    def search_randomly(objective, space, budget, seed):
        rng = np.random.default_rng(seed)
        for _ in range(budget):
            objective(space.sample(rng))

    def summarize_events(events):
        trials = [(trial.params, trial.status, trial.fold_scores) for trial in select_trials(events)]
        return [type(event) for event in events], trials, events[-1].test_score

    dataset = create_dataset(SVC(), *load_iris(return_X_y=True), None)
    space = to_space({"C": tb.Float(0.01, 10, log=True)})
    task = validate_task(ModelTask(dataset, SVC(), space, model="SVC"), BUDGET)
    request, expected_events = build_request(task, search_randomly), []
    with contextlib.closing(Runner()) as runner:
        runner.run(task, request, expected_events.append)
    assert [trial.status for trial in select_trials(expected_events)] == ["ok"] * 5
    assert summarize_events(collect_events(executor, task, request)) == summarize_events(expected_events)


def test_executor_delivers_events_in_order(executor):
    events = collect_events(executor, build_function_task(lambda x: x))
    plan_index = events.index(RunPlanned(5))
    assert not select_trials(events[:plan_index])
    assert [type(event) for event in events[plan_index + 1 :]] == [StepStarted, Trial] * 5 + [RunResult]
    assert [(trial.trial_index, trial.score) for trial in select_trials(events)] == list(enumerate(GRID_SCORES))
    executor.deliver_events(lambda slot, event: pytest.fail(f"{event} was delivered after the RunResult."))


def test_executor_replays_stored_trials(executor, tmp_path):
    def log_call(x):
        with (tmp_path / "calls").open("a") as file:
            file.write(f"{x} ")
        return x

    task = build_function_task(log_call)
    stored_trials = tuple(select_trials(collect_events(executor, task))[:3])
    (tmp_path / "calls").unlink()
    events = collect_events(executor, task, replace(build_request(task), stored_trials=stored_trials, planned_count=5))
    assert (tmp_path / "calls").read_text() == "0.75 1.0 "
    assert [trial.trial_index for trial in select_trials(events)] == [3, 4]
    assert (events[-1].trial_count, events[-1].error) == (5, None)


def test_executor_reports_a_model_error_as_a_failed_trial(executor):
    events = collect_events(executor, build_function_task(lambda x: 1 / (x - 0.5)))
    trials = select_trials(events)
    assert [trial.status for trial in trials] == ["ok", "ok", "failed", "ok", "ok"]
    assert trials[2].error.startswith("ZeroDivisionError")
    assert "in <lambda>" in trials[2].traceback
    assert events[-1].error is None


def test_executor_reports_a_strategy_error_as_a_failed_run(executor):
    def raise_error(objective, space, budget, seed):
        raise RuntimeError("no surrogate")

    task = build_function_task(lambda x: x)
    assert "RuntimeError: no surrogate" in collect_events(executor, task, build_request(task, raise_error))[-1].error


def test_executor_discards_the_output_of_a_model(executor, capfd):
    events = collect_events(executor, build_function_task(lambda x: print("noise") or x))
    assert [trial.score for trial in select_trials(events)] == GRID_SCORES
    assert capfd.readouterr().out == ""


def test_executor_close_is_idempotent_and_leaves_no_process(executor_factory):
    initial_processes = get_child_processes()
    with contextlib.closing(executor_factory()) as executor:
        collect_events(executor, build_function_task(lambda x: x))
        assert len(get_child_processes() - initial_processes) == (0 if executor.is_synchronous else 1)
        executor.close()
        assert get_child_processes() <= initial_processes


def test_executor_propagates_a_handler_error_and_close_aborts_the_run(executor_factory):
    def raise_on_trial(slot, event):
        if isinstance(event, Trial):
            raise OSError("disk full")

    def deliver_forever():
        while True:
            executor.deliver_events(raise_on_trial)

    initial_processes = get_child_processes()
    task = build_function_task(lambda x: time.sleep(600) if x else x)
    with contextlib.closing(executor_factory()) as executor:
        submit_run(executor, task, build_request(task))
        with pytest.raises(OSError, match="disk full"):
            deliver_forever()
    # A Dask worker reaps the process in another thread. pytest's timeout bounds this loop.
    while get_child_processes() - initial_processes:
        time.sleep(0.02)
