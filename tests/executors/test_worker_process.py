import os
import subprocess
import sys
import time
from unittest.mock import Mock

import psutil
import pytest

from tunebench.benchmarks.kills import is_process_alive
from tunebench.executors.worker_process import WorkerProcess, describe_exit_code

SPAWN_CHILD_CODE = (
    "import subprocess, sys, time; "
    "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'], start_new_session={}); "
    "print(child.pid, flush=True); time.sleep(600)"
)


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX process groups")
def test_worker_process_leads_its_own_process_group():
    process = WorkerProcess("input()")
    try:
        assert os.getpgid(process.pid) == process.pid
    finally:
        process.reap()


def test_worker_process_requests_a_process_group_on_windows(monkeypatch):
    popen = Mock()
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", popen)
        patch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
        patch.setattr("tunebench.executors.worker_process.sys", Mock(platform="win32"))
        WorkerProcess("pass")
    arguments = popen.call_args.kwargs
    arguments["stderr"].close()
    assert (arguments["creationflags"], arguments["start_new_session"]) == (0x200, False)


@pytest.mark.parametrize("has_own_session", [False, True])
def test_worker_process_reap_kills_descendants(has_own_session):
    process = WorkerProcess(SPAWN_CHILD_CODE.format(has_own_session))
    child = psutil.Process(int(process.stdout.readline()))
    process.reap()
    # pytest's timeout bounds this loop.
    while is_process_alive(child):
        time.sleep(0.02)


def test_worker_process_reap_returns_exit_code_and_stderr():
    process = WorkerProcess("import os; os.write(2, b'start-up failed'); os._exit(7)")
    process.stdout.read()
    assert process.reap() == (7, "start-up failed")


@pytest.mark.parametrize(
    ("exit_code", "expected"), [(0xC0000005, "exception code 0xC0000005"), (-40, "killed by signal 40")]
)
def test_describe_exit_code_without_a_signal_name(exit_code, expected):
    assert expected in describe_exit_code(exit_code)
