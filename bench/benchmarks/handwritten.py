"""The baseline of the speed benchmarks: the default study as a plain script.

Each library is called directly on cross_val_score, with runs on all cores. Only the data comes from tunebench.
Usage: python -m tunebench.benchmarks.handwritten [--dataset NAME]... [--strategy NAME]... [--repeats N] [--budget N]
"""

import argparse
import itertools
import math
import time
import warnings
from typing import Any

import numpy as np
import optuna
import pandas as pd
from bayes_opt import BayesianOptimization
from joblib import Parallel, delayed
from scipy import stats
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    RandomizedSearchCV,
    StratifiedKFold,
    cross_val_score,
    train_test_split,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from skopt import gp_minimize

from tunebench.datasets.builtin import DEFAULTS, load_builtin

Bounds = dict[str, tuple[float, float]]

STRATEGIES = ["grid-loop", "grid-cv", "random-cv", "random-cv-expon", "bayes-opt", "skopt", "optuna"]
SVC_BOUNDS = {"model__C": (1e-2, 1e3), "model__gamma": (1e-5, 1.0)}
SVR_BOUNDS = {"model__C": (1e-2, 1e2), "model__gamma": (1e-4, 10.0), "model__epsilon": (1e-3, 1.0)}


def build_grid(bounds: Bounds, budget: int) -> dict[str, Any]:
    """Return the largest balanced grid."""
    sizes = [int(budget ** (1 / len(bounds)) + 1e-9)] * len(bounds)
    for axis in range(len(sizes)):
        if math.prod(sizes) // sizes[axis] * (sizes[axis] + 1) <= budget:
            sizes[axis] += 1
    return {name: np.geomspace(*interval, size) for (name, interval), size in zip(bounds.items(), sizes, strict=True)}


def create_exponential_prior(low: float, high: float) -> Any:
    """Return an exponential prior within the bounds."""
    scale = math.sqrt(low * high)
    return stats.truncexpon((high - low) / scale, loc=low, scale=scale)


def find_best_params(strategy: str, model: Any, bounds: Bounds, cv: Any, X: Any, y: Any, budget: int, seed: int) -> Any:
    """Return the best parameters that the strategy finds."""

    def compute_score(params: dict[str, float]) -> float:
        return float(cross_val_score(model.set_params(**params), X, y, cv=cv).mean())

    def to_params(values: Any) -> dict[str, float]:
        return dict(zip(bounds, values, strict=True))

    if strategy == "grid-loop":
        return max(map(to_params, itertools.product(*build_grid(bounds, budget).values())), key=compute_score)
    if strategy == "grid-cv":
        return GridSearchCV(model, build_grid(bounds, budget), cv=cv, refit=False).fit(X, y).best_params_
    if strategy.startswith("random-cv"):
        create_prior = create_exponential_prior if strategy.endswith("expon") else stats.loguniform
        priors = {name: create_prior(*interval) for name, interval in bounds.items()}
        search = RandomizedSearchCV(model, priors, n_iter=budget, cv=cv, refit=False, random_state=seed)
        return search.fit(X, y).best_params_
    if strategy == "bayes-opt":

        def exponentiate_params(log_params: dict[str, float]) -> dict[str, float]:
            return {name: math.exp(value) for name, value in log_params.items()}

        log_bounds = {name: (math.log(low), math.log(high)) for name, (low, high) in bounds.items()}
        optimizer = BayesianOptimization(
            lambda **log_params: compute_score(exponentiate_params(log_params)),
            log_bounds,
            random_state=seed,
            verbose=0,
        )
        optimizer.maximize(init_points=5, n_iter=budget - 5)
        return exponentiate_params(max(optimizer.res, key=lambda trial: trial["target"])["params"])
    if strategy == "skopt":
        space = [(*interval, "log-uniform") for interval in bounds.values()]
        return to_params(
            gp_minimize(lambda point: -compute_score(to_params(point)), space, n_calls=budget, random_state=seed).x
        )
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(
        lambda trial: compute_score({name: trial.suggest_float(name, *bounds[name], log=True) for name in bounds}),
        n_trials=budget,
    )
    return study.best_params


def run_search(dataset_name: str, strategy: str, seed: int, budget: int) -> dict[str, Any]:
    """Search, refit the best parameters, and score them on the test set."""
    warnings.simplefilter("ignore")
    dataset = load_builtin(dataset_name)
    is_regression = dataset.kind == "regression"
    model = Pipeline([("scaler", StandardScaler()), ("model", SVR() if is_regression else SVC())])
    cv = (KFold if is_regression else StratifiedKFold)(3, shuffle=True, random_state=seed)
    X, X_test, y, y_test = train_test_split(
        dataset.X, dataset.y, test_size=0.2, random_state=seed, stratify=None if is_regression else dataset.y
    )
    start_time = time.perf_counter()
    best_params = find_best_params(strategy, model, SVR_BOUNDS if is_regression else SVC_BOUNDS, cv, X, y, budget, seed)
    seconds = time.perf_counter() - start_time
    test_score = model.set_params(**best_params).fit(X, y).score(X_test, y_test)
    return {"dataset": dataset_name, "strategy": strategy, "test_score": test_score, "seconds": seconds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", action="append")
    parser.add_argument("--strategy", action="append", choices=STRATEGIES)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--budget", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    run_keys = itertools.product(
        arguments.dataset or DEFAULTS, arguments.strategy or STRATEGIES, range(arguments.repeats)
    )
    runs = Parallel(arguments.jobs)(delayed(run_search)(*key, arguments.budget) for key in run_keys)
    print(pd.DataFrame(runs).groupby(["dataset", "strategy"]).mean())
