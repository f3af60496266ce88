import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import tunebench as tb
from tunebench.strategies import registry

STUDY_WITH_FAILING_TASK = """
datasets = ["iris"]
strategies = ["random-cv", "optuna"]
budget = 10
repeats = 4
out = "study"
models = ["ridge", {name = "knn", space = {n_neighbors = {low = 500, high = 900, integer = true}}}]
"""


@pytest.mark.parametrize("job_count", [1, 2])
def test_run_failing_task_exits_1_after_reporting_the_rest(run_cli, request, job_count):
    Path("study.toml").write_text(STUDY_WITH_FAILING_TASK)
    result = run_cli(f"run study.toml --jobs {job_count}")
    assert result.exit_code == 1
    first_line = result.stdout.splitlines()[0]
    assert first_line.startswith("Failed: Every run of the task iris with knn failed")
    assert "n_neighbors" in first_line
    assert "Every run of the task iris with knn failed" in Path("study/report.md").read_text().split("\n\n")[1]
    study = tb.load("study")
    run_counts = study.runs.groupby("model").size()
    assert run_counts["knn"] < run_counts["ridge"] == 8
    assert study.verdict.recommended is not None
    assert not study.verdict.partial

    request.getfixturevalue("skip_report")
    assert run_cli(f"run study.toml --jobs {job_count}").exit_code == 1
    assert tb.load("study").runs.equals(study.runs)


@pytest.mark.parametrize(("crash_count", "expected_status"), [(1, 0), (2, 1)])
def test_run_exits_1_only_if_every_run_of_a_strategy_failed(run_cli, monkeypatch, crash_count, expected_status):
    crashes = iter(range(crash_count))

    def run_unstable_search(objective, space, budget, seed):
        objective(space.from_unit([0.5, 0.5]))
        if next(crashes, None) is not None:
            raise ArithmeticError("singular matrix")

    registry.list_names()
    monkeypatch.setitem(registry._registered, "unstable", registry.Strategy("unstable", run_unstable_search))
    result = run_cli(
        "run --dataset branin --strategy unstable --strategy random-cv --budget 3 --repeats 2 --jobs 1 --out study"
    )
    assert result.exit_code == expected_status
    expected_line = (
        "Failed: Every run of the strategy unstable failed (2 runs): "
        "The strategy crashed. ArithmeticError: singular matrix."
    )
    assert (result.stdout.splitlines()[0] == expected_line) == bool(expected_status)
    assert Path("study/report.html").exists()


@pytest.mark.parametrize("hash_changed", [False, True])
def test_run_reports_library_upgrade_as_cause_of_new_directory(run_cli, skip_report, hash_changed):
    command = "run --dataset iris --strategy random-cv --budget 2 --repeats 1 --jobs 1"
    assert "versions changed" not in run_cli(command).stderr
    (old_directory,) = Path("reports").iterdir()
    with closing(sqlite3.connect(old_directory / "study.db")) as database, database:
        database.execute("UPDATE identity SET value = '0.1' WHERE name = 'version of scikit-learn'")
        if hash_changed:
            database.execute("UPDATE identity SET value = 'checksum 0' WHERE name LIKE 'estimator %'")
    if hash_changed:
        old_directory = old_directory.rename("reports/iris-00000000")

    assert "versions changed" not in run_cli(f"{command} --seed 1").stderr
    result = run_cli(command)
    assert result.exit_code == 0
    assert f"Library versions changed since {old_directory} was run (scikit-learn 0.1 to " in result.stderr
    assert "versions changed" not in run_cli(command).stderr
    assert len(list(Path("reports").iterdir())) == 3
