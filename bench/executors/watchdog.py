"""Enforces timeouts on a worker process from a thread of the parent, so also on a hang in C code."""

import contextlib
import threading
import time
from dataclasses import dataclass, field
from typing import Self

import psutil

from tunebench.executors.worker_process import WorkerProcess
from tunebench.records import RunResult, Trial

POLL_SECONDS = 0.05
CPU_SAMPLE_SECONDS = 0.5
"""Much longer than the resolution of CPU times, so that a runnable process shows some even under heavy load."""


@dataclass
class Step:
    """The interval between two events of a run. `fallback` is what to record if the worker dies in it.

    With `is_load_adjusted`, time that the worker spends waiting for a processor does not count towards `timeout`.
    """

    fallback: Trial | RunResult
    timeout: float | None
    is_load_adjusted: bool = False
    is_timed_out: bool = False
    start_time: float = field(default_factory=time.monotonic)


class Watchdog:
    """Kills `process` when the current `step` exceeds its timeout. Assign to `step` to start the next one."""

    def __init__(self, process: WorkerProcess, step: Step) -> None:
        self.step = step
        self._process = process
        self._stop_event = threading.Event()

    def __enter__(self) -> Self:
        if self.step.timeout is not None:
            threading.Thread(target=self._enforce_timeouts, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop_event.set()

    def _enforce_timeouts(self) -> None:
        step, clock = self.step, None
        while not self._stop_event.wait(POLL_SECONDS):
            if step is not self.step:
                step, clock = self.step, None
            elapsed_seconds = time.monotonic() - step.start_time
            if step.is_load_adjusted and elapsed_seconds > CPU_SAMPLE_SECONDS:
                clock = clock or LoadAdjustedClock(self._process.pid)
                elapsed_seconds = clock.get_elapsed_seconds()
            if step.timeout is not None and elapsed_seconds > step.timeout:
                step.is_timed_out = True
                self._process.kill()
                return


class LoadAdjustedClock:
    """Counts CPU time while a process computes, wall time while it is blocked, and nothing while it is suspended."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._elapsed_seconds = 0.0
        self._sample_time = time.monotonic()
        _, self._cpu_seconds = self._sample_process()

    def get_elapsed_seconds(self) -> float:
        """Return the seconds counted since the clock was created."""
        now = time.monotonic()
        if now - self._sample_time >= CPU_SAMPLE_SECONDS:
            status, cpu_seconds = self._sample_process()
            wall_delta, cpu_delta = now - self._sample_time, cpu_seconds - self._cpu_seconds
            # Windows reports a blocked process as running, so the status alone is not enough.
            if status == psutil.STATUS_RUNNING and cpu_delta > 0:
                self._elapsed_seconds += min(cpu_delta, wall_delta)
            elif status != psutil.STATUS_STOPPED:
                self._elapsed_seconds += wall_delta
            self._sample_time, self._cpu_seconds = now, cpu_seconds
        return self._elapsed_seconds

    def _sample_process(self) -> tuple[str, float]:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self._pid)
            cpu_times = process.cpu_times()
            return process.status(), cpu_times.user + cpu_times.system
        return psutil.STATUS_DEAD, 0.0
