"""Per-thread values for a process-wide hook that is installed only while a thread needs it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class ThreadScope[T]:
    """Tells a hook which threads it applies to.

    Args:
        install: Installs the hook. It is called on every entry, so it must be idempotent.
        uninstall: Removes the hook. It is called when the last thread exits, in whatever order they entered.
    """

    def __init__(self, install: Callable[[], None], uninstall: Callable[[], None]) -> None:
        self._install, self._uninstall = install, uninstall
        self._lock = threading.RLock()
        self._values: dict[threading.Thread, T] = {}

    @contextmanager
    def bind_value(self, value: T) -> Iterator[None]:
        """Set the calling thread's value for the duration of the block. Blocks can be nested."""
        thread = threading.current_thread()
        outer_value = self._values.get(thread)
        try:
            with self._lock:
                self._values[thread] = value
                self._install()
            yield
        finally:
            with self._lock:
                if outer_value is None:
                    self._values.pop(thread, None)
                else:
                    self._values[thread] = outer_value
                if not self._values:
                    self._uninstall()

    def has_thread(self, thread: threading.Thread) -> bool:
        """Return whether `thread` has entered the scope."""
        return thread in self._values

    def get_value(self) -> T | None:
        """Return the calling thread's value, or None outside the scope."""
        thread: threading.Thread | None = threading.current_thread()
        while thread is not None:
            if (value := self._values.get(thread)) is not None:
                return value
            # The threads of joblib's pool, which an estimator with n_jobs=2 uses, record the thread that created them.
            thread = getattr(thread, "_parent", None)
        return None
