"""Suppression of one thread's warnings, log records and standard output.

`warnings.catch_warnings`, `logging.disable` and `contextlib.redirect_stdout` apply to every thread, and restore the
wrong state when two threads overlap.
"""

import copy
import copyreg
import logging
import sys
import threading
import warnings
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from typing import Any, TextIO, cast

from tunebench.runtime.thread_scope import ThreadScope


def suppress_warnings() -> AbstractContextManager[None]:
    """Ignore the calling thread's warnings."""
    return _warning_scope.bind_value(True)


def suppress_logs() -> AbstractContextManager[None]:
    """Disable every logger for the calling thread."""
    return _log_scope.bind_value(True)


def suppress_stdout() -> AbstractContextManager[None]:
    """Discard what the calling thread writes to `sys.stdout`."""
    return _stdout_scope.bind_value(True)


class _ThreadCategory(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return category is cls or _warning_scope.get_value() is not None


class SuppressedWarning(Warning, metaclass=_ThreadCategory):
    """A filter category that matches every warning inside `suppress_warnings`, and none outside it."""


def _reduce_category(category: _ThreadCategory) -> Any:
    """Pickle the category for the worker processes of an estimator, to which scikit-learn sends the filters."""
    # joblib pickles in a thread of its own, so the sender is unknown. It is taken to be the main thread.
    if _warning_scope.has_thread(threading.main_thread()):
        return copy.copy, (Warning,)
    return category.__qualname__


copyreg.pickle(_ThreadCategory, _reduce_category)


def _add_warning_filter() -> None:
    warnings.simplefilter("ignore", SuppressedWarning)


def _remove_warning_filter() -> None:
    # Another thread's `catch_warnings` may have replaced the list with one that lacks the filter.
    with suppress(ValueError):
        cast("list[object]", warnings.filters).remove(("ignore", None, SuppressedWarning, None, 0))


_original_is_enabled_for = logging.Logger.isEnabledFor


def _is_enabled_for(logger: logging.Logger, level: int) -> bool:
    return _log_scope.get_value() is None and _original_is_enabled_for(logger, level)


def _patch_loggers() -> None:
    # A filter would have to be added to every handler, and would run only after the cost of building the record.
    logging.Logger.isEnabledFor = _is_enabled_for  # type: ignore[method-assign, assignment]


def _restore_loggers() -> None:
    logging.Logger.isEnabledFor = _original_is_enabled_for  # type: ignore[method-assign]


class _FilteredStream:
    """Forwards to `stream`, except for writes inside `suppress_stdout`."""

    def __init__(self, stream: TextIO) -> None:
        self.wrapped_stream = stream

    def write(self, text: str) -> int:
        return len(text) if _stdout_scope.get_value() else self.wrapped_stream.write(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "wrapped_stream"), name)


def _wrap_stdout() -> None:
    if sys.stdout is not None and not isinstance(sys.stdout, _FilteredStream):
        sys.stdout = _FilteredStream(sys.stdout)


def _unwrap_stdout() -> None:
    if isinstance(sys.stdout, _FilteredStream):
        sys.stdout = sys.stdout.wrapped_stream


_warning_scope = ThreadScope[bool](_add_warning_filter, _remove_warning_filter)
_log_scope = ThreadScope[bool](_patch_loggers, _restore_loggers)
_stdout_scope = ThreadScope[bool](_wrap_stdout, _unwrap_stdout)
