"""The executor that runs in worker processes on this machine."""

import contextvars
import queue
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tunebench.executors.machine import get_processor_name
from tunebench.executors.pickling import serialize_for_worker
from tunebench.executors.protocol import SlotEventHandler, drain_queue
from tunebench.executors.supervisor import Supervisor
from tunebench.search.events import Event, RunRequest
from tunebench.tasks.protocol import ValidatedTask


class ProcessExecutor:
    """An `Executor` with `worker_count` slots. Each has a supervisor thread and a lazily started process."""

    is_synchronous = False

    def __init__(self, worker_count: int) -> None:
        self._events: queue.SimpleQueue[tuple[str, Event]] = queue.SimpleQueue()
        self._workers = {str(index): (Supervisor(), ThreadPoolExecutor(1)) for index in range(worker_count)}

    def get_slots(self) -> Mapping[str, str]:
        return dict.fromkeys(self._workers, get_processor_name())

    def submit_run(self, slot: str, task: ValidatedTask, request: RunRequest) -> None:
        supervisor, thread = self._workers[slot]

        def enqueue_events() -> None:
            for event in supervisor.execute_run(request, partial(serialize_for_worker, task)):
                self._events.put((slot, event))

        # `format_argument` reads a context variable, which a new thread does not inherit.
        thread.submit(contextvars.copy_context().run, enqueue_events)

    def deliver_events(self, handler: SlotEventHandler) -> None:
        drain_queue(self._events, handler)

    def close(self) -> None:
        for supervisor, _ in self._workers.values():
            supervisor.close()
        for supervisor, thread in self._workers.values():
            thread.shutdown()
            supervisor.release_worker()
