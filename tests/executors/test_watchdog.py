import time

import psutil
import pytest

from tunebench.executors.watchdog import LoadAdjustedClock


@pytest.mark.parametrize(
    ("status", "cpu_seconds", "expected"),
    [
        (psutil.STATUS_RUNNING, 2, 2),  # shares its processor
        (psutil.STATUS_RUNNING, 40, 10),  # computes in several threads
        (psutil.STATUS_RUNNING, 0, 10),  # blocked, on Windows
        (psutil.STATUS_SLEEPING, 0.1, 10),
        (psutil.STATUS_STOPPED, 0, 0),
    ],
)
def test_load_adjusted_clock_over_ten_seconds(monkeypatch, status, cpu_seconds, expected):
    samples = iter([(status, 0), (status, cpu_seconds)])
    monkeypatch.setattr(LoadAdjustedClock, "_sample_process", lambda self: next(samples))
    monkeypatch.setattr(time, "monotonic", lambda: 0)
    clock = LoadAdjustedClock(pid=0)
    monkeypatch.setattr(time, "monotonic", lambda: 10)
    assert clock.get_elapsed_seconds() == expected
