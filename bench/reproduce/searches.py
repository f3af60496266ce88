"""The searches and cross-validation scores of the experiments, all computed by `SearchCV`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from tunebench.model_selection.search_cv import SearchCV
from tunebench.report.blocks import Table
from tunebench.stats.intervals import FloatArray

MAX_RANKED_TRIALS = 10


def run_search(
    estimator: Any,
    space: Mapping[str, Any],
    X: Any,
    y: Any,
    strategy: str,
    *,
    budget: int,
    cv: Any,
    seed: int = 0,
    scoring: str | None = None,
    n_jobs: int | None = 1,
) -> SearchCV:
    """Fit a `SearchCV` without a refit. An `n_jobs` of None uses all cores."""
    options = {"cv": cv, "scoring": scoring, "random_state": seed, "refit": False, "n_jobs": n_jobs or -1}
    return SearchCV(estimator, space, strategy=strategy, budget=budget, **options).fit(X, y)


def compute_fold_scores(
    estimator: Any, params: Mapping[str, Any], X: Any, y: Any, cv: Any, **search_options: Any
) -> FloatArray:
    """Return the score of `params` on each fold of `cv`. `search_options` are passed to `run_search`."""
    space = {name: [value] for name, value in params.items()}
    search = run_search(estimator, space, X, y, "grid-loop", budget=1, cv=cv, **search_options)
    return np.array([search.cv_results_[f"split{fold_index}_test_score"][0] for fold_index in range(search.n_splits_)])


def prepend_scaler(estimator: Any, space: Mapping[str, Any]) -> tuple[Pipeline, dict[str, Any]]:
    """Return a pipeline of a `StandardScaler` and `estimator`, and `space` with the pipeline's parameter names."""
    pipeline = make_pipeline(StandardScaler(), estimator)
    return pipeline, {f"{pipeline.steps[-1][0]}__{name}": values for name, values in space.items()}


def get_param_values(search: SearchCV, name: str) -> FloatArray:
    """Return the value of the parameter `name` in each trial, in trial order."""
    return np.array([params[name] for params in search.cv_results_["params"]], dtype=float)


def build_ranking_table(searches: Mapping[str, SearchCV], score_name: str) -> Table:
    """Tabulate the best trials of all `searches`, which are over C and gamma and keyed by their names."""
    trials = [
        (mean, standard_deviation, params, f"{search_name}, {trial_number}")
        for search_name, search in searches.items()
        for trial_number, (mean, standard_deviation, params) in enumerate(
            zip(*(search.cv_results_[key] for key in ("mean_test_score", "std_test_score", "params")), strict=True), 1
        )
    ]
    trials.sort(key=lambda trial: -trial[0])
    rows = [
        [str(rank), f"{mean:.6f}", f"{standard_deviation:.4f}", f"{params['C']:.6g}", f"{params['gamma']:.6g}", label]
        for rank, (mean, standard_deviation, params, label) in enumerate(trials[:MAX_RANKED_TRIALS], 1)
    ]
    return Table(["Rank", f"Mean {score_name}", "Standard deviation", "C", "gamma", "Search and trial"], rows)
