"""Supervision of one worker process, so that a fit that hangs or crashes fails one trial and not the study."""

import contextlib
import marshal
import pickle
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from tunebench.exceptions import TunebenchError, format_error
from tunebench.executors.pickling import serialize_for_worker
from tunebench.executors.watchdog import Step, Watchdog
from tunebench.executors.worker_process import WorkerProcess, describe_exit_code
from tunebench.records import RunResult, Trial
from tunebench.search.events import Event, RunPlanned, RunRequest, StepStarted, WorkerError
from tunebench.search.user_errors import USER_CODE_ERRORS

# The worker never imports the caller's __main__, which may have no guard. It reads sys.path from its input, because a
# command line has a length limit. With closefd=False, the parent sees the pipe close only once the exit code is set.
BOOTSTRAP_CODE = (
    "import marshal, os, sys; requests = open(os.dup(0), 'rb', closefd=False); "
    "sys.path[:] = marshal.load(requests); "
    "from tunebench.executors.worker import serve_requests; serve_requests(int(sys.argv[1]), requests)"
)

MAX_CRASH_COUNT = 3
"""Crashes allowed in one step. Only a strategy that ignores its seed repeats a step that is stored as failed."""
MIN_STARTUP_TIMEOUT_SECONDS = 300
"""Seconds for starting Python, loading the task and importing libraries, which is slow on a network file system."""
MIN_OPTIMIZER_TIMEOUT_SECONDS = 20
"""Seconds for one step of the optimiser. Its cost is unrelated to that of a fit, so a small timeout does not apply."""
OPTIMIZER_TIMEOUT_MULTIPLIER = 10
"""A step may also take this multiple of the run's slowest one, since a surrogate model slows down as trials accrue."""


class _RunState:
    """What a run has reported so far, which a restarted worker resumes from."""

    def __init__(self, request: RunRequest) -> None:
        self._request = request
        self._trials = list(request.stored_trials)
        self._planned_count = request.planned_count
        self._max_optimizer_seconds = max((trial.optimizer_seconds for trial in request.stored_trials), default=0.0)

    def record_event(self, event: Event) -> None:
        if isinstance(event, Trial):
            self._trials[event.trial_index :] = [event]
            self._max_optimizer_seconds = max(self._max_optimizer_seconds, event.optimizer_seconds)
        elif isinstance(event, RunPlanned):
            self._planned_count = event.trial_count

    def build_request(self) -> RunRequest:
        return replace(self._request, stored_trials=tuple(self._trials), planned_count=self._planned_count)

    def build_failure(self, error: str) -> RunResult:
        return RunResult(len(self._trials), self._planned_count or 0, error=error)

    def build_step(self, event: Event | None) -> Step:
        """Return the step that follows `event`, or the start-up step for None."""
        timeout = self._request.timeout
        if isinstance(event, StepStarted):
            return Step(event.fallback, timeout and timeout * event.timeout_multiplier)
        min_timeout = MIN_STARTUP_TIMEOUT_SECONDS if event is None else MIN_OPTIMIZER_TIMEOUT_SECONDS
        timeout = timeout and max(timeout, min_timeout, OPTIMIZER_TIMEOUT_MULTIPLIER * self._max_optimizer_seconds)
        return Step(self.build_failure("The run failed."), timeout, is_load_adjusted=True)


