"""Check that no adapter finds worse optima than its library does when called directly.

The libraries are called as their manuals show, in the function's own units. The adapters run in a real study. The two
get different seeds, so their results are compared as independent samples.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import optuna
from bayes_opt import BayesianOptimization
from joblib import Parallel, delayed
from scipy import stats
from sklearn.model_selection import ParameterSampler
from skopt import gp_minimize

from tunebench.api import compare_function
from tunebench.benchmarks.reporting import Benchmark, Table, create_parser, parse_positive_int, run_benchmarks
from tunebench.datasets.functions import FUNCTIONS
from tunebench.runtime.isolation import limit_threads, suppress_diagnostics

BRANIN = FUNCTIONS["branin"]
BRANIN_BOUNDS = {"x1": (-5.0, 10.0), "x2": (0.0, 15.0)}
BRANIN_BUDGET = 60

PUBLISHED_BUDGET = 200
PUBLISHED_RESULTS = {
    ("branin", "skopt"): (0.398, 0.000),
    ("branin", "random-cv"): (0.911, 0.294),
    ("hartmann6", "skopt"): (-3.299, 0.048),
    ("hartmann6", "random-cv"): (-2.374, 0.327),
}
"""The mean and standard deviation of the best value, from scikit-optimize's benchmark page."""


def minimize_with_sklearn(budget: int, seed: int) -> float:
    """Return the best value of Branin over the draws of `RandomizedSearchCV`."""
    candidates = ParameterSampler(dict(BRANIN.space), budget, random_state=seed)
    return min(BRANIN.function(**params) for params in candidates)


def minimize_with_bayes_opt(budget: int, seed: int) -> float:
    """Return the best value of Branin that `BayesianOptimization.maximize` finds."""
    optimizer: Any = BayesianOptimization(
        lambda x1, x2: -BRANIN.function(x1, x2), BRANIN_BOUNDS, random_state=seed, verbose=0
    )
    optimizer.maximize(init_points=5, n_iter=budget - 5)
    return -float(optimizer.max["target"])


def minimize_with_skopt(budget: int, seed: int) -> float:
    """Return the best value of Branin that `gp_minimize` finds."""
    bounds = list(BRANIN_BOUNDS.values())
    return float(gp_minimize(lambda point: BRANIN.function(*point), bounds, n_calls=budget, random_state=seed).fun)


def minimize_with_optuna(budget: int, seed: int) -> float:
    """Return the best value of Branin that a study with `TPESampler` finds."""

    def compute_loss(trial: optuna.Trial) -> float:
        return BRANIN.function(*(trial.suggest_float(name, *bounds) for name, bounds in BRANIN_BOUNDS.items()))

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(compute_loss, n_trials=budget)
    return study.best_value


MINIMIZERS = {
    "random-cv": minimize_with_sklearn,
    "bayes-opt": minimize_with_bayes_opt,
    "skopt": minimize_with_skopt,
    "optuna": minimize_with_optuna,
}


def compare_with_libraries(seed_count: int, job_count: int) -> Table:
    """Compare each adapter with a direct call of its library, on Branin."""
    rows = []
    for name, minimize in MINIMIZERS.items():
        library_values = Parallel(job_count)(
            delayed(_run_library)(minimize, BRANIN_BUDGET, seed) for seed in range(seed_count)
        )
        adapter_values = _run_adapter("branin", name, BRANIN_BUDGET, seed_count, job_count)
        p_value = stats.mannwhitneyu(adapter_values, library_values, alternative="greater").pvalue
        medians = (f"{np.median(values):.3f}" for values in (adapter_values, library_values))
        rows.append([f"`{name}`", *medians, f"{p_value:.2f}"])
    return Table(
        ["Strategy", "Adapter", "Library", "p-value"],
        rows,
        "Adapters and their libraries",
        f"The median best value of Branin after {BRANIN_BUDGET} evaluations (seeds: {seed_count}). A small p-value of "
        "the one-sided Mann-Whitney U test would show that the adapter is worse.",
    )


def compare_with_published_results(seed_count: int, job_count: int) -> Table:
    """Compare the adapters' best values with those that scikit-optimize published."""
    rows = []
    for (function_name, name), (published_mean, published_std) in PUBLISHED_RESULTS.items():
        best_values = _run_adapter(function_name, name, PUBLISHED_BUDGET, seed_count, job_count)
        summary = f"{np.mean(best_values):.3f}" + (f" ± {np.std(best_values):.3f}" if seed_count > 1 else "")
        rows.append([function_name, f"`{name}`", summary, f"{published_mean:.3f} ± {published_std:.3f}"])
    return Table(
        ["Function", "Strategy", "Adapter", "Published"],
        rows,
        "Adapters and scikit-optimize's published results",
        f"The mean ± standard deviation of the best value after {PUBLISHED_BUDGET} evaluations (seeds: {seed_count}).",
    )


def measure_fidelity(library_seed_count: int, published_seed_count: int, job_count: int) -> Iterator[Table]:
    """Yield each comparison whose seed count is positive."""
    if library_seed_count > 0:
        yield compare_with_libraries(library_seed_count, job_count)
    if published_seed_count > 0:
        yield compare_with_published_results(published_seed_count, job_count)


def _run_adapter(function_name: str, strategy_name: str, budget: int, seed_count: int, job_count: int) -> list[float]:
    task = FUNCTIONS[function_name]
    result = compare_function(
        task.function, task.space, [strategy_name], budget=budget, repeats=seed_count, n_jobs=job_count
    )
    return list(-result.runs["best_score"])


def _run_library(minimize: Callable[[int, int], float], budget: int, seed: int) -> float:
    # The same thread limit and log level as in a study's worker.
    with suppress_diagnostics(), limit_threads():
        return minimize(budget, seed)


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables and write `fidelity.md`."""
    parser = create_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="runs per library; 0 skips that table")
    parser.add_argument("--table-seeds", type=int, default=5, help="runs per published result; 0 skips that table")
    parser.add_argument("--jobs", type=parse_positive_int, default=2, help="worker processes")
    arguments = parser.parse_args(argv)
    if max(arguments.seeds, arguments.table_seeds) < 1:
        parser.error("--seeds or --table-seeds must be at least 1")
    benchmark = Benchmark(
        "fidelity",
        "Fidelity of the adapters",
        "Each adapter minimises a test function in a study, and is compared with a direct call of its library with "
        "other seeds, and with published results. Few seeds detect only a large fault; the tests also require "
        "identical trials for the same seed.",
        f"fidelity --seeds {arguments.seeds} --table-seeds {arguments.table_seeds}",
        partial(measure_fidelity, arguments.seeds, arguments.table_seeds, arguments.jobs),
        list(MINIMIZERS),
    )
    run_benchmarks([benchmark], arguments.out)


if __name__ == "__main__":
    main()
