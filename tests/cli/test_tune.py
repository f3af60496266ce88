import re
import subprocess
import sys
from pathlib import Path

import joblib
import pandas as pd
import pytest

import tunebench as tb

STANDALONE_SCORING_SCRIPT = """
import sys
sys.modules["tunebench"] = None
import joblib, pandas as pd
table = pd.read_csv("houses.csv")
print(joblib.load("houses-svm.joblib").score(table.drop(columns="price"), table["price"]))
"""


def test_tune_saves_pipeline_that_predicts_without_tunebench(run_cli, houses):
    assert run_cli("tune --dataset houses.csv --target price --budget 12 --search-rows 60 --jobs 1").exit_code == 0
    assert float(subprocess.check_output([sys.executable, "-c", STANDALONE_SCORING_SCRIPT])) > 0.7
    assert joblib.load("houses-svm.joblib")["scale"].n_samples_seen_ == len(houses)


def test_tune_command_from_report_reproduces_scores_of_first_repeat(run_cli):
    run_cli("run --dataset iris --strategy random-cv --budget 5 --repeats 1 --folds 4 --jobs 1 --out study")
    (command,) = re.findall(r"^tunebench (tune .*)", Path("study/report.md").read_text(), re.MULTILINE)
    run = tb.load("study").runs.iloc[0]
    expected_scores = f"validation {run['best_score']:.4f}, test {run['test_score']:.4f}"
    assert expected_scores in run_cli(f"{command} --jobs 1").stdout
    output = run_cli("tune --dataset iris --from-study study --budget 5 --folds 4 --jobs 1").stdout
    assert "recommends random-cv" in output
    assert expected_scores in output
    assert sorted(path.name for path in Path().glob("*.joblib")) == ["iris-svm-2.joblib", "iris-svm.joblib"]


def test_tune_keeps_earlier_models_in_output_directory(run_cli, houses):
    houses.to_csv("дома.csv", index=False)
    for _ in range(2):
        result = run_cli("tune --dataset дома.csv --target price --strategy random-cv --budget 2 --jobs 1 --out models")
    assert result.stdout.endswith("дома-svm-2.joblib\n")
    assert sorted(path.name for path in Path("models").iterdir()) == ["дома-svm-2.joblib", "дома-svm.joblib"]


def test_tune_saves_model_that_rejects_misread_thousands(run_cli):
    Path("sales.csv").write_text("x;y\n" + "2;a\n3;a\n1.234;b\n25.000;b\n7;b\n" * 12)
    assert (
        run_cli("tune --dataset sales.csv --target y --decimal , --strategy random-cv --budget 2 --jobs 1").exit_code
        == 0
    )
    with pytest.raises(ValueError, match="dtype=str"):
        joblib.load("sales-svm.joblib").predict(pd.DataFrame({"x": [2.0]}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--dataset"),
        ("--dataset iris --dataset digits", "one --dataset"),
        ("--dataset branin", "test function"),
        ("--dataset iris --out houses.csv", "is not a saved model"),
        ("--dataset iris --out houses.csv/model.joblib", "Cannot write"),
        ("--dataset iris --from-study . --strategy skopt", "--strategy or --from-study, not both"),
        ("--dataset iris --from-study .", "study.db"),
        ("--dataset iris --search-rows 1", "--search-rows cannot be 1"),
    ],
)
def test_tune_rejects_invalid_input_with_one_line(run_cli, houses, options, message):
    result = run_cli(f"tune {options}")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr
