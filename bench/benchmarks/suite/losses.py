"""A study's quality as non-negative losses, since asv compares by ratio."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tunebench import ConfigError, ExecutionError, Result
from tunebench.records import TaskInfo

COST_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Losses:
    """Means over the repeats. A function has no test set, so its `test` is NaN."""

    validation: float
    test: float
    area_under_curve: float


def require_success(result: Result) -> Result:
    """Return `result`, or raise if anything failed: a crash saves time and memory, and would look like a gain."""
    for table in (result.runs, result.trials):
        failures = table[table["status"].isin(["failed", "timeout"])]
        if not failures.empty:
            first_failure = failures.iloc[0]
            raise ExecutionError(
                f"{first_failure['strategy']} failed on {first_failure['dataset']}. {first_failure['error']}"
            )
    return result


def compute_losses(result: Result) -> Losses:
    """Return the regrets, relative to the best possible score, of a study of one strategy on one task."""
    (task,), runs = result.stored.plan.tasks, result.runs
    max_score = _get_max_score(task)
    budget = result.stored.plan.budget.to_trial_count(task.folds)
    if budget is None:
        raise ConfigError("A budget in seconds makes quality depend on the machine. Give one in trials or fits.")
    if runs["best_score"].max() > max_score:
        raise ConfigError(f"The {task.scoring} has no known best. Use a loss, or give the function's minimum.")
    curves = [_compute_best_score_curve(trials, int(budget)) for _, trials in result.trials.groupby("repeat")]
    return Losses(*(max_score - float(np.mean(scores)) for scores in (runs["best_score"], runs["test_score"], curves)))


def _get_max_score(task: TaskInfo) -> float:
    return float(task.tops_out_at_one) if task.optimum is None else task.optimum


def _compute_best_score_curve(trials: pd.DataFrame, budget: int) -> NDArray[np.float64]:
    """Return the best score at each integer cost from 1 to `budget`."""
    # A run has no best score before its first full trial, so its worst score is imputed there.
    worst_score = trials["score"].min()
    best_scores = np.append(worst_score, trials["best_score"].fillna(worst_score))
    return np.asarray(best_scores[np.searchsorted(trials["cost"].cumsum(), np.arange(1, budget + 1) + COST_TOLERANCE)])
