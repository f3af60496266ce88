"""The entry point of a worker process. It reads run requests from stdin and writes their events to stdout."""

import contextlib
import ctypes
import gc
import io
import os
import pickle
import signal
import sys
import threading
import time
import traceback

import psutil

lazy from tunebench.exceptions import TunebenchError, format_error
lazy from tunebench.search.events import WorkerError
lazy from tunebench.search.runner import Runner

PR_SET_PDEATHSIG = 1
PARENT_POLL_SECONDS = 0.5
MIN_BYTES_TO_COLLECT = 32 * 2**20
"""A full garbage collection takes longer than a run on a small task, so smaller ones wait for the automatic one."""


def serve_requests(parent_pid: int, requests: io.BufferedReader) -> None:
    """Execute runs until `requests` is closed. Only the task of the latest run stays in memory."""
    _exit_on_parent_death(parent_pid)
    # Batch schedulers signal every process of a job. If the worker exited first, its trial would be stored as failed.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    event_stream = os.fdopen(os.dup(1), "wb", closefd=False)
    # What models print, from C code too, must not corrupt the event stream.
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    os.dup2(null_descriptor, 0)
    os.dup2(null_descriptor, 1)
    runner = Runner()
    # `Runner` triggered the lazy imports. Until here stderr goes to the parent, which shows it if the start-up fails.
    os.dup2(null_descriptor, 2)

    def emit_event(event: object) -> None:
        event_stream.write(pickle.dumps(event))
        event_stream.flush()

    task, task_bytes = None, 0
    while requests.peek(1):
        pickled_task, pickled_request = pickle.load(requests)
        try:
            if pickled_task is not None:
                task = None
                runner.close()
                if task_bytes >= MIN_BYTES_TO_COLLECT:
                    gc.collect()  # Tuning libraries leave reference cycles that reach the dataset.
                task = pickle.loads(pickled_task)
                task_bytes = max(len(pickled_task), task.memory_bytes)
            del pickled_task
            assert task is not None
            runner.run(task, pickle.loads(pickled_request), emit_event)
        except (Exception, SystemExit) as error:
            details = "" if isinstance(error, TunebenchError) else traceback.format_exc()
            emit_event(WorkerError(f"A worker cannot load the study. {format_error(error)}\n{details}".rstrip()))


def _exit_on_parent_death(parent_pid: int) -> None:
    if sys.platform == "linux":
        # Unlike the thread below, this works while C code holds the GIL.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch_parent() -> None:
        # os.getppid() is not portable: on Windows it never changes, and names the launcher of a virtual environment.
        with contextlib.suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(PARENT_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=watch_parent, daemon=True).start()
