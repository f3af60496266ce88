"""Defaults and scorings that depend on a table's classes. Expected scores come from plain scikit-learn."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import tunebench as tb

COMMAND = "run --dataset table.csv --target y --strategy random-cv --budget 4 --repeats 1 --jobs 1 --out study"


@pytest.fixture(autouse=True)
def table(tmp_path, skip_report):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 2)).round(4)).add_prefix("x")
    risk = frame.x0 + rng.normal(size=400)
    frame["y"] = np.where(risk > risk.quantile(0.9), "fraud", "ok")
    frame.to_csv(tmp_path / "table.csv", index=False)
    return frame


@pytest.mark.parametrize(
    ("options", "class_weight", "scoring", "score_name"),
    [
        ("", "balanced", "balanced_accuracy", "balanced_accuracy"),
        ("--scoring accuracy", None, "accuracy", "accuracy"),
        ("--scoring f1", "balanced", metrics.make_scorer(metrics.f1_score, pos_label="fraud"), "f1"),
        (
            "--scoring recall --positive-class OK",
            "balanced",
            metrics.make_scorer(metrics.recall_score, pos_label="ok"),
            "recall",
        ),
        ("--scoring neg_log_loss", None, "neg_log_loss", "log_loss"),
    ],
)
def test_run_test_score_equals_scikit_learn(run_cli, table, options, class_weight, scoring, score_name):
    result = run_cli(f"{COMMAND} {options}")
    assert result.exit_code == 0, result.stderr
    assert f"table with svm: {score_name}\n" in result.stdout
    run = tb.load("study").runs.iloc[0]
    model = SVC(class_weight=class_weight, **json.loads(run["best_params"]))
    if score_name == "log_loss":
        model = CalibratedClassifierCV(model, ensemble=False)
    train_set, test_set = train_test_split(table, test_size=0.2, random_state=int(run["split_seed"]), stratify=table.y)
    pipeline = make_pipeline(StandardScaler(), model).fit(train_set[["x0", "x1"]], train_set.y)
    assert run["test_score"] == pytest.approx(metrics.get_scorer(scoring)(pipeline, test_set[["x0", "x1"]], test_set.y))


@pytest.mark.parametrize(("majority_count", "expected"), [(319, "accuracy"), (320, "balanced_accuracy")])
def test_run_default_scoring_changes_at_80_percent(run_cli, table, majority_count, expected):
    table.assign(y=np.arange(400) < majority_count).to_csv("table.csv", index=False)
    assert f"table with knn: {expected}\n" in run_cli(f"{COMMAND} --model knn").stdout


def test_run_log_loss_accepts_class_missing_from_validation_set(run_cli, table):
    table.assign(y=["rare", *table.y[1:]]).to_csv("table.csv", index=False)
    assert "'rare' has 1" in run_cli(f"{COMMAND} --scoring neg_log_loss").stderr
    run_cli(f"{COMMAND} --scoring neg_log_loss --model logistic")
    assert set(tb.load("study").trials["status"]) == {"ok"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--scoring f1 --positive-class frod", "Did you mean 'fraud'?"),
        ("--positive-class fraud", "--scoring with one of f1"),
        ("--scoring f1 --dataset iris", "Use f1_macro"),
    ],
)
def test_run_rejects_invalid_positive_class(run_cli, options, message):
    result = run_cli(f"{COMMAND} {options}")
    assert result.exit_code == 2
    assert message in result.stderr
