"""The speed cases that time Python calls. Each comparison also checks that both sides get the same scores."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from scipy.stats import loguniform, randint
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import RandomizedSearchCV, StratifiedKFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from tunebench.api import compare, compare_function
from tunebench.benchmarks.reporting import Table
from tunebench.benchmarks.speed_commands import format_speedup_row
from tunebench.datasets.builtin import load_builtin
from tunebench.datasets.tables import load_table
from tunebench.model_selection.search_cv import SearchCV
from tunebench.reproduce.iris_rbf import load_tutorial_data, run_full_grid
from tunebench.strategies import Float
from tunebench.study.result import Result

BUDGET = 30
OVERHEAD_TRIAL_COUNT = 30_000
SCORE_TOLERANCE = 1e-6


def measure_call[Value](function: Callable[[], Value]) -> tuple[float, Value]:
    """Return the wall time of `function()` in seconds, and its result."""
    start_time = time.perf_counter()
    result = function()
    return time.perf_counter() - start_time, result


def measure_search_cv() -> Iterator[Table]:
    """Compare `SearchCV` with `RandomizedSearchCV` on an SVM."""
    model = make_pipeline(StandardScaler(), SVC())
    space = {"svc__C": loguniform(1e-2, 1e3), "svc__gamma": loguniform(1e-5, 1)}
    warm_up_dataset = load_builtin("iris")
    rows = []
    for dataset_name, n_jobs in (("digits", 1), ("digits", 2), ("mnist-2k", 1), ("mnist-2k", 2)):
        dataset = load_builtin(dataset_name)
        baseline = RandomizedSearchCV(model, space, n_iter=BUDGET, cv=3, random_state=0, n_jobs=n_jobs)
        search = SearchCV(model, space, strategy="random-cv", budget=BUDGET, cv=3, random_state=0, n_jobs=n_jobs)
        # Both use joblib's worker pool, so without this the first to run would pay for starting it.
        for estimator in (baseline, search):
            estimator.fit(warm_up_dataset.X, warm_up_dataset.y)
        baseline_seconds, _ = measure_call(partial(baseline.fit, dataset.X, dataset.y))
        search_seconds, _ = measure_call(partial(search.fit, dataset.X, dataset.y))
        np.testing.assert_allclose(
            search.cv_results_["mean_test_score"], baseline.cv_results_["mean_test_score"], atol=SCORE_TOLERANCE
        )
        rows.append(format_speedup_row(f"{dataset_name}, `n_jobs={n_jobs}`", baseline_seconds, search_seconds))
    yield Table(["Dataset", "`RandomizedSearchCV` (s)", "`SearchCV` (s)", "Speed-up"], rows)


def measure_pipelines() -> Iterator[Table]:
    """Compare `compare` with a loop over `cross_val_score`, on models that have no specialised engine."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "customers.csv"
        _generate_customers(row_count=3000).to_csv(path, index=False)
        table = load_table(path, target="churned")
    table_model = make_pipeline(table.preprocessor, StandardScaler(), LogisticRegression())
    pca_model = make_pipeline(StandardScaler(), PCA(40), LogisticRegression())
    logistic_space = {"logisticregression__alpha": loguniform(1, 1e3)}
    tree_space = {"max_depth": randint(1, 4), "min_weight_fraction_leaf": loguniform(1e-3, 0.2)}
    rows = [
        _compare_with_loop("Logistic regression on a table with text columns", table_model, logistic_space, table, 3)
    ]
    for name in ("mnist-1k", "digits"):
        label = f"PCA and logistic regression on {name}"
        rows.append(_compare_with_loop(label, pca_model, logistic_space, load_builtin(name), 3))
    for name in ("iris", "digits"):
        label = f"A shallow tree on {name}"
        rows.append(_compare_with_loop(label, DecisionTreeClassifier(), tree_space, load_builtin(name), 10))
    yield Table(["Task", "Loop (s)", "`compare` (s)", "Speed-up"], rows)


