import platform

import numpy as np
import pytest

from tunebench.benchmarks.reporting import Benchmark, Table, run_benchmarks


def create_benchmark(name="example", measure=lambda: [Table(["Case", "Seconds"], [["a", 1.5]], "Times", "Wall time.")]):
    return Benchmark(name, "An example", "Nothing is timed.", "example --size 1", measure, ["optuna"])


def fail_measurement():
    pytest.fail("The measurement started.")


def test_run_benchmarks_prints_and_writes_report(tmp_path, capsys):
    run_benchmarks([create_benchmark()], tmp_path / "new")
    report = (tmp_path / "new" / "example.md").read_text(encoding="utf-8")
    assert report.startswith("# An example\n\nNothing is timed.\n\n")
    assert "`python -m tunebench.benchmarks.example --size 1`" in report
    assert "## Times\n\nWall time.\n\n| Case | Seconds |\n| --- | --- |\n| a | 1.5 |\n" in report
    assert all(text in report for text in (platform.machine(), platform.python_version(), np.__version__, "optuna "))
    assert str(tmp_path) not in report
    assert capsys.readouterr().out == report.rpartition("<!--")[0]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_run_benchmarks_replaces_unedited_report(tmp_path, newline):
    path = tmp_path / "example.md"
    run_benchmarks([create_benchmark()], tmp_path)
    path.write_bytes(path.read_bytes().replace(b"\n", newline))
    run_benchmarks([create_benchmark(measure=lambda: [Table(["Updated"], [])])], tmp_path)
    assert "| Updated |" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "edit",
    [lambda text: "Notes", lambda text: "", lambda text: text.replace("1.5", "2.5"), lambda text: text + "Notes"],
    ids=["unrelated", "empty", "edited", "appended"],
)
def test_run_benchmarks_rejects_other_file_before_any_measurement(tmp_path, edit):
    path = tmp_path / "example.md"
    run_benchmarks([create_benchmark()], tmp_path)
    content = edit(path.read_text(encoding="utf-8"))
    path.write_text(content, encoding="utf-8")
    with pytest.raises(SystemExit, match=r"example\.md is not an unedited benchmark report"):
        run_benchmarks([create_benchmark(name, fail_measurement) for name in ("first", "example")], tmp_path)
    assert path.read_text(encoding="utf-8") == content


def test_run_benchmarks_keeps_file_created_during_measurement(tmp_path):
    def create_notes():
        (tmp_path / "example.md").write_text("Notes")
        return []

    with pytest.raises(SystemExit, match="not replaced"):
        run_benchmarks([create_benchmark(measure=create_notes)], tmp_path)
    assert (tmp_path / "example.md").read_text() == "Notes"


def test_run_benchmarks_rejects_unwritable_directory_before_measurement(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match="Cannot write"):
        run_benchmarks([create_benchmark(measure=fail_measurement)], tmp_path / "file")
