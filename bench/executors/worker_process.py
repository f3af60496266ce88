"""Starting, killing and reaping a worker process, on each platform."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
from typing import IO

import psutil

from tunebench.runtime.isolation import SINGLE_THREAD_ENVIRONMENT

MAX_STDERR_BYTES = 8000
MIN_WINDOWS_EXCEPTION_CODE = 0xC0000000


class WorkerProcess:
    """A Python process that runs `code` in its own process group, so that Ctrl-C reaches the parent alone.

    Create it from a thread that outlives it: Linux kills the process when that thread ends.
    """

    def __init__(self, code: str) -> None:
        # A file, because a pipe that is read only after the exit would block the worker when full.
        self._stderr = _open_temporary_file()
        creation_flags = 0
        if sys.platform == "win32":
            creation_flags = subprocess.CREATE_NEW_PROCESS_GROUP
        self._popen = subprocess.Popen(
            [sys.executable, "-c", code, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=os.environ | SINGLE_THREAD_ENVIRONMENT,
            start_new_session=sys.platform != "win32",
            creationflags=creation_flags,
        )
        assert self._popen.stdin is not None
        assert self._popen.stdout is not None
        self.pid, self.stdin, self.stdout = self._popen.pid, self._popen.stdin, self._popen.stdout

    def kill(self) -> None:
        """Kill the process and its descendants. This is thread-safe."""
        if self._popen.returncode is not None:
            return  # The process ID may have been reused.
        descendants = []
        with contextlib.suppress(psutil.Error):
            descendants = psutil.Process(self.pid).children(recursive=True)
        if sys.platform != "win32":
            # The group also holds the orphans of a worker that has crashed.
            with contextlib.suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)
        self._popen.kill()
        for descendant in descendants:
            with contextlib.suppress(psutil.Error):
                descendant.kill()

    def reap(self) -> tuple[int, str]:
        """Kill the process and close its streams. Return its exit code and what it wrote to stderr at start-up."""
        self.kill()
        with contextlib.suppress(OSError), self._popen:
            pass
        exit_code = self._popen.wait()
        with self._stderr:
            self._stderr.seek(0)
            return exit_code, self._stderr.read()[-MAX_STDERR_BYTES:].decode(errors="replace").strip()


def describe_exit_code(exit_code: int) -> str:
    """Describe a `Popen.returncode` in one sentence."""
    if exit_code >= MIN_WINDOWS_EXCEPTION_CODE:
        return f"The worker crashed with exception code 0x{exit_code:X}."
    if exit_code >= 0:
        return f"The worker exited with status {exit_code}."
    name = next((member.name for member in signal.Signals if member == -exit_code), f"signal {-exit_code}")
    return f"The worker was killed by {name}{', possibly for lack of memory' if name == 'SIGKILL' else ''}."


def _open_temporary_file() -> IO[bytes]:
    try:
        return tempfile.TemporaryFile()
    except OSError:  # No temporary directory is writable.
        return open(os.devnull, "w+b")  # noqa: PTH123
