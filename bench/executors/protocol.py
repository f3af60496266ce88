"""The interface between the dispatcher and whatever executes its runs."""

import contextlib
import queue
from collections.abc import Callable, Mapping
from typing import Protocol

from tunebench.search.events import Event, RunRequest
from tunebench.tasks.protocol import ValidatedTask

SlotEventHandler = Callable[[str, Event], None]

POLL_TIMEOUT_SECONDS = 0.2


class Executor(Protocol):
    """A set of slots, each of which executes one run at a time.

    All methods are called from one thread. Events are delivered to that thread, so it alone writes the database.

    Attributes:
        is_synchronous: Whether runs execute inside `deliver_events`, which then returns only when the run has ended.
    """

    is_synchronous: bool

    def get_slots(self) -> Mapping[str, str]:
        """List the current slots. A cluster's slots can change in each call of `deliver_events`.

        Returns:
            The processor name of each slot, by slot name.
        """

    def submit_run(self, slot: str, task: ValidatedTask, request: RunRequest) -> None:
        """Start a run without waiting for it.

        The run's events arrive in order. The last is a `RunResult`, a `WorkerError` or a `WorkerLost`, and frees the
        slot. An exception in a model or a strategy is reported in a `Trial` or the `RunResult`.

        Args:
            slot: A slot from `get_slots` that has no run in progress.
            task: The task that `request.key` names.
            request: The run, with the stored trials to replay. A replayed trial is not delivered again.

        Raises:
            ConfigError: If the task or the request cannot be pickled. This may be delivered as a `WorkerError` instead.
        """

    def deliver_events(self, handler: SlotEventHandler) -> None:
        """Deliver the pending events, waiting up to about `POLL_TIMEOUT_SECONDS` for the first.

        Args:
            handler: Called with the slot and the event. An exception that it raises propagates to the caller.

        Raises:
            ExecutionError: If the scheduler is unreachable, or a worker has incompatible libraries.
        """

    def close(self) -> None:
        """Abort the runs in progress and terminate the worker processes. Further calls have no effect."""


def drain_queue[Message](
    messages: queue.SimpleQueue[tuple[str, Message]], handler: Callable[[str, Message], None]
) -> None:
    """Pass the items now in `messages` to `handler`, waiting up to `POLL_TIMEOUT_SECONDS` for the first."""
    with contextlib.suppress(queue.Empty):
        handler(*messages.get(timeout=POLL_TIMEOUT_SECONDS))
        for _ in range(messages.qsize()):
            handler(*messages.get_nowait())
