import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tunebench as tb
from tunebench.strategies import registry
from tunebench.tasks.models import MODELS

FAST_OPTIONS = "--strategy random-cv --budget 3 --repeats 1 --jobs 1"


def test_run_writes_files_that_report_regenerates(run_cli):
    result = run_cli("run --dataset iris --budget 4 --repeats 2 --jobs 1")
    (directory,) = Path("reports").iterdir()
    assert result.exit_code == 0
    assert result.stdout.splitlines()[-1] == f"Report: {directory / 'report.html'}"
    assert "\x1b" not in result.stdout + result.stderr
    trials, runs = pd.read_csv(directory / "trials.csv"), pd.read_csv(directory / "runs.csv")
    assert ",".join(trials.columns[:13]) == (
        "dataset,model,strategy,repeat,split_seed,trial,params,status,score,best_score,"
        "optimizer_seconds,evaluation_seconds,engine"
    )
    assert ",".join(runs.columns[:11]) == (
        "dataset,model,strategy,repeat,split_seed,status,trials,best_params,best_score,test_score,wall_seconds"
    )
    assert trials.groupby("strategy", sort=False).size().to_dict() == dict.fromkeys(registry.DEFAULTS, 8)
    assert json.loads(trials["params"][0]) == {"C": 0.01, "gamma": 1e-5}

    contents = {path: path.read_bytes() for path in directory.glob("*.*") if path.suffix not in (".db", "")}
    for path in contents:
        path.unlink()
    assert run_cli(f"report {directory}").stdout == result.stdout
    assert {path: path.read_bytes() for path in contents} == contents
    assert len(contents) == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --strategy optuma", "Did you mean 'optuna'? Choose from: grid-loop"),
        ("run --dataset irs", "Did you mean 'iris'?"),
        ("run --model svn", "Did you mean 'svm'?"),
        ("run --scoring acuracy", "Did you mean 'accuracy'?"),
        ("run --dataset california-1k --scoring accuracy", "for classification"),
        ("run --dataset california-1k --model logistic", "does not support regression"),
        ("run --budget 0", "budget cannot be '0'"),
        ("run --budget 3hours", "90fits"),
        ("run --budget 2fits", "less than one trial"),
        ("run --repeats 0", "repeats cannot be 0"),
        ("run --repeats many", "--repeats"),
        ("run --folds 1", "folds cannot be 1"),
        ("run --dataset iris --folds 200", "cannot be split"),
        ("run --jobs 0", "jobs cannot be 0"),
        ("run --margin nan", "margin cannot be nan"),
        ("run --engine turbo", "'auto' or 'plain'"),
        ("run --budgte 3", "--budget"),
        ("run --target price", "--dataset FILE"),
        ("run --dataset gone.csv --target price", "gone.csv"),
        ("run --dataset iris --out houses.csv/study", "Cannot write to the directory"),
        ("run houses.csv", "--dataset"),
        ("report .", "There is no study.db"),
    ],
)
def test_cli_rejects_invalid_input_with_one_line_before_any_work(run_cli, houses, arguments, message):
    result = run_cli(arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert not Path("reports").exists()


def test_list_prints_every_name(run_cli):
    output = run_cli("list").stdout
    assert not [name for name in [*registry.list_names(), *MODELS, "mnist-Nk", "hartmann6"] if name not in output]


def test_version_option_prints_version(run_cli):
    assert run_cli("--version").stdout == f"tunebench {tb.__version__}\n"


def test_list_and_run_print_install_command_of_missing_library(run_cli, monkeypatch):
    monkeypatch.setattr(registry.Strategy, "missing_modules", property(lambda self: ["torch"] * (self.extra == "gp")))
    assert 'needs torch: pip install ".[gp]"' in run_cli("list").stdout
    assert 'pip install ".[gp]"' in run_cli("run --strategy optuna-gp").stderr


@pytest.mark.parametrize(("model", "kind"), [(model, kind) for model in MODELS for kind in MODELS[model]])
def test_run_exceeds_chance_score_with_every_model(run_cli, houses, skip_report, model, kind):
    houses.assign(price=houses["price"] > houses["price"].median()).to_csv("expensive.csv", index=False)
    file_name, min_score = ("houses.csv", 0.4) if kind == "regression" else ("expensive.csv", 0.7)
    assert (
        run_cli(
            f"run --dataset {file_name} --target price --model {model} {FAST_OPTIONS} --budget 5 --out study"
        ).exit_code
        == 0
    )
    trials = tb.load("study").trials
    assert set(trials["status"]) == {"ok"}
    assert trials["score"].max() > min_score


def test_run_trials_are_independent_of_target_scale_and_csv_dialect(run_cli, houses, skip_report):
    houses.assign(price=houses["price"] / 2**20).to_csv("millions.csv", index=False)
    houses.rename(columns=str.upper).to_csv("german.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    for name in ("houses", "millions", "german"):
        result = run_cli(f"run --dataset {name}.csv --target price {FAST_OPTIONS} --out {name}")
        assert "'id'" in result.stdout.splitlines()[0].lower()
    original_trials, scaled_trials, german_trials = (tb.load(name).trials for name in ("houses", "millions", "german"))
    assert set(original_trials["engine"]) == {"fast"}
    assert german_trials[["params", "score"]].equals(original_trials[["params", "score"]])
    np.testing.assert_allclose(scaled_trials["score"], original_trials["score"], atol=1e-6)


def test_run_does_not_reuse_trials_after_data_changes(run_cli, houses, skip_report):
    command = f"run --dataset houses.csv --target price {FAST_OPTIONS}"
    run_cli(command)
    run_cli(f"{command} --repeats 2 --strategy optuna")
    (first_directory,) = Path("reports").iterdir()
    houses.replace({"town": {"a": "b"}}).to_csv("houses.csv", index=False)
    assert "the data of houses changed" in run_cli(f"{command} --out {first_directory}").stderr
    run_cli(command)
    assert len(list(Path("reports").iterdir())) == 2


def test_run_requires_confirmation_for_long_time_estimate(run_cli):
    result = run_cli("run --dataset california --budget 100000")
    assert result.exit_code == 2
    assert all(fragment in result.stderr for fragment in ("Time estimate", "days", "--rows", "--model", "--yes"))


STUDY_FILE = """
datasets = "../houses.csv"
target = "price"
budget = "9fits"
repeats = 1
jobs = 1
out = "result"
strategies = ["grid-loop", {name = "optuna", label = "tpe-1", options = {n_startup_trials = 1}}]

[[models]]
name = "tree"
estimator = "sklearn.tree.DecisionTreeRegressor"
params = {min_samples_leaf = 2}
space = {max_depth = {low = 1, high = 9, integer = true}, criterion = "squared_error"}
"""


def write_study_file(text):
    Path("config").mkdir()
    Path("config/study.toml").write_text(text)


def test_run_study_file_defines_estimator_and_labelled_strategies(run_cli, houses, skip_report):
    write_study_file(STUDY_FILE)
    assert run_cli("run config/study.toml --repeats 2").exit_code == 0
    trials = tb.load("config/result").trials
    assert trials.groupby(["model", "strategy"]).size().to_dict() == {("tree", "grid-loop"): 6, ("tree", "tpe-1"): 6}
    assert [json.loads(params)["max_depth"] for params in trials["params"][:3]] == [1, 5, 9]
    assert "with tpe-1" in run_cli("tune config/study.toml --model tree --strategy tpe-1").stderr


@pytest.mark.parametrize(
    ("old_text", "new_text", "message"),
    [
        ("repeats", "repeets", "Unknown key 'repeets'. Did you mean 'repeats'?"),
        ("label", "lable", "Unknown key 'lable'. Did you mean 'label'?"),
        ("high", "hihg", "Parameter 'max_depth': Unknown key 'hihg'. Did you mean 'high'?"),
        ("max_depth", "max_dept", "Unknown parameter 'max_dept'. Did you mean 'max_depth'?"),
        ("n_startup_trials", "n_startup", "The options of 'tpe-1' do not work"),
        ("Regressor", "Classifier", "does not support regression"),
        ("sklearn.tree", "sklearn.trees", "Cannot make the estimator"),
        ("repeats = 1", 'repeats = "few"', "repeats cannot be 'few'"),
        ("repeats = 1", "repeats = ", "line 5"),
        (", integer = true", "", "Every trial of tree on houses failed"),
    ],
)
def test_run_reports_error_in_study_file(run_cli, houses, skip_report, old_text, new_text, message):
    write_study_file(STUDY_FILE.replace(old_text, new_text))
    result = run_cli("run config/study.toml")
    assert result.exit_code == 2
    assert message in result.stderr.splitlines()[-1]