def measure_trial_overhead() -> Iterator[Table]:
    """Measure the harness's time per stored trial, in this process and in a worker."""

    def measure_study_seconds(budget: int, n_jobs: int) -> float:
        run_study = partial(compare_function, lambda x: x, {"x": Float(0, 1)}, ["grid-loop"], repeats=1)
        with _create_directory_without_report() as directory:
            return measure_call(partial(run_study, budget=budget, n_jobs=n_jobs, out=directory))[0]

    rows = []
    for label, n_jobs in (("In process, `n_jobs=1`", 1), ("In a worker, `n_jobs=2`", 2)):
        # The first study also imports modules, which would be subtracted from the trials' time.
        measure_study_seconds(10, n_jobs)
        fixed_seconds = measure_study_seconds(10, n_jobs)
        trial_seconds = (
            measure_study_seconds(10 + OVERHEAD_TRIAL_COUNT, n_jobs) - fixed_seconds
        ) / OVERHEAD_TRIAL_COUNT
        rows.append([label, f"{1000 * trial_seconds:.3f}"])
    yield Table(["Executor", "Overhead per trial (ms)"], rows)


def measure_iris_grid() -> Iterator[Table]:
    """Compare the grid of `reproduce iris-rbf` with a plain loop."""
    X, y, train_indices, test_indices = load_tutorial_data()
    grid_values = np.linspace(0.01, 10, 100)

    def run_loop() -> list[float]:
        models = (
            SVC(gamma=gamma, C=C).fit(X[train_indices], y[train_indices]) for gamma in grid_values for C in grid_values
        )
        return [accuracy_score(y[test_indices], model.predict(X[test_indices])) for model in models]

    loop_seconds, expected_scores = measure_call(run_loop)
    search_seconds, search = measure_call(run_full_grid)
    np.testing.assert_equal(search.cv_results_["mean_test_score"], expected_scores)
    row = format_speedup_row("An RBF SVM on iris", loop_seconds, search_seconds)
    yield Table(["Task", "Loop (s)", "`SearchCV` (s)", "Speed-up"], [row])


def _compare_with_loop(label: str, model: Any, space: Any, dataset: Any, repeat_count: int) -> list[str]:
    X, y = dataset.X, dataset.y
    with _create_directory_without_report() as directory:
        study_seconds, result = measure_call(
            lambda: compare(
                model, space, X, y, ["random-cv"], budget=BUDGET, repeats=repeat_count, n_jobs=1, out=directory
            )
        )
    trials = result.trials
    loop_seconds, expected_scores = measure_call(lambda: _replay_trials(model, X, y, trials))
    np.testing.assert_allclose(trials["score"], expected_scores, atol=SCORE_TOLERANCE)
    return format_speedup_row(label, loop_seconds, study_seconds)


def _replay_trials(model: Any, X: Any, y: Any, trials: pd.DataFrame) -> list[float]:
    """Repeat a study's trials and refits with scikit-learn alone, and return the trials' scores."""
    scores = []
    for seed, run_trials in trials.groupby("split_seed", sort=False):
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=seed, stratify=y)
        cv = StratifiedKFold(3, shuffle=True, random_state=seed)
        model.set_params(**{name: seed for name in model.get_params() if name.endswith("random_state")})
        for params in map(json.loads, run_trials["params"]):
            scores.append(cross_val_score(model.set_params(**params), X_train, y_train, cv=cv).mean())
        best_params = json.loads(run_trials["params"].iloc[int(run_trials["score"].argmax())])
        model.set_params(**best_params).fit(X_train, y_train).score(X_test, y_test)
    return scores


@contextmanager
def _create_directory_without_report() -> Iterator[str]:
    """Yield a temporary study directory and disable the report, whose constant cost `start-up` measures."""
    with tempfile.TemporaryDirectory() as directory, mock.patch.object(Result, "write_report"):
        yield directory


def _generate_customers(row_count: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    numeric_columns = {name: rng.normal(size=row_count).round(3) for name in ("age", "spent", "visits", "calls")}
    text_columns = {
        name: rng.choice([f"{name} {letter}" for letter in "abcdef"], row_count) for name in ("plan", "town", "job")
    }
    table = pd.DataFrame(numeric_columns | text_columns)
    table["churned"] = table["calls"] + (table["plan"] == "plan a") + rng.normal(size=row_count) > 0
    return table
