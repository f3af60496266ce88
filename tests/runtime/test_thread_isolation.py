"""A search leaves the caller's process unchanged, both while it runs and afterwards."""

import logging
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from joblib import Parallel, delayed
from scipy import stats
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.utils import parallel
from threadpoolctl import threadpool_info, threadpool_limits

import tunebench as tb
from tunebench.runtime.diagnostics import suppress_stdout
from tunebench.runtime.global_random import seed_global_generator
from tunebench.runtime.isolation import limit_threads, suppress_diagnostics

X, y = make_regression(60, 3, random_state=0)
TIMEOUT_SECONDS = 60
LOGGER = logging.getLogger("application")
GLOBAL_RANDOM = np.random.normal.__self__


def run_search(model):
    tb.SearchCV(model, {"alpha": [1.0]}, strategy="grid-loop", random_state=0, refit=False).fit(X, y)


def run_study(model):
    tb.compare(model, {"alpha": [1.0]}, X, y, ["grid-loop"], budget=1, repeats=1, n_jobs=1)


def record_warnings():
    return warnings.catch_warnings(record=True, action="always", category=UserWarning)


def emit_diagnostics(text):
    LOGGER.error(text)
    warnings.warn(text, stacklevel=1)
    print(text)


@contextmanager
def pause_in_thread(target):
    """Run `target` in another thread, and the block while `target` is in the first call of its argument."""
    pause_event, resume_event = threading.Event(), threading.Event()

    def pause_thread():
        pause_event.set()
        assert resume_event.wait(TIMEOUT_SECONDS)

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(target, pause_thread)
        future.add_done_callback(lambda _: pause_event.set())
        try:
            assert pause_event.wait(TIMEOUT_SECONDS)
            assert not future.done(), future.result()
            yield
        finally:
            resume_event.set()
        future.result()


def build_model(pause_thread):
    class NoisyRidge(Ridge):
        def fit(self, X, y):
            GLOBAL_RANDOM.normal()
            pause_thread()
            emit_diagnostics("from the model")
            return super().fit(X, y)

    return NoisyRidge()


@pytest.mark.parametrize("run_function", [run_search, run_study])
def test_search_does_not_affect_other_threads_while_running(run_function, caplog, capsys):
    GLOBAL_RANDOM.seed(5)
    draws = [GLOBAL_RANDOM.normal()]
    with record_warnings() as records, pause_in_thread(lambda pause_thread: run_function(build_model(pause_thread))):
        emit_diagnostics("from the caller")
        draws += [GLOBAL_RANDOM.normal(), GLOBAL_RANDOM.normal()]
    draws.append(GLOBAL_RANDOM.normal())

    assert draws == np.random.RandomState(5).normal(size=4).tolist()
    assert caplog.messages == ["from the caller"]
    assert [str(warning.message) for warning in records] == ["from the caller"]
    output = capsys.readouterr().out
    assert output == "from the caller\n" if run_function is run_study else output.startswith("from the caller\n")


def test_grid_cv_keeps_warning_filters_that_another_thread_adds():
    def run_grid_cv(pause_thread):
        tb.SearchCV(build_model(pause_thread), {"alpha": [1.0]}, strategy="grid-cv", refit=False).fit(X, y)

    with pause_in_thread(run_grid_cv):
        warnings.simplefilter("error", BytesWarning)
    with pytest.raises(BytesWarning):
        warnings.warn("from the caller", BytesWarning, stacklevel=1)


def get_process_state():
    filters = [entry for entry in warnings.filters if entry[0] == "ignore"]
    return np.random.get_bit_generator(), sys.stdout, logging.Logger.isEnabledFor, filters, threadpool_info()


def test_overlapping_scopes_restore_process_state():
    def enter_scopes(pause_thread):
        with suppress_diagnostics(), suppress_stdout(), limit_threads(), seed_global_generator(0):
            GLOBAL_RANDOM.normal()
            pause_thread()
            assert {pool["num_threads"] for pool in threadpool_info()} == {1}

    with threadpool_limits(2):
        expected_state = get_process_state()
        with ExitStack() as second_thread, pause_in_thread(enter_scopes):
            second_thread.enter_context(pause_in_thread(enter_scopes))
        assert get_process_state() == expected_state


def test_suppression_applies_to_joblib_threads_of_the_model(caplog, capsys):
    with record_warnings() as records, suppress_diagnostics(), suppress_stdout():
        Parallel(2, backend="threading")(delayed(emit_diagnostics)("from the model") for _ in range(2))
    assert (caplog.messages, capsys.readouterr().out, records) == ([], "", [])


def test_suppression_applies_to_worker_processes_of_the_model():
    def count_warnings():
        with warnings.catch_warnings(record=True) as records:
            warnings.warn("from the model", stacklevel=1)
        return len(records)

    with suppress_diagnostics():
        assert parallel.Parallel(2)([parallel.delayed(count_warnings)()]) == [0]


def test_seed_global_generator_gives_concurrent_threads_their_own_streams():
    def draw_values(seed):
        with seed_global_generator(seed):
            return [stats.norm.rvs() for _ in range(301)]

    switch_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(3) as pool:
            draws = list(pool.map(draw_values, range(6)))
    finally:
        sys.setswitchinterval(switch_interval)
    assert draws == [np.random.RandomState(seed).normal(size=301).tolist() for seed in range(6)]


def test_seed_global_generator_nests_inside_a_custom_bit_generator():
    original_generator = np.random.get_bit_generator()
    np.random.set_bit_generator(np.random.PCG64(0))
    try:
        draws = [GLOBAL_RANDOM.normal()]
        with seed_global_generator(1):
            draws.append(GLOBAL_RANDOM.normal())
            with seed_global_generator(2):
                draws.append(GLOBAL_RANDOM.normal())
            draws.append(GLOBAL_RANDOM.normal())
        draws.append(GLOBAL_RANDOM.normal())
    finally:
        np.random.set_bit_generator(original_generator)
    caller, outer, inner = (np.random.RandomState(seed) for seed in (np.random.PCG64(0), 1, 2))
    assert draws == [stream.normal() for stream in (caller, outer, inner, outer, caller)]
