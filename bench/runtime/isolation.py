"""The conditions common to all runs: one thread, and no warnings or logs from libraries."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

from tunebench.runtime.diagnostics import suppress_logs, suppress_warnings
from tunebench.runtime.thread_scope import ThreadScope

SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)

_original_thread_counts: dict[str, tuple[LibController, int]] = {}


@contextmanager
def suppress_diagnostics() -> Iterator[None]:
    """Suppress the calling thread's warnings and logs."""
    with suppress_warnings(), suppress_logs():
        yield


@contextmanager
def limit_threads() -> Iterator[None]:
    """Limit BLAS and OpenMP to one thread. More threads would change both the times and the last digits of the scores.

    A library with one pool for the whole process stays limited until the last thread has left this block.
    """
    controller = _get_controller(len(sys.modules))
    paths = [library.filepath for library in controller.lib_controllers if _has_limit_per_thread(library)]
    with _shared_pool_scope.bind_value(True), controller.select(filepath=paths).limit(limits=1):
        yield


@lru_cache(maxsize=1)
def _get_controller(module_count: int) -> ThreadpoolController:
    # Scanning for thread pools takes milliseconds, and only an import can add one, so `module_count` is the cache key.
    return ThreadpoolController()


def _has_limit_per_thread(library: LibController) -> bool:
    return "openmp" in (library.user_api, getattr(library, "threading_layer", None)) or library.internal_api == "mkl"


def _limit_shared_pools() -> None:
    for library in _get_controller(len(sys.modules)).lib_controllers:
        if not _has_limit_per_thread(library):
            _original_thread_counts.setdefault(library.filepath, (library, library.num_threads))
            _set_thread_count(library, 1)


def _restore_shared_pools() -> None:
    while _original_thread_counts:
        _set_thread_count(*_original_thread_counts.popitem()[1])


def _set_thread_count(library: LibController, thread_count: int) -> None:
    # threadpoolctl ignores a limit on OpenBLAS from any thread but the first that set one.
    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(thread_count)
    OpenBLASController.clear_controlling_thread()


_shared_pool_scope = ThreadScope[bool](_limit_shared_pools, _restore_shared_pools)
