import re
import sys
from pathlib import Path

import pytest

MODEL_SOURCE = """
import ctypes, sys
from sklearn.neighbors import KNeighborsClassifier

class Faulty(KNeighborsClassifier):
    def fit(self, X, y):
        if {condition}:
            {fault}
        return super().fit(X, y)
"""
STUDY_FILE = """
datasets = ["iris"]
[[models]]
estimator = "faulty_model:Faulty"
space = { n_neighbors = [1, 2, 3] }
"""


@pytest.fixture
def run_tune(run_cli, monkeypatch):
    def run_with_fault(condition, fault, job_count):
        Path("faulty_model.py").write_text(MODEL_SOURCE.format(condition=condition, fault=fault))
        Path("study.toml").write_text(STUDY_FILE)
        monkeypatch.syspath_prepend(Path.cwd())
        return run_cli(f"tune study.toml --strategy grid-loop --budget 3 --jobs {job_count} --out model.joblib")

    yield run_with_fault
    sys.modules.pop("faulty_model", None)


@pytest.mark.parametrize(("fault", "job_count"), [("sys.exit(3)", 1), ("ctypes.string_at(0)", 2)])
def test_tune_fails_only_the_trial_that_exits_or_segfaults(run_tune, fault, job_count):
    result = run_tune("self.n_neighbors == 2", fault, job_count)
    assert result.exit_code == 0
    assert sorted(re.findall(r"n_neighbors=(\d) +0\.\d", result.stdout)) == ["1", "3"]
    assert Path("model.joblib").exists()


def test_tune_reports_system_exit_in_the_final_fit_as_an_error(run_tune):
    result = run_tune("len(X) == 150", "sys.exit(0)", 1)
    assert result.exit_code == 2
    assert "SystemExit(0)" in result.stderr
    assert not Path("model.joblib").exists()
