"""Submission of runs to an executor, and storage of their events."""

import math
from collections import Counter
from collections.abc import Sequence

from tunebench.exceptions import ExecutionError
from tunebench.executors.protocol import Executor
from tunebench.records import FAILED_TRIALS_TO_ABANDON, UNTUNED, Budget, RunKey, RunResult, Trial
from tunebench.runtime.seeds import derive_split_seed, derive_strategy_seed
from tunebench.search.events import Event, RunPlanned, RunRequest, WorkerError, WorkerLost
from tunebench.search.runner import UNTUNED_STRATEGY
from tunebench.storage import Store
from tunebench.study.definition import Study
from tunebench.study.run_queue import RepeatKey, RunQueue, get_repeat_key
from tunebench.tasks.protocol import ValidatedTask

BASELINE_BUDGET = Budget(amount=1, unit="trials")
TIMED_RUN_COUNT = 14
"""About this many of a task's first runs each time a fold on both the fast and the plain engine."""
MIN_TIMING_COUNT = 4
"""If a task has fewer runs than this, each run times several folds."""


class StudyCallback:
    """Receives the progress of a study, in the thread that runs it. By default, each method does nothing."""

    def on_runs_queued(self, runs: Sequence[RunKey]) -> None:
        """Handle the queueing of runs. With `until_decided`, this happens once per round.

        Args:
            runs: The new runs, including the baseline runs.
        """

    def on_runs_cancelled(self, runs: Sequence[RunKey]) -> None:
        """Handle the removal of queued runs, because every trial of their task has failed.

        Args:
            runs: The runs that will not start.
        """

    def on_event(self, key: RunKey, event: Event) -> None:
        """Handle an event, after it was passed to the store.

        Args:
            key: The run that emitted the event.
            event: The event. A `RunResult` is the last one of its run.
        """

    def on_no_workers(self) -> None:
        """Handle a poll that found no worker in the cluster. This repeats until a worker joins."""


class Dispatcher:
    """Assigns queued runs to the free slots of an executor, and writes their events to the store."""

    def __init__(
        self, study: Study, tasks: Sequence[ValidatedTask], store: Store, executor: Executor, callback: StudyCallback
    ) -> None:
        self._settings, self._store, self._executor, self._callback = study.settings, store, executor, callback
        self._tasks = {task.task.key: task for task in tasks}
        self._strategies = {strategy.name: strategy for strategy in (*study.strategies, UNTUNED_STRATEGY)}
        self._strategy_count = len(study.strategies)
        self._queue = RunQueue({get_repeat_key(key): machine for key, machine in store.get_finished_runs().items()})
        self._active_runs: dict[str, tuple[RunRequest, str]] = {}
        self._unfinished_counts = Counter[RepeatKey]()

    def execute_runs(self, keys: Sequence[RunKey]) -> None:
        """Block until each of the runs has finished or was cancelled.

        Raises:
            ExecutionError: If a worker or the cluster cannot execute the study.
            StorageError: If the database cannot be written.
        """
        self._callback.on_runs_queued(keys)
        self._queue.add_runs(keys)
        self._unfinished_counts.update(map(get_repeat_key, keys))
        while self._queue or self._active_runs:
            slots = self._executor.get_slots()
            if not slots:
                self._callback.on_no_workers()
            for slot, machine in slots.items():
                if slot not in self._active_runs and (key := self._queue.take_next_run(slot, slots)):
                    request = self._build_request(key)
                    self._active_runs[slot] = request, machine
                    self._executor.submit_run(slot, self._tasks[key[:2]], request)
            self._executor.deliver_events(self._handle_event)
            self._store.commit()

    def _build_request(self, key: RunKey) -> RunRequest:
        settings, is_baseline = self._settings, key.strategy == UNTUNED
        is_deterministic = self._tasks[key[:2]].info.is_deterministic
        return RunRequest(
            key=key,
            strategy=self._strategies[key.strategy],
            budget=BASELINE_BUDGET if is_baseline else settings.budget,
            seed=derive_strategy_seed(settings.seed, key.strategy, key.repeat),
            split_seed=derive_split_seed(settings.seed, key.repeat),
            timeout=settings.trial_timeout,
            timing_count=0 if is_baseline else self._compute_timing_count(key),
            planned_count=self._store.get_planned_count(key),
            stored_trials=self._store.get_trials(key),
            cached_trials=self._store.get_successful_trials(*get_repeat_key(key)) if is_deterministic else {},
        )

    def _compute_timing_count(self, key: RunKey) -> int:
        if self._tasks[key[:2]].info.engine == "plain" or key.repeat * self._strategy_count >= TIMED_RUN_COUNT:
            return 0
        return math.ceil(MIN_TIMING_COUNT / (self._strategy_count * self._settings.repeats))

    def _handle_event(self, slot: str, event: Event) -> None:
        request, machine = self._active_runs[slot]
        key = request.key
        if isinstance(event, Trial):
            self._store.add_trial(key, event, request.split_seed, machine)
            # A synchronous executor returns to the commit in `execute_runs` only at the end of the run.
            if self._executor.is_synchronous:
                self._store.commit()
        elif isinstance(event, RunPlanned):
            self._store.set_planned_count(key, event.trial_count)
        elif isinstance(event, RunResult):
            del self._active_runs[slot]
            self._store.finish_run(key, event, request.split_seed, machine)
            self._store.commit()
            self._unfinished_counts[get_repeat_key(key)] -= 1
            if not self._unfinished_counts[get_repeat_key(key)]:
                self._cancel_task_if_failing(key[:2])
        elif isinstance(event, WorkerLost):
            del self._active_runs[slot]
            self._queue.add_runs([key])
        elif isinstance(event, WorkerError):
            raise ExecutionError(event.message)
        self._callback.on_event(key, event)

    def _cancel_task_if_failing(self, task_key: tuple[str, str]) -> None:
        failed_count, _ = self._store.summarize_failures(*task_key, excluded_strategy=UNTUNED) or (0, "")
        if failed_count >= FAILED_TRIALS_TO_ABANDON:
            cancelled_runs = self._queue.cancel_task(task_key)
            self._unfinished_counts.subtract(map(get_repeat_key, cancelled_runs))
            self._callback.on_runs_cancelled(cancelled_runs)
