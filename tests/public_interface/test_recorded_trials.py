"""Seeded studies keep their trials. Run this file to record them again, after a change that is meant to alter them.

Gaussian process strategies are left out, because their trials depend on the processor.
"""

import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_wine

import tunebench as tb
from tunebench.datasets.functions import FUNCTIONS

DIRECTORY = Path(__file__).with_name("recorded_trials")
COLUMNS = ["strategy", "repeat", "split_seed", "trial", "params", "status", "score", "engine", "rows", "cost"]
SETTINGS = {"repeats": 2, "seed": 7, "n_jobs": 1}
STUDIES = {
    "wine-svm": lambda: tb.compare(
        *tb.model("svm-kernels", "classification"),
        *load_wine(return_X_y=True),
        ["grid-cv", "random-cv-expon", "halving-random", "optuna-hyperband"],
        budget=5,
        **SETTINGS,
    ),
    "diabetes-knn": lambda: tb.compare(
        *tb.model("knn", "regression"),
        *load_diabetes(return_X_y=True),
        ["grid-loop", "random-refine", "halving-grid"],
        scoring="neg_mean_absolute_error",
        budget="15fits",
        **SETTINGS,
    ),
    "mixed": lambda: tb.compare_function(
        FUNCTIONS["mixed"].function,
        FUNCTIONS["mixed"].space,
        ["random-cv", "optuna", "differential-evolution"],
        budget=13,
        **SETTINGS,
    ),
}


def run_study(name):
    result = STUDIES[name]()
    return result.trials[COLUMNS].merge(result.runs[["strategy", "repeat", "test_score"]])


def expand_params(trials):
    return trials.drop(columns="params").join(pd.json_normalize(trials["params"].map(json.loads)).add_prefix("param_"))


@pytest.mark.parametrize("name", STUDIES)
def test_study_trials_equal_recording(name):
    expected = pd.read_csv(DIRECTORY / f"{name}.csv")
    pd.testing.assert_frame_equal(expand_params(run_study(name)), expand_params(expected), rtol=1e-6)


if __name__ == "__main__":
    for study_name in STUDIES:
        run_study(study_name).to_csv(DIRECTORY / f"{study_name}.csv", index=False)
