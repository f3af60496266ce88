"""The code that runs on a Dask worker. Each of its threads supervises one worker process."""

import math
import pickle
import threading
from dataclasses import dataclass, field
from typing import Any

lazy from distributed import get_worker

from tunebench.executors.machine import WORKER_BYTES, compute_worker_count, get_processor_name
from tunebench.executors.supervisor import Supervisor
from tunebench.records import RunResult
from tunebench.search.events import Event, WorkerError

IDLE_TIMEOUT_SECONDS = 60
"""A worker process that gets no run for this long is terminated, in case the study's process was killed."""


@dataclass
class _Slot:
    """`idle_timer` is None while a run is in progress."""

    supervisor: Supervisor = field(default_factory=Supervisor)
    idle_timer: threading.Timer | None = None

    def start_idle_timer(self) -> None:
        timer = threading.Timer(IDLE_TIMEOUT_SECONDS, self.supervisor.release_worker)
        timer.daemon = True
        timer.start()
        self.idle_timer = timer

    def cancel_idle_timer(self) -> bool:
        """Return whether the slot was idle."""
        timer, self.idle_timer = self.idle_timer, None
        if timer is not None:
            timer.cancel()
            timer.join()
        return timer is not None


_slots: dict[tuple[str, str], _Slot] = {}


def get_worker_capacity(task_bytes: int, dask_worker: Any = None) -> tuple[str, int]:
    """Return this worker's processor name, and the number of runs that its threads and its memory allow."""
    max_run_count = (dask_worker.memory_manager.memory_limit or math.inf) / (WORKER_BYTES + task_bytes)
    requested_count = max(1, int(min(dask_worker.state.nthreads, max_run_count)))
    return get_processor_name(), compute_worker_count(requested_count, task_bytes)


def execute_run(topic: str, slot_name: str, run_id: str, pickled_task: bytes, pickled_request: bytes) -> bytes:
    """Execute a run and publish its events to `topic`. Also return them, pickled, in case a message is lost."""
    slot = _slots.setdefault((topic, slot_name), _Slot())
    slot.cancel_idle_timer()
    events: list[Event] = []
    for event in slot.supervisor.execute_run(pickle.loads(pickled_request), lambda: pickled_task):
        if isinstance(event, RunResult | WorkerError):
            slot.start_idle_timer()
        get_worker().log_event(topic, pickle.dumps((run_id, (len(events), event))))
        events.append(event)
    return pickle.dumps(events)


def stop_workers(topic: str) -> None:
    """Terminate the worker processes of the executor that subscribes to `topic`."""
    for slot in [_slots.pop(key) for key in list(_slots) if key[0] == topic]:
        slot.supervisor.close()
        # The thread of a run in progress reaps its own process.
        if slot.cancel_idle_timer():
            slot.supervisor.release_worker()
