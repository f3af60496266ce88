"""This machine's processor, and the number of workers that its cores and its memory allow."""

import contextlib
import platform
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import joblib
import psutil

WORKER_BYTES = 400 * 2**20
"""Memory of a worker with its libraries loaded, including libsvm's kernel cache."""

CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP_FILE = Path("/proc/self/cgroup")


@cache
def get_processor_name() -> str:
    """Return the processor's model and architecture. Times are comparable only where these are equal."""
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return f"{line.partition(':')[2].strip()}, {platform.machine()}"
    return f"{platform.processor() or platform.system()}, {platform.machine()}"


def compute_worker_count(n_jobs: int | None, task_bytes: int) -> int:
    """Return the number of worker processes to start.

    Args:
        n_jobs: The requested number, or None for one per core.
        task_bytes: Memory that each worker needs in addition to `WORKER_BYTES`.

    Returns:
        The requested number, reduced to what fits in the available memory, and at least 1.
    """
    available_bytes = min([psutil.virtual_memory().available, *_iter_cgroup_available_bytes()])
    return max(1, min(n_jobs or int(joblib.cpu_count()), int(available_bytes // (WORKER_BYTES + task_bytes))))


def _iter_cgroup_available_bytes() -> Iterator[int]:
    """Yield the memory left under each limit on this process, for cgroup v1 and v2."""
    used_bytes = psutil.Process().memory_info().rss
    for line in CGROUP_MEMBERSHIP_FILE.read_text().splitlines() if CGROUP_MEMBERSHIP_FILE.exists() else ():
        _, controllers, group = line.split(":", 2)
        file_name = "memory.limit_in_bytes" if controllers else "memory.max"
        for directory in (Path(group), *Path(group).parents):
            # A missing file, or the value "max", means no limit.
            with contextlib.suppress(OSError, ValueError):
                yield int((CGROUP_ROOT / controllers / directory.relative_to("/") / file_name).read_text()) - used_bytes
