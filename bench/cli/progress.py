"""The progress of a study: a bar with the remaining time on a terminal, and periodic lines otherwise."""

import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from statistics import median
from typing import Self, override

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from tunebench.cli.terminal import create_console, print_line
from tunebench.records import UNTUNED, RunKey, RunResult, Trial
from tunebench.report.formatting import format_duration
from tunebench.search.events import Event, StepStarted
from tunebench.study.dispatcher import StudyCallback

SLOW_TRIAL_FACTOR = 10
SLOW_TRIAL_SECONDS = 5
"""A trial is slow once it exceeds both this and `SLOW_TRIAL_FACTOR` times the median trial time of its task."""
MEDIAN_WINDOW_SIZE = 200
STATUS_INTERVAL_SECONDS = 10
REFRESH_INTERVAL_SECONDS = 0.25

type TaskKey = tuple[str, str]


class ProgressCallback(StudyCallback):
    """Displays progress while used as a context manager. It has its own thread, as a trial can block the main one."""

    def __init__(self) -> None:
        self._pending_counts, self._finished_counts = Counter[TaskKey](), Counter[TaskKey]()
        self._total_run_seconds = defaultdict[TaskKey, float](float)
        self._recent_trial_seconds: dict[TaskKey, deque[float]] = {}
        self._run_start_times: dict[RunKey, float] = {}
        self._active_trials: dict[RunKey, tuple[float, str]] = {}
        self._printed_message_ids: set[object] = set()
        self._start_time = time.monotonic()
        self._lock, self._stop_event = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._display_progress, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._stop_event.set()
        self._thread.join()

    @override
    def on_runs_queued(self, runs: Sequence[RunKey]) -> None:
        with self._lock:
            self._pending_counts.update(key[:2] for key in runs if key.strategy != UNTUNED)

    @override
    def on_runs_cancelled(self, runs: Sequence[RunKey]) -> None:
        with self._lock:
            self._pending_counts.subtract(key[:2] for key in runs if key.strategy != UNTUNED)

    @override
    def on_no_workers(self) -> None:
        self._print_once("no workers", "The cluster has no workers. Waiting for one to join.")

    @override
    def on_event(self, key: RunKey, event: Event) -> None:
        task_key, now = key[:2], time.monotonic()
        with self._lock:
            run_start_time = self._run_start_times.setdefault(key, now)
            self._active_trials.pop(key, None)
            if isinstance(event, StepStarted) and isinstance(event.fallback, Trial):
                self._active_trials[key] = now, event.fallback.params
            elif isinstance(event, Trial):
                recent_seconds = self._recent_trial_seconds.setdefault(task_key, deque(maxlen=MEDIAN_WINDOW_SIZE))
                recent_seconds.append(event.evaluation_seconds)
            elif isinstance(event, RunResult):
                del self._run_start_times[key]
                self._total_run_seconds[task_key] += now - run_start_time
                if key.strategy != UNTUNED:
                    self._pending_counts[task_key] -= 1
                    self._finished_counts[task_key] += 1

    def _display_progress(self) -> None:
        console = create_console(stderr=True)
        if console.is_terminal:
            with Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False) as live:
                while not self._stop_event.wait(REFRESH_INTERVAL_SECONDS):
                    live.update(self._render_bar(), refresh=True)
            return
        last_status_time = self._start_time
        while not self._stop_event.wait(REFRESH_INTERVAL_SECONDS):
            if time.monotonic() - last_status_time >= STATUS_INTERVAL_SECONDS:
                last_status_time = time.monotonic()
                print_line(self._format_status(), stderr=True)
            for trial_id, message in self._describe_slow_trials().items():
                self._print_once(trial_id, message)

    def _render_bar(self) -> Group:
        with self._lock:
            finished_count, pending_count = self._finished_counts.total(), self._pending_counts.total()
        grid = Table.grid(padding=(0, 2))
        bar = ProgressBar(max(1, finished_count + pending_count), finished_count, width=30)
        grid.add_row(bar, self._format_status())
        return Group(grid, *(Text(message, style="yellow") for message in self._describe_slow_trials().values()))

    def _format_status(self) -> str:
        with self._lock:
            finished_count, pending_count = self._finished_counts.total(), self._pending_counts.total()
            elapsed_seconds = time.monotonic() - self._start_time
            elapsed_time = format_duration(elapsed_seconds, approximate=True)
            status = f"{finished_count}/{finished_count + pending_count} runs in {elapsed_time}"
            if not finished_count:
                return status
            if not pending_count:
                return f"{status}, finishing"
            remaining_seconds = elapsed_seconds * self._estimate_remaining_work_ratio()
            return f"{status}, about {format_duration(remaining_seconds, approximate=True)} left"

    def _estimate_remaining_work_ratio(self) -> float:
        """Return the expected time of the pending runs, relative to the time of the finished runs."""
        total_seconds = sum(self._total_run_seconds.values())
        overall_mean_seconds = total_seconds / self._finished_counts.total()
        # Tasks can differ a hundredfold in cost, so pending runs are weighted by the mean of their own task.
        mean_seconds = {key: self._total_run_seconds[key] / count for key, count in self._finished_counts.items()}
        pending_seconds = sum(
            count * mean_seconds.get(key, overall_mean_seconds) for key, count in self._pending_counts.items()
        )
        return pending_seconds / max(total_seconds, 1e-9)

    def _describe_slow_trials(self) -> dict[tuple[RunKey, float], str]:
        """Return a message for each slow trial, keyed by its run and its start time."""
        messages = {}
        with self._lock:
            for key, (start_time, params) in self._active_trials.items():
                elapsed_seconds = time.monotonic() - start_time
                median_seconds = median(self._recent_trial_seconds.get(key[:2]) or [1])
                if elapsed_seconds > max(SLOW_TRIAL_SECONDS, SLOW_TRIAL_FACTOR * median_seconds):
                    messages[key, start_time] = (
                        f"Slow trial, {format_duration(elapsed_seconds, approximate=True)} so far: "
                        f"{key.strategy} on {key.dataset} with {params}. --trial-timeout would stop it."
                    )
        return messages

    def _print_once(self, message_id: object, message: str) -> None:
        if message_id not in self._printed_message_ids:
            self._printed_message_ids.add(message_id)
            print_line(message, stderr=True)
