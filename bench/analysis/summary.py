"""The rows of `summary.csv` for one task, and the baselines that they are compared with."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from tunebench.analysis.curves import compute_log_regret
from tunebench.analysis.results import RUN_KEY, TaskResults
from tunebench.stats.intervals import compute_mean_interval

MIN_STANDARD_ERRORS_OVER_DUMMY = 2


class Estimate(NamedTuple):
    """A mean and its 95% confidence interval."""

    mean: float
    low: float
    high: float


def estimate_mean(values: pd.Series[float]) -> Estimate:
    """Estimate the mean of `values`, ignoring NaN. If no value remains, every field is NaN."""
    sample = np.asarray(values.dropna(), dtype=np.float64)
    if not len(sample):
        return Estimate(math.nan, math.nan, math.nan)
    return Estimate(*map(float, compute_mean_interval(sample)))


def summarise_task(results: TaskResults) -> pd.DataFrame:
    """Return one row per strategy, over the repeats that every strategy has finished."""
    repeats, task = results.complete_repeats, results.task
    is_successful = results.is_successful.loc[repeats]
    validation_scores, test_scores = (
        results.get_scores(column).loc[repeats, results.compared_strategies] for column in ("best_score", "test_score")
    )
    optimum = math.nan if task.optimum is None else task.optimum
    samples = {
        "best_score": validation_scores,
        "test_score": test_scores,
        "overfit": (validation_scores - test_scores).where(is_successful),
        "wall_seconds": results.get_seconds("wall_seconds").loc[repeats],
        "plain_seconds": results.get_seconds("plain_seconds").loc[repeats],
        "regret": validation_scores.apply(compute_log_regret, optimum=optimum),
    }
    runs_by_strategy = results.runs[results.runs["repeat"].isin(repeats)].groupby("strategy")
    summary = pd.DataFrame(index=pd.Index(results.plan.strategies, name="strategy"))
    summary["runs"] = len(repeats)
    summary["failed_runs"] = (~is_successful).sum()
    summary["trials"] = runs_by_strategy["trials"].mean()
    summary["cost"] = runs_by_strategy["cost"].mean()
    for column, table in samples.items():
        estimates = [estimate_mean(values) for _, values in table.reindex(columns=summary.index).items()]
        summary[[column, f"{column}_low", f"{column}_high"]] = estimates
    summary[["regret", "regret_low", "regret_high"]] = np.exp(summary[["regret", "regret_low", "regret_high"]])
    for column in ("optimizer_seconds", "evaluation_seconds"):
        summary[column] = results.get_seconds(column).loc[repeats].mean()
    summary["mean_rank"] = _compute_mean_ranks(results)
    columns = ["dataset", "model", "strategy", *summary]
    return summary.reset_index().assign(dataset=task.dataset, model=task.model)[columns]


def get_untuned_scores(results: TaskResults) -> pd.DataFrame:
    """Return the `best_score` and `test_score` of the default parameters, in each complete repeat where they ran."""
    scores = results.untuned.set_index("repeat")[["score", "test_score"]].astype(float)
    scores = scores.rename(columns={"score": "best_score"}).reindex(results.complete_repeats)
    return scores.dropna(subset=["best_score", results.decision_column])


def get_dummy_scores(results: TaskResults) -> pd.Series[float]:
    """Return the dummy predictor's test score in each complete repeat that has one."""
    return results.untuned.set_index("repeat")["dummy_score"].astype(float).reindex(results.complete_repeats).dropna()


def fails_to_beat_dummy(results: TaskResults) -> bool:
    """Return whether there are scores to compare, and no strategy beats the dummy predictor.

    A strategy beats it if their mean paired difference exceeds both `MIN_STANDARD_ERRORS_OVER_DUMMY` standard errors
    and the margin. A margin wider than the default does not apply here.
    """
    dummy_scores, repeats = get_dummy_scores(results), results.complete_repeats
    if dummy_scores.empty or not results.compared_strategies:
        return False
    test_scores = results.get_scores("test_score").where(results.is_successful)
    differences = test_scores.loc[dummy_scores.index].sub(dummy_scores, axis=0)
    margin = min(results.compute_margin(repeats), results.compute_default_margin(repeats))
    thresholds = (MIN_STANDARD_ERRORS_OVER_DUMMY * differences.sem()).fillna(0).clip(lower=margin)
    return not (differences.mean() > thresholds).any()


def count_repeated_trials(results: TaskResults) -> pd.Series[float]:
    """Return each strategy's mean number of trials per run that repeat an earlier trial's parameters and fidelity."""
    trials = results.compared_trials
    is_repeated = trials.duplicated([*RUN_KEY, "params", "rows", "cost"])
    counts = trials.loc[is_repeated, "strategy"].value_counts().reindex(results.plan.strategies, fill_value=0)
    return pd.Series(counts / len(results.complete_repeats), dtype=float)


def _compute_mean_ranks(results: TaskResults) -> pd.Series[float]:
    """Rank the strategies within each repeat, with 1 for the best, and return their mean ranks."""
    scores = results.get_scores(results.decision_column).loc[results.complete_repeats]
    # Scores that differ only by rounding error must share a rank.
    return scores.map(lambda score: float(f"{score:.12g}")).rank(axis=1, ascending=False).mean()