class Supervisor:
    """Executes runs in a worker process, and restarts the process when it dies. Only `close` is thread-safe."""

    def __init__(self) -> None:
        self._process: WorkerProcess | None = None
        self._loaded_task_key: tuple[str, str] | None = None
        self._lock = threading.Lock()
        self._is_closed = False

    def execute_run(self, request: RunRequest, serialize_task: Callable[[], bytes]) -> Iterator[Event]:
        """Execute a run, and resume it after each crash or timeout.

        Args:
            request: The run to execute.
            serialize_task: Returns the pickled `ValidatedTask`. It is called only if the worker lacks the task.

        Yields:
            The run's events. The last is a `RunResult` or a `WorkerError`, unless `close` is called first.
        """
        try:
            yield from self._execute_with_restarts(request, serialize_task)
        except USER_CODE_ERRORS as error:
            # This runs in a background thread, where an exception would not reach the dispatcher.
            yield WorkerError(str(error) if isinstance(error, TunebenchError) else format_error(error))

    def _execute_with_restarts(self, request: RunRequest, serialize_task: Callable[[], bytes]) -> Iterator[Event]:
        state, crash_counts = _RunState(request), Counter[object]()
        while not self._is_closed:
            process, event = self._ensure_process(), None
            with Watchdog(process, state.build_step(None)) as watchdog:
                for event in self._stream_events(process, state.build_request(), serialize_task):
                    if isinstance(event, RunResult | WorkerError):
                        break
                    state.record_event(event)
                    watchdog.step = state.build_step(event)
                    yield event
            if isinstance(event, RunResult | WorkerError):
                yield event
                return
            step, self._process = watchdog.step, None
            exit_code, startup_output = process.reap()
            step_key = _get_step_key(step)
            crash_counts[step_key] += 1
            # The first crash may have an external cause, so each step is retried once.
            if self._is_closed or (crash_counts[step_key] == 1 and not step.is_timed_out):
                continue
            cause = f"Stopped after {step.timeout:g} s." if step.is_timed_out else describe_exit_code(exit_code)
            if event is None:
                yield WorkerError(f"A worker cannot start {request.key.strategy}. {cause}\n{startup_output}".rstrip())
                return
            outcome = _build_outcome(step, cause)
            if crash_counts[step_key] > MAX_CRASH_COUNT:
                outcome = state.build_failure(f"The strategy does not repeat its trials after a restart. {cause}")
            yield outcome
            if isinstance(outcome, RunResult):
                return
            state.record_event(outcome)

    def close(self) -> None:
        """Kill the worker process and refuse further runs."""
        with self._lock:
            self._is_closed = True
            if (process := self._process) is not None:
                process.kill()

    def release_worker(self) -> None:
        """Terminate an idle worker process and close its pipes. A later run starts a new process."""
        process, self._process = self._process, None
        if process is not None:
            process.reap()

    def _ensure_process(self) -> WorkerProcess:
        with self._lock:
            if self._process is None:
                self._process, self._loaded_task_key = WorkerProcess(BOOTSTRAP_CODE), None
                if self._is_closed:
                    self._process.kill()
            return self._process

    def _stream_events(
        self, process: WorkerProcess, request: RunRequest, serialize_task: Callable[[], bytes]
    ) -> Iterator[Event]:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            self._send_request(process, request, serialize_task)
            while True:
                yield pickle.load(process.stdout)

    def _send_request(self, process: WorkerProcess, request: RunRequest, serialize_task: Callable[[], bytes]) -> None:
        if self._loaded_task_key is None:
            marshal.dump([str(entry) for entry in sys.path], process.stdin)
            process.stdin.flush()
        pickled_task = None if self._loaded_task_key == request.key[:2] else serialize_task()
        pickle.dump((pickled_task, serialize_for_worker(request)), process.stdin)
        process.stdin.flush()
        self._loaded_task_key = request.key[:2]


def _get_step_key(step: Step) -> object:
    """Return a key that identifies the same step across restarts of a run."""
    fallback = step.fallback
    return fallback.trial_index if isinstance(fallback, Trial) else (fallback.trial_count, fallback.error)


def _build_outcome(step: Step, cause: str) -> Trial | RunResult:
    """Return what to record for a step whose worker died of `cause`."""
    fallback = step.fallback
    if isinstance(fallback, Trial):
        elapsed_seconds = time.monotonic() - step.start_time
        return fallback._replace(
            status="timeout" if step.is_timed_out else "failed", evaluation_seconds=elapsed_seconds, error=cause
        )
    if step.is_timed_out and step.is_load_adjusted:
        return fallback._replace(error=f"The optimiser timed out. {cause}")
    return fallback._replace(error=fallback.error and f"{fallback.error} {cause}")
