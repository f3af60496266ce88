"""The executor that runs on a Dask cluster. `dask_worker.py` has the code that runs on the workers."""

import contextlib
import pickle
import queue
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

lazy from distributed import Client

from tunebench.exceptions import ConfigError, ExecutionError, format_argument, format_error
from tunebench.executors.dask_worker import execute_run, get_worker_capacity, stop_workers
from tunebench.executors.pickling import serialize_for_worker
from tunebench.executors.protocol import SlotEventHandler, drain_queue
from tunebench.records import RunResult
from tunebench.runtime.isolation import suppress_diagnostics
from tunebench.search.events import Event, RunRequest, WorkerError, WorkerLost
from tunebench.tasks.protocol import ValidatedTask

CONNECT_TIMEOUT_SECONDS = 5
WORKER_POLL_SECONDS = 0.5


@dataclass
class _RemoteRun:
    """A submitted run. `event_count` is the number of its events delivered so far."""

    slot: str
    future: Any
    event_count: int = 0


class DaskExecutor:
    """An `Executor` with a slot for each thread of a Dask worker, as far as the worker's memory allows.

    Args:
        scheduler: A `distributed.Client`, which stays open, or the address of a scheduler.
        versions: The libraries, by distribution name, whose versions must be equal on every worker.
        task_bytes: Estimated memory of the largest task.

    Raises:
        ConfigError: If `scheduler` is of another type.
        ExecutionError: If Dask is not installed, or the scheduler is unreachable.
    """

    is_synchronous = False

    def __init__(self, scheduler: Any, versions: Mapping[str, str], task_bytes: int) -> None:
        self._owns_client = isinstance(scheduler, str)
        if not (self._owns_client or hasattr(scheduler, "subscribe_topic")):
            raise ConfigError(f"{format_argument('scheduler')} must be a Dask client or an address, not {scheduler!r}.")
        self._client = _connect_client(scheduler) if self._owns_client else scheduler
        self._versions, self._task_bytes = versions, task_bytes
        self._topic = f"tunebench-{uuid.uuid4().hex}"
        self._messages: queue.SimpleQueue[tuple[str, tuple[int, Event]]] = queue.SimpleQueue()
        self._slots_by_address: dict[str, dict[str, str]] = {}
        self._task_futures: dict[tuple[str, tuple[str, str]], Any] = {}
        self._task_keys_by_slot: dict[str, tuple[str, str]] = {}
        self._active_runs: dict[str, _RemoteRun] = {}
        self._scaling_future: Any = None
        self._next_poll_time = 0.0
        self._is_closed = False
        self._client.subscribe_topic(self._topic, lambda message: self._messages.put(pickle.loads(message[1])))

    def get_slots(self) -> Mapping[str, str]:
        return {slot: machine for slots in self._slots_by_address.values() for slot, machine in slots.items()}

    def submit_run(self, slot: str, task: ValidatedTask, request: RunRequest) -> None:
        run_id, task_future = uuid.uuid4().hex, self._send_task(slot, task)
        pickled_request = serialize_for_worker(request, is_remote=True)
        future = self._submit_to_slot(slot, execute_run, self._topic, slot, run_id, task_future, pickled_request)
        self._active_runs[run_id] = _RemoteRun(slot, future)

    def deliver_events(self, handler: SlotEventHandler) -> None:
        def forward_event(run_id: str, event: Event) -> None:
            run = self._active_runs[run_id]
            if isinstance(event, RunResult | WorkerError | WorkerLost):
                del self._active_runs[run_id]
            run.event_count += 1
            handler(run.slot, event)

        def receive_message(run_id: str, message: tuple[int, Event]) -> None:
            index, event = message
            run = self._active_runs.get(run_id)
            # Index 0 recurs if Dask restarts the task. After a lost message, the future's result supplies the rest.
            if run is not None and index in (0, run.event_count):
                run.event_count = index
                forward_event(run_id, event)

        if self._active_runs or time.monotonic() < self._next_poll_time:
            drain_queue(self._messages, receive_message)
        if time.monotonic() >= self._next_poll_time:
            self._poll_workers()
            for run_id, run in list(self._active_runs.items()):
                for event in self._recover_events(run):
                    forward_event(run_id, event)
            self._next_poll_time = time.monotonic() + WORKER_POLL_SECONDS

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        with suppress_diagnostics(), contextlib.suppress(Exception):
            if self._client.status == "running":
                self._client.unsubscribe_topic(self._topic)
                run_futures = [run.future for run in self._active_runs.values()]
                futures = [*run_futures, *self._task_futures.values(), self._scaling_future]
                self._client.cancel([future for future in futures if future is not None])
                self._client.run(stop_workers, self._topic, on_error="ignore", callback_timeout=1)
        if self._owns_client:
            with suppress_diagnostics(), contextlib.suppress(Exception):
                self._client.close(timeout=1)

    def _send_task(self, slot: str, task: ValidatedTask) -> Any:
        """Return a future of the pickled task on the slot's worker, and release the tasks that no slot uses."""
        self._task_keys_by_slot[slot] = task.task.key
        used_keys = {(_get_address(name), task_key) for name, task_key in self._task_keys_by_slot.items()}
        # Dropping a future frees its data on the worker and on the scheduler.
        self._task_futures = {key: future for key, future in self._task_futures.items() if key in used_keys}
        key = _get_address(slot), task.task.key
        if key not in self._task_futures:
            # Sent as an argument, because `scatter` blocks on a worker that has just left.
            self._task_futures[key] = self._submit_to_slot(slot, bytes, serialize_for_worker(task, is_remote=True))
        return self._task_futures[key]

    def _submit_to_slot(self, slot: str, function: Callable[..., bytes], *arguments: Any) -> Any:
        with suppress_diagnostics():
            return self._client.submit(
                function, *arguments, workers=[_get_address(slot)], allow_other_workers=False, pure=False
            )

    def _poll_workers(self) -> None:
        addresses = self._fetch_worker_addresses()
        for address in self._slots_by_address.keys() - addresses:
            del self._slots_by_address[address]
            self._task_futures = {key: future for key, future in self._task_futures.items() if key[0] != address}
        if new_addresses := sorted(addresses - self._slots_by_address.keys()):
            self._add_workers(new_addresses)
        if not self._slots_by_address and self._scaling_future is None:
            # An adaptive cluster starts and keeps a worker only while a task is pending. No worker has this resource.
            with suppress_diagnostics():
                self._scaling_future = self._client.submit(int, resources={self._topic: 1}, pure=False)

    def _fetch_worker_addresses(self) -> set[str]:
        try:
            if self._client.status != "running":
                raise ConnectionError(f"the connection is {self._client.status}")
            with suppress_diagnostics():
                return set(self._client.nthreads())
        except Exception as error:
            raise ExecutionError(
                f"Lost the connection to the Dask scheduler ({format_error(error)}). Finished trials are stored."
            ) from error

    def _recover_events(self, run: _RemoteRun) -> list[Event]:
        """Return the undelivered events of a run whose future has ended. The last of them ends the run."""
        address, status = _get_address(run.slot), run.future.status
        if address not in self._slots_by_address or status in ("cancelled", "lost"):
            run.future.cancel()
            return [WorkerLost()]
        if status == "error":
            return [WorkerError(f"The worker {address} failed. {format_error(run.future.exception())}")]
        if status != "finished":
            return []
        events: list[Event] = []
        # The worker that holds the result may have left since the last poll.
        with suppress_diagnostics(), contextlib.suppress(Exception):
            events = pickle.loads(run.future.result(timeout=CONNECT_TIMEOUT_SECONDS))[run.event_count :]
        return events if events and isinstance(events[-1], RunResult | WorkerError) else [*events, WorkerLost()]

    def _add_workers(self, addresses: list[str]) -> None:
        # Nested so that it is pickled by value: the worker may lack tunebench, or have another release of it.
        def get_installed_versions(names: list[str]) -> dict[str, str]:
            import importlib.metadata
            import platform

            versions = {"Python": ".".join(platform.python_version_tuple()[:2])}
            for name in names:
                distribution = next(iter(importlib.metadata.distributions(name=name)), None)
                versions[name] = "missing" if distribution is None else distribution.version
            return versions

        expected = get_installed_versions(list(self._versions))
        versions_by_address = self._call_on_workers(addresses, get_installed_versions, list(self._versions))
        for address, actual in versions_by_address.items():
            mismatches = [
                f"{name} {actual[name]}, not {expected[name]}" for name in expected if actual[name] != expected[name]
            ]
            if mismatches:
                raise ExecutionError(
                    f"The worker {address} has {'; '.join(mismatches)}. Install the same versions on every worker."
                )
        capacities = self._call_on_workers(list(versions_by_address), get_worker_capacity, self._task_bytes)
        for address, (machine, slot_count) in capacities.items():
            self._slots_by_address[address] = {f"{address} {index}": machine for index in range(slot_count)}

    def _call_on_workers(self, addresses: list[str], function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        """Call `function` on the workers concurrently, and return the results of the reachable ones by address."""
        with suppress_diagnostics():
            results = self._client.run(function, *arguments, workers=addresses, on_error="return") if addresses else {}
        for address, result in results.items():
            if isinstance(result, Exception) and not isinstance(result, OSError):
                raise ExecutionError(
                    f"The worker {address} cannot run this study ({format_error(result)}). "
                    "Install the same libraries on every worker."
                )
        return {address: result for address, result in results.items() if not isinstance(result, OSError)}


def _get_address(slot: str) -> str:
    return slot.partition(" ")[0]


def _connect_client(address: str) -> Any:
    try:
        with suppress_diagnostics():
            return Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except ImportError as error:
        raise ExecutionError(
            f'{format_argument("scheduler")} requires Dask. In a clone of tunebench, run: pip install ".[dask]"'
        ) from error
    except (OSError, ValueError) as error:
        raise ExecutionError(
            f"Cannot connect to a Dask scheduler at {address} ({format_error(error)}). Start one with `dask scheduler`."
        ) from error
