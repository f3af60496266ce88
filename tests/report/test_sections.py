import json
import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

import tunebench as tb
from tunebench.records import Budget, StrategyInfo

USAGE = ("--dataset", "my data.csv", "--model", "svm")
BUILTIN_MODEL_FIELDS = {"usage": USAGE, "has_builtin_model": True}


@pytest.mark.parametrize(
    ("amount", "unit", "expected_flag", "expected_argument"),
    [(30, "trials", "30", "30"), (90, "fits", "90fits", '"90fits"'), (20, "seconds", "20s", '"20s"')],
)
def test_usage_section_gives_command_and_python_code(
    build_study, render_markdown, amount, unit, expected_flag, expected_argument
):
    budget = Budget(amount=amount, unit=unit)
    text = render_markdown(build_study({"d": {"optuna": [0.5]}}, task_fields=BUILTIN_MODEL_FIELDS, budget=budget))
    command, code = re.findall(r"```\w+\n(.*?)\n```", text, re.DOTALL)
    assert shlex.split(command) == ["tunebench", "tune", *USAGE, "--strategy", "optuna", "--budget", expected_flag]
    assert f'tb.SearchCV(estimator, space, strategy="optuna", budget={expected_argument}, cv=3)' in code
    assert 'tb.model("svm", "classification")' in code
    assert ("not exactly reproducible" in text) == (unit == "seconds")


def test_usage_section_passes_scoring_and_notes_table_preprocessing(build_study, render_markdown):
    task_fields = BUILTIN_MODEL_FIELDS | {"scoring_argument": "neg_log_loss", "is_from_table": True}
    text = render_markdown(build_study({"d": {"a": [0.5]}}, task_fields=task_fields))
    assert 'cv=3, scoring="neg_log_loss")' in text
    assert "numeric X with no missing values" in text


def test_usage_section_omits_builtin_model_for_study_file(build_study, render_markdown):
    text = render_markdown(build_study({"d": {"a": [0.5]}}, task_fields={"usage": ("study.toml", *USAGE)}))
    assert "tunebench tune study.toml" in text
    assert "tb.model" not in text


def test_usage_section_omits_command_for_strategy_with_options(build_study, render_markdown):
    expression = 'tb.strategy("optuna", label="tpe-5", n_startup_trials=5)'
    study = build_study(
        {"d": {"tpe-5": [0.5]}},
        task_fields={"usage": USAGE},
        python={"tpe-5": expression},
        strategy_info={"tpe-5": StrategyInfo(registered_name="optuna", has_options=True)},
    )
    text = render_markdown(study)
    assert f"strategy={expression}," in text
    assert "tunebench tune" not in text


@pytest.mark.parametrize(
    ("untuned_score", "expected"),
    [
        (-0.6, r"0\.1.* better .*\(significant\)"),
        (-0.4, r"0\.1.* worse .*\(significant\)"),
        (-0.501, r"\(not significant\)"),
    ],
)
def test_gain_over_defaults_states_direction_and_significance(build_study, render_markdown, untuned_score, expected):
    study = build_study({"d": {"a": [-0.49, -0.5, -0.51]}}, task_fields={"negated": True}, untuned=[untuned_score] * 3)
    assert re.search(rf"Gain over default parameters\.\*\* .*{expected}", render_markdown(study))


def test_sections_follow_task_facts_for_new_task_type(build_study, render_markdown):
    task_fields = {"kind": "clustering", "scoring": "silhouette", "has_test_score": False, "test_rows": 0}
    runs = {"a": [0.5, 0.5, 0.5], "b": [0.3, 0.3, 0.3]}
    text = render_markdown(build_study({"d": runs}, task_fields=task_fields, untuned=[0.25] * 3))
    assert "Clustering on 1,000 rows and 4 features." in text
    assert "| Strategy | Best silhouette | Status |" in text
    assert "| default parameters | 0.2500 | – |" in text
    assert not re.search(r"test set|Test score|dummy|\bnan\b", text)


def test_sections_show_dummy_score_and_no_usage_for_noise(render_markdown):
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 4 == 0
    result = tb.compare(DecisionTreeClassifier(), {"max_depth": [1]}, X, y, ["grid-loop"], repeats=2, n_jobs=1)
    text = render_markdown(result.stored)
    assert "| dummy predictor | 0.7500 |" in text
    assert "no recommendation" in text
    assert "SearchCV" not in text


@pytest.mark.parametrize(
    ("usage", "expression", "expected_texts", "absent_texts"),
    [
        (USAGE, '"optuna"', ["--strategy optuna", 'tb.model("svm"'], ["scoring=", "numeric X"]),
        ((*USAGE, "--target", "y", "--scoring", "f1"), '"optuna"', ['scoring="f1"', "numeric X"], []),
        (("study.toml", *USAGE), '"optuna"', ["tunebench tune study.toml"], ["tb.model"]),
        (USAGE, 'tb.strategy("optuna", n_startup_trials=5)', ["n_startup_trials=5"], ["tunebench tune"]),
        (USAGE, "search", ["strategy=search"], ["tunebench tune"]),
    ],
)
def test_usage_section_of_format_1_study(render_markdown, tmp_path, usage, expression, expected_texts, absent_texts):
    shutil.copy(Path(__file__).parents[1] / "storage" / "fixtures" / "format-1" / "study.db", tmp_path)
    with closing(sqlite3.connect(tmp_path / "study.db", autocommit=True)) as connection:
        plan = json.loads(connection.execute("SELECT json FROM plan").fetchone()[0])
        plan["tasks"] = [plan["tasks"][0] | {"usage": usage}]
        plan |= {"strategies": ["optuna"], "python": {"optuna": expression}}
        connection.execute("UPDATE plan SET json = ?", [json.dumps(plan)])
    usage_text = render_markdown(tb.load(tmp_path).stored).partition("## Use the recommendation")[2]
    assert [text for text in expected_texts + absent_texts if text in usage_text] == expected_texts
