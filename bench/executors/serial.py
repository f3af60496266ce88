"""The executor that runs in the calling process."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from tunebench.executors.machine import get_processor_name
from tunebench.executors.protocol import SlotEventHandler
from tunebench.runtime.diagnostics import suppress_stdout
from tunebench.search.events import Event, RunRequest
from tunebench.search.runner import Runner
from tunebench.tasks.protocol import ValidatedTask

TERMINATION_SIGNALS = [
    member
    for member in signal.Signals
    if member.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGBREAK")
]
"""The signals with which a user or a batch scheduler asks a process to exit, where the platform has them."""


class SerialExecutor:
    """An `Executor` with one slot, whose run executes in `deliver_events`. It cannot enforce a trial timeout."""

    is_synchronous = True

    def __init__(self) -> None:
        self._runner = Runner()
        self._pending_run: tuple[str, ValidatedTask, RunRequest] | None = None

    def get_slots(self) -> Mapping[str, str]:
        return {"serial": get_processor_name()}

    def submit_run(self, slot: str, task: ValidatedTask, request: RunRequest) -> None:
        self._pending_run = slot, task, request

    def deliver_events(self, handler: SlotEventHandler) -> None:
        if self._pending_run is None:
            return
        (slot, task, request), self._pending_run = self._pending_run, None

        def emit_event(event: Event) -> None:
            try:
                handler(slot, event)
            except Exception as error:
                raise _RunAborted from error

        try:
            with suppress_stdout(), _abort_on_interrupt():
                self._runner.run(task, request, emit_event)
        except _RunAborted as abort:
            raise abort.__cause__ or abort from None

    def close(self) -> None:
        self._pending_run = None
        self._runner.close()


class _RunAborted(BaseException):
    """Wraps a storage error or an interrupt, so that a strategy or a model does not catch it."""


@contextlib.contextmanager
def _abort_on_interrupt() -> Iterator[None]:
    # scikit-learn's MLP catches KeyboardInterrupt and returns partly trained, and that score would be stored.
    # Likewise, a SystemExit from the caller's own signal handler would be stored as a failed trial.
    def call_handler(handler: Callable[..., object], *arguments: object) -> None:
        try:
            handler(*arguments)
        except (KeyboardInterrupt, SystemExit) as error:
            raise _RunAborted from error

    with contextlib.ExitStack() as exit_stack:
        for signal_number in TERMINATION_SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if callable(handler := signal.getsignal(signal_number)):
                exit_stack.callback(signal.signal, signal_number, handler)
                signal.signal(signal_number, partial(call_handler, handler))
        yield
