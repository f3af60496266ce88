"""`DaskExecutor` with real scheduler and worker processes, on the loopback interface."""

import contextlib
import importlib
import os
import pickle
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from scipy.stats import loguniform, uniform
from sklearn.datasets import load_iris
from sklearn.svm import SVC

import tunebench as tb
from tunebench.records import RunResult, Trial
from tunebench.strategies.priors import to_space
from tunebench.study.definition import Study, resolve_strategies
from tunebench.study.dispatcher import StudyCallback
from tunebench.study.execution import run_study, validate_study
from tunebench.study.settings import Settings
from tunebench.tasks.function_task import FunctionTask

distributed = pytest.importorskip("distributed")

SPACE = {"x": uniform(0, 1)}
DETERMINISTIC_COLUMNS = ["strategy", "repeat", "trial", "params", "status", "score"]
STARTUP_TIMEOUT_SECONDS = 120


def find_free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"tcp://127.0.0.1:{server.getsockname()[1]}"


class SubprocessCluster:
    """A scheduler and one worker, each in its own process."""

    def __init__(self, directory):
        self.address = find_free_address()
        self._directory, self._processes = directory, []
        self.scheduler = self._start_process("scheduler", "--port", self.address.rpartition(":")[2])
        self.worker = self.start_worker()
        self.client = distributed.Client(self.address, timeout=STARTUP_TIMEOUT_SECONDS, set_as_default=False)
        self.wait_for_workers(1)

    def start_worker(self, **environment):
        return self._start_process("worker", self.address, "--nthreads", "1", "--no-nanny", **environment)

    def wait_for_workers(self, worker_count):
        deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
        while len(self.client.nthreads()) != worker_count:
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def close(self):
        self.client.close(timeout=2)
        for process in self._processes:
            process.kill()
            process.wait()

    def _start_process(self, *arguments, **environment):
        network_arguments = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *network_arguments],
            cwd=self._directory,
            env=os.environ | environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._processes.append(process)
        return process


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A shared cluster. Each test leaves it with one worker."""
    with contextlib.closing(SubprocessCluster(tmp_path_factory.mktemp("cluster"))) as shared_cluster:
        yield shared_cluster


@pytest.fixture
def adaptive_client():
    """A client of a cluster in this process, which has no worker until a task is pending."""
    addresses = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=0, threads_per_worker=1, processes=False, **addresses) as local_cluster,
        distributed.Client(local_cluster, set_as_default=False) as client,
    ):
        local_cluster.adapt(minimum=0, maximum=1, interval="100ms")
        yield client


def test_dask_trials_equal_serial_trials_by_address_and_by_client(cluster):
    data, space = load_iris(return_X_y=True), {"C": loguniform(0.01, 100)}

    def compute_trials(**settings):
        result = tb.compare(SVC(), space, *data, ["grid-cv", "bayes-opt"], budget=7, repeats=2, **settings)
        return result.trials[DETERMINISTIC_COLUMNS]

    expected = compute_trials(n_jobs=1)
    assert compute_trials(scheduler=cluster.address).equals(expected)
    assert compute_trials(scheduler=cluster.client).equals(expected)
    assert cluster.client.status == "running"
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.Process(cluster.worker.pid).children())


def test_dask_sends_the_task_and_user_modules_once_per_worker(cluster, tmp_path, monkeypatch):
    def record_submission(function, *args, **kwargs):
        submitted_functions.append(function)
        return original_submit(function, *args, **kwargs)

    (tmp_path / "client_only_module.py").write_text("def square(x):\n    return x * x\n")
    monkeypatch.syspath_prepend(tmp_path)
    submitted_functions, original_submit = [], cluster.client.submit
    monkeypatch.setattr(cluster.client, "submit", record_submission)
    function = importlib.import_module("client_only_module").square
    runs = tb.compare_function(function, SPACE, ["grid-loop"], budget=2, repeats=3, scheduler=cluster.client).runs
    assert runs["best_score"].tolist() == [0, 0, 0]
    assert (submitted_functions.count(bytes), len(submitted_functions)) == (1, 4)


def test_dask_resumes_the_run_of_a_lost_worker_on_a_new_one(cluster, tmp_path):
    call_log = tmp_path / "calls"
    call_log.touch()

    def block_on_eighth_call(x):
        with call_log.open("a") as file:
            file.write(".")
        if len(call_log.read_text()) == 8:
            time.sleep(600)
        return x

    settings = {"strategies": ["optuna"], "budget": 12, "repeats": 2}
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(
            tb.compare_function, block_on_eighth_call, SPACE, scheduler=cluster.address, out=tmp_path, **settings
        )
        # Dask sends events in batches, so a trial that has ended may not be stored yet.
        while not future.done() and (len(call_log.read_text()) < 8 or len(tb.load(tmp_path).trials) < 7):
            time.sleep(0.1)
        cluster.worker.kill()
        cluster.worker = cluster.start_worker()
        trials = future.result(timeout=STARTUP_TIMEOUT_SECONDS).trials
    expected = tb.compare_function(lambda x: x, SPACE, n_jobs=1, **settings).trials
    assert trials[DETERMINISTIC_COLUMNS].equals(expected[DETERMINISTIC_COLUMNS])
    # Restarting the run without its stored trials would repeat 8 calls.
    assert len(call_log.read_text()) < 24 + 8


def test_dask_crash_or_hang_fails_one_trial(cluster):
    def hang_or_exit(x):
        return x if x == 0 else os._exit(1) if x == 1 else time.sleep(600)

    result = tb.compare_function(
        hang_or_exit, SPACE, ["grid-loop"], budget=3, repeats=1, trial_timeout=2, scheduler=cluster.client
    )
    assert result.trials["status"].tolist() == ["ok", "timeout", "failed"]


def test_dask_rejects_a_worker_with_other_library_versions(cluster, tmp_path):
    metadata_path = tmp_path / "optuna-0.1.dist-info" / "METADATA"
    metadata_path.parent.mkdir()
    metadata_path.write_text("Name: optuna\nVersion: 0.1\n")
    worker = cluster.start_worker(PYTHONPATH=str(tmp_path))
    try:
        cluster.wait_for_workers(2)
        with pytest.raises(tb.ExecutionError, match=r"has optuna 0\.1, not"):
            tb.compare_function(abs, SPACE, ["optuna"], scheduler=cluster.address)
    finally:
        worker.kill()
        cluster.wait_for_workers(1)


def test_dask_raises_when_the_scheduler_dies(tmp_path):
    def kill_scheduler(x):
        psutil.Process(scheduler_pid).kill()
        time.sleep(600)

    with contextlib.closing(SubprocessCluster(tmp_path)) as private_cluster:
        scheduler_pid = private_cluster.scheduler.pid
        with pytest.raises(tb.ExecutionError, match="Lost the connection to the Dask scheduler"):
            tb.compare_function(kill_scheduler, SPACE, ["grid-loop"], scheduler=private_cluster.address)


def test_dask_raises_when_the_scheduler_is_unreachable(monkeypatch):
    monkeypatch.setattr("tunebench.executors.dask.CONNECT_TIMEOUT_SECONDS", 0.5)
    with pytest.raises(tb.ExecutionError, match="Cannot connect to a Dask scheduler"):
        tb.compare_function(abs, SPACE, ["optuna"], scheduler=find_free_address())


def test_dask_scales_from_zero_and_recovers_lost_messages(adaptive_client, monkeypatch):
    subscribe_topic = adaptive_client.subscribe_topic

    def subscribe_with_losses(topic, handler):
        def handle_message(message):
            _, (_, event) = pickle.loads(message[1])
            # One run loses a trial, and the other only its last message.
            is_lost_trial = isinstance(event, Trial) and event.trial_index == 2
            if not (is_lost_trial or (isinstance(event, RunResult) and event.trial_count == 1)):
                handler(message)

        subscribe_topic(topic, handle_message)

    def run_single_trial(objective, space, budget, seed):
        objective({"x": 0.5})

    monkeypatch.setattr(adaptive_client, "subscribe_topic", subscribe_with_losses)
    strategies = ["grid-loop", run_single_trial]
    result = tb.compare_function(lambda x: x, SPACE, strategies, budget=5, repeats=1, scheduler=adaptive_client)
    assert result.trials["score"].tolist() == [0, -0.25, -0.5, -0.75, -1, -0.5]
    assert result.runs["status"].tolist() == ["ok", "ok"]


def test_dask_frees_the_data_of_the_previous_task(adaptive_client):
    class DataCounter(StudyCallback):
        def on_event(self, key, event):
            if isinstance(event, RunResult):
                data_counts.append(sum(name.startswith("bytes") for name in list(adaptive_client.futures)))

    data_counts = []
    tasks = tuple(FunctionTask(name, lambda x: x, to_space(SPACE)) for name in "abc")
    study = Study(tasks, resolve_strategies(["grid-loop"]), Settings(budget=1, repeats=1))
    run_study(study, validate_study(study), None, adaptive_client, DataCounter())
    assert data_counts == [1, 1, 1]
