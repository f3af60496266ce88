import json
import shutil
import subprocess
import sys
from dataclasses import asdict
from math import nan
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0.8, 0.8, 0.8], None),
        ([0.805, 0.805, 0.805], None),
        ([0.7, 0.85, 0.95], None),
        ([0.83, 0.84, 0.85], "a"),
        ([0.85], "a"),
    ],
)
def test_verdict_recommends_only_if_lead_over_dummy_exceeds_margin_and_noise(compute_verdict, scores, expected):
    verdict = compute_verdict({"data": {"a": scores}}, untuned=scores, dummy=0.8)
    assert verdict.recommended == verdict.tasks[0].recommended == expected
    assert ("dummy predictor" in verdict.reason) == (expected is None)


def test_verdict_over_tasks_recommends_if_one_task_beats_dummy(compute_verdict):
    verdict = compute_verdict({"noise": {"a": [0.5] * 3}, "signal": {"a": [0.9] * 3}}, untuned=[0.5] * 3, dummy=0.5)
    assert [verdict.recommended, *(task.recommended for task in verdict.tasks)] == ["a", None, "a"]


def test_verdict_prefixes_warning_with_task_unless_all_tasks_have_it(compute_verdict):
    runs = {"a": [0.8, 0.8]}
    verdict = compute_verdict(
        {"d": runs, "e": runs}, task_fields=lambda name: {"test_rows": 30 if name == "e" else 500}
    )
    assert [warning[:15] for warning in verdict.doubts] == ["With 2 repeats,", "e with svm: The"]


@pytest.mark.parametrize(
    ("runs", "outcome", "recommended"),
    [
        ({"a": [0.5], "b": [0.9]}, "undecided", "b"),
        ({"a": [0.5, 0.6]}, "tie", "a"),
        ({"a": [nan] * 3, "b": [nan] * 3}, "undecided", None),
        ({"a": [None] * 3, "b": [None] * 3}, "undecided", None),
        ({"a": [0.5, None], "b": [None, 0.5]}, "undecided", None),
    ],
)
@pytest.mark.parametrize("until_decided", [False, True])
def test_verdict_of_degenerate_study_has_no_nan(compute_verdict, runs, outcome, recommended, until_decided):
    verdict = compute_verdict({"d": runs, "e": runs}, until_decided=until_decided)
    assert (verdict.outcome, verdict.recommended) == (outcome, recommended)
    assert "nan" not in json.dumps(asdict(verdict)).lower()


def test_verdict_imports_neither_matplotlib_nor_scikit_learn(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "storage" / "fixtures" / "format-1" / "study.db", tmp_path)
    code = """
import pathlib, sys
from tunebench.analysis import analyse_study
from tunebench.report.verdict import build_verdict
from tunebench.storage import read_study
assert build_verdict(analyse_study(read_study(pathlib.Path(sys.argv[1])))).reason
print({"matplotlib", "sklearn"} & set(sys.modules))
"""
    process = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True)
    assert process.stdout == "set()\n", process.stderr
