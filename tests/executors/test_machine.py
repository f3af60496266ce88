from types import SimpleNamespace

import psutil
import pytest

from tunebench.executors import machine

GB = 2**30


@pytest.fixture(autouse=True)
def large_machine(monkeypatch, tmp_path):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=64 * GB))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda self: SimpleNamespace(rss=0))
    monkeypatch.setattr(machine, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(machine, "CGROUP_MEMBERSHIP_FILE", tmp_path / "cgroup")


def test_compute_worker_count_is_limited_by_memory():
    assert [machine.compute_worker_count(16, size * GB - machine.WORKER_BYTES) for size in (1, 20, 100)] == [16, 3, 1]


@pytest.mark.parametrize(
    ("membership", "limit_file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/docker/abc", "memory/memory.limit_in_bytes")],
)
def test_compute_worker_count_respects_a_cgroup_limit(tmp_path, membership, limit_file):
    (tmp_path / "cgroup").write_text(membership)
    (tmp_path / limit_file).parent.mkdir()
    (tmp_path / limit_file).write_text(f"{8 * GB}\n")
    (tmp_path / "memory.max").write_text("max\n")
    assert machine.compute_worker_count(16, 2 * GB - machine.WORKER_BYTES) == 4
