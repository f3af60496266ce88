"""The measurement scripts, at the smallest sizes that reach their code."""

import logging
import re

import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import tunebench as tb
from tunebench.benchmarks import calibration, fidelity, field, handwritten, speed, speed_calls, speed_commands
from tunebench.benchmarks.speed_commands import ResourceUsage
from tunebench.datasets.builtin import load_builtin
from tunebench.runtime.isolation import limit_threads
from tunebench.strategies import registry


@pytest.fixture(autouse=True)
def _single_thread():
    with limit_threads():
        yield


def read_report(directory, name):
    report = (directory / f"{name}.md").read_text(encoding="utf-8")
    assert "| --- |" in report
    assert not re.search(r"\bnan\b", report)
    return report


def crash_after_one_trial(objective, space, budget, seed):
    objective(space.from_unit([0.5] * len(space.axes)))
    raise RuntimeError("crashed")


def test_calibration_reports_every_design(tmp_path):
    calibration.main(["--studies", "2", "--jobs", "1", "--out", str(tmp_path)])
    report = read_report(tmp_path, "calibration")
    assert "| Scenario | 5 repeats | 10 repeats | 30 repeats | Sequential |" in report
    assert re.search(r"\| 1 of 2 leads by 0.04 \|.* 100.0 \| 100.0 \|\n", report)


def test_fidelity_reports_both_comparisons(tmp_path, monkeypatch):
    monkeypatch.setattr(fidelity, "BRANIN_BUDGET", 10)
    monkeypatch.setattr(fidelity, "PUBLISHED_BUDGET", 3)
    fidelity.main(["--seeds", "1", "--table-seeds", "1", "--jobs", "1", "--out", str(tmp_path)])
    report = read_report(tmp_path, "fidelity")
    branin_minimum = 0.397
    library_rows = re.findall(r"^\| `[\w-]+` \| (\S+) \| (\S+) \|", report, re.MULTILINE)
    assert len(library_rows) == 4
    assert all(float(value) > branin_minimum for row in library_rows for value in row)
    assert "| -3.299 ± 0.048 |" in report


def test_field_resumes_and_excludes_strategy_with_failed_runs(tmp_path, monkeypatch):
    registry.list_names()
    monkeypatch.setitem(registry._registered, "unstable", registry.Strategy("unstable", crash_after_one_trial))
    monkeypatch.setattr(registry, "list_installed", lambda: ["grid-loop", "random-cv", "unstable"])
    monkeypatch.setattr(field, "BUDGETS", (2,))
    monkeypatch.setattr(field, "TASK_OPTIONS", {"svm": {"datasets": ["iris"], "models": "svm", "jobs": 1}})
    monkeypatch.setattr(tb.Result, "write_report", lambda *arguments: None)
    argv = ["--out", str(tmp_path), "--study-dir", str(tmp_path / "studies"), "--repeats"]

    field.main([*argv, "2"])
    first_trials = tb.load(tmp_path / "studies" / "svm-2").trials
    field.main([*argv, "3"])

    trials = tb.load(tmp_path / "studies" / "svm-2").trials
    # Equal times show that the trials were not run again.
    assert list(trials.query("repeat < 2")["evaluation_seconds"]) == list(first_trials["evaluation_seconds"])
    lead_section, _, exclusion_section = read_report(tmp_path, "field").partition("## Excluded strategies")
    assert "`random-cv`" in lead_section
    assert "unstable" not in lead_section
    assert "| `unstable` | 3 |" in exclusion_section


def test_compute_leads_averages_tasks_within_each_repeat():
    runs = pd.DataFrame({"repeat": 0, "strategy": list("aabb"), "best_score": [0.9, 0.7, 0.8, 0.6]})
    assert field.compute_leads(runs, "best_score").loc[0].to_dict() == pytest.approx({"a": 5, "b": -5})


def test_speed_writes_one_report_per_command_case(tmp_path, monkeypatch):
    result = tb.compare_function(
        lambda x: x, {"x": tb.Float(0, 1)}, ["grid-loop", "random-cv"], budget=2, repeats=2, n_jobs=1
    )

    def simulate_study(arguments=""):
        return ResourceUsage(1.0 if "--budget 1" in arguments else 10.0, 100.0, 200.0), result

    monkeypatch.setattr(speed_commands, "measure_study", simulate_study)
    monkeypatch.setattr(speed_commands, "measure_script_seconds", lambda arguments: 40.0)
    monkeypatch.setattr(speed_commands, "measure_command", lambda module, arguments: ResourceUsage(0.1, 1.0, 1.0))
    monkeypatch.setattr(tb.Result, "write_report", lambda result: None)
    names = [name for name, (measure, _, _) in speed.CASES.items() if measure.__module__ == speed_commands.__name__]

    speed.main([*names, "--out", str(tmp_path)])

    assert {path.name for path in tmp_path.iterdir()} == {f"speed-{name}.md" for name in names}
    assert "| The default study | 80.0 | 10.0 | 8.00 |" in read_report(tmp_path, "speed-default-study")
    assert "| 240.0 | 10.0 | 24.00 |" in read_report(tmp_path, "speed-until-decided")


def test_speed_loop_baseline_reproduces_study_scores(monkeypatch):
    monkeypatch.setattr(speed_calls, "BUDGET", 3)
    model, space = DecisionTreeClassifier(max_features=1), {"max_depth": tb.Int(1, 4)}
    # This raises if the scores differ.
    assert speed_calls._compare_with_loop("tree", model, space, load_builtin("iris"), 2)[0] == "tree"


def test_measure_command_reports_output_of_failed_command():
    with pytest.raises(tb.ExecutionError, match=r"status 1\.\n.*No module named absent_module"):
        speed_commands.measure_command("absent_module", [])


@pytest.mark.parametrize("strategy", registry.DEFAULTS)
def test_handwritten_search_runs_without_deprecated_calls(strategy, caplog):
    # The script changes this logger's level, and `caplog` restores it.
    caplog.set_level(logging.ERROR, logger="optuna")
    assert handwritten.run_search("iris", strategy, seed=0, budget=10)["test_score"] > 0.8
