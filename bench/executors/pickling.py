"""Serialisation of tasks and run requests, including the user's modules that a worker cannot import."""

import io
import sys
import threading
from annotationlib import Format, get_annotations
from functools import lru_cache
from types import FunctionType, LazyImportType, ModuleType
from typing import Any

import cloudpickle

from tunebench.exceptions import ConfigError, format_argument, format_error
from tunebench.runtime.lazy_imports import resolve_function_globals
from tunebench.runtime.libraries import is_library

_registry_lock = threading.Lock()


class _Pickler(cloudpickle.Pickler):
    """Adds support for `lazy import` and deferred annotations in the code that cloudpickle serialises by value."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, FunctionType) and not is_library(value.__module__ or ""):
            resolve_function_globals(value)
            try:
                get_annotations(value)
            except Exception:
                # cloudpickle evaluates deferred annotations, which may use names that exist only for a type checker.
                value.__annotations__ = get_annotations(value, format=Format.STRING)
        if isinstance(value, LazyImportType):
            try:
                return next, (iter([value.resolve()]),)
            except ImportError as error:
                # The worker gets a proxy of its own, which Python creates only in module-level code.
                return eval, ("__lazy_import__(name)", {"name": error.name})
        return super().reducer_override(value)


def serialize_for_worker(value: Any, is_remote: bool = False) -> bytes:
    """Pickle a value for a worker process, including lambdas and functions defined in a notebook.

    Args:
        value: The object to pickle.
        is_remote: Whether the worker is on another machine, so that all the user's modules are pickled by value.

    Returns:
        Bytes for `pickle.loads`.

    Raises:
        ConfigError: If `value` cannot be pickled.
    """
    module_count = len(sys.modules)
    payload = _pickle_with_user_modules(value, is_remote)
    # Resolving a lazy import can load one of the user's modules, which may have to be sent by value too.
    return payload if len(sys.modules) == module_count else serialize_for_worker(value, is_remote)


def _pickle_with_user_modules(value: Any, is_remote: bool) -> bytes:
    with _registry_lock:
        registered_names = cloudpickle.list_registry_pickle_by_value()
        modules = _list_unimportable_modules(is_remote, len(sys.modules))
        new_modules = [
            module for module in modules if module.__name__ in sys.modules and module.__name__ not in registered_names
        ]
        for module in new_modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            buffer = io.BytesIO()
            _Pickler(buffer).dump(value)
            return buffer.getvalue()
        except Exception as error:
            raise ConfigError(
                f"The study cannot be sent to a worker ({format_error(error)}). To run it in the calling process, use "
                f"{format_argument('n_jobs', 1)} without {format_argument('trial_timeout')}."
            ) from error
        finally:
            for module in new_modules:
                cloudpickle.unregister_pickle_by_value(module)


@lru_cache(maxsize=1)
def _list_unimportable_modules(is_remote: bool, module_count: int) -> list[ModuleType]:
    """List the user's modules that a worker cannot import. `module_count` only invalidates the cache."""
    return [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType
        and module.__name__ == name != "__main__"
        and str(vars(module).get("__file__")).endswith(".py")
        and not is_library(name)
        and (is_remote or not any(finder.find_spec(name.partition(".")[0], None) for finder in sys.meta_path))
    ]
