"""Best-so-far curves, and the costs and leaders derived from them. A curve is a step function, never interpolated."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tunebench.analysis.results import RUN_KEY, TaskResults
from tunebench.stats.intervals import FloatArray, compute_mean_interval
from tunebench.stats.paired_differences import RELATIVE_TOLERANCE

REFERENCE_STRATEGY = "random-cv"
BUDGET_FRACTIONS = (0.25, 0.5, 1.0)
SAMPLE_POINT_COUNT = 120
COST_TOLERANCE = 1 + 1e-9
"""A factor that absorbs the rounding error in a sum of fractional trial costs."""
MIN_REGRET = 1e-9
MIN_SECONDS = 1e-7


@dataclass(frozen=True, eq=False)
class Traces:
    """The compared runs of one task, sampled at the common points `x` of cumulative cost or time.

    Each array has one row per repeat and one column per point, and is keyed by strategy. A score is NaN before the
    run's first successful trial. `max_x` is where each strategy's longest run ends.
    """

    x: FloatArray
    scores: dict[str, FloatArray]
    costs: dict[str, FloatArray]
    plain_seconds: dict[str, FloatArray]
    optimizer_seconds: dict[str, FloatArray]
    max_x: dict[str, float]


def compute_traces(results: TaskResults, x_column: str) -> Traces:
    """Sample every compared run along the cumulative sum of the trials' `x_column`: `cost` or `plain_seconds`."""
    strategies = results.compared_strategies
    timed_repeats = [repeat for repeat in results.complete_repeats if repeat not in results.mixed_machine_repeats]
    repeats = results.complete_repeats if x_column == "cost" else timed_repeats
    trials = results.trials[results.trials["repeat"].isin(repeats) & results.trials["strategy"].isin(strategies)]
    if trials.empty:
        return Traces(np.empty(0), {}, {}, {}, {}, {})
    by_run = trials.groupby(RUN_KEY)
    totals = by_run[["cost", "plain_seconds", "optimizer_seconds"]].cumsum()
    trial_x = totals[x_column].to_numpy(float)
    x = _choose_sample_points(trial_x, x_column)
    # The row of each run's latest trial at each point. Before its first trial, -1 selects an appended NaN.
    row_indices = np.full((len(strategies), len(repeats), len(x)), -1)
    indices_by_run = by_run.indices
    for (i, name), (j, repeat) in itertools.product(enumerate(strategies), enumerate(repeats)):
        run_indices = np.asarray(indices_by_run.get((name, repeat), []), dtype=int)
        trial_counts = np.searchsorted(trial_x[run_indices], x * COST_TOLERANCE, side="right")
        row_indices[i, j] = np.append(-1, run_indices)[trial_counts]

    def sample_column(column: pd.Series[float]) -> FloatArray:
        return np.asarray(np.append(column.to_numpy(float), np.nan)[row_indices])

    def split_by_strategy(values: FloatArray) -> dict[str, FloatArray]:
        return dict(zip(strategies, values, strict=True))

    is_successful = results.is_successful.loc[repeats, strategies].to_numpy().T[:, :, None]
    is_timed = is_successful & np.isin(repeats, timed_repeats)[None, :, None]
    scores = sample_column(trials["best_score"])
    # At each point, a failed run gets the worst score of any run, capped at its final penalty score.
    final_scores = results.get_scores("best_score").loc[repeats, strategies].to_numpy().T[:, :, None]
    scores = np.where(is_successful, scores, np.minimum(np.fmin.reduce(scores, axis=(0, 1)), final_scores))
    return Traces(
        x=x,
        scores=split_by_strategy(scores),
        costs=split_by_strategy(np.where(is_successful, sample_column(totals["cost"]), np.nan)),
        plain_seconds=split_by_strategy(np.where(is_timed, sample_column(totals["plain_seconds"]), np.nan)),
        optimizer_seconds=split_by_strategy(np.where(is_timed, sample_column(totals["optimizer_seconds"]), np.nan)),
        max_x=dict(totals[x_column].groupby(trials["strategy"]).max()),
    )


def compute_curves(traces: Traces, optimum: float | None) -> dict[str, pd.DataFrame]:
    """Average each strategy's traces over repeats.

    Args:
        traces: The sampled runs.
        optimum: If given, the curves hold the geometric mean of the regret, which suits a log scale.

    Returns:
        Each strategy's `x`, `mean`, `low` and `high`, from where all its runs have a score to where all have ended.
    """
    curves = {}
    for name, scores in traces.scores.items():
        mean, low, high = (
            np.array(compute_mean_interval(scores))
            if optimum is None
            else np.exp(compute_mean_interval(compute_log_regret(scores, optimum)))
        )
        curve = pd.DataFrame({"x": traces.x, "mean": mean, "low": low, "high": high})
        last_index = np.searchsorted(traces.x * COST_TOLERANCE, traces.max_x.get(name, 0))
        curves[name] = curve.iloc[: last_index + 1].dropna()
    return {name: curve for name, curve in curves.items() if not curve.empty}


def compute_log_regret(scores: FloatArray, optimum: float) -> FloatArray:
    """Return the logarithm of `optimum - scores`, with the regret clipped at `MIN_REGRET`."""
    return np.log(np.maximum(optimum - scores, MIN_REGRET))


def compute_cost_to_match(results: TaskResults, traces: Traces) -> pd.DataFrame:
    """Find where each strategy's mean curve first reaches the final mean score of `REFERENCE_STRATEGY`.

    Args:
        results: The task's runs.
        traces: Those runs, sampled by cost.

    Returns:
        One row per strategy, or no rows if the reference was not compared. `trials` and `seconds` are NaN if the
        score is not reached. `break_even` is the trial time above which the trials saved outweigh the additional
        optimiser overhead: 0 if there is no additional overhead, and NaN if less than one trial is saved.
    """
    columns = ["trials", "seconds", "break_even"]
    if REFERENCE_STRATEGY not in traces.scores:
        return pd.DataFrame(columns=columns)
    target_score = traces.scores[REFERENCE_STRATEGY][:, -1].mean()
    threshold = target_score - RELATIVE_TOLERANCE * abs(target_score)

    def compute_mean_usage(name: str, point_index: int) -> list[float]:
        tables = (traces.costs, traces.plain_seconds, traces.optimizer_seconds)
        return [pd.Series(table[name][:, point_index]).mean() for table in tables]

    reference_cost, _, reference_overhead = compute_mean_usage(REFERENCE_STRATEGY, -1)
    rows = {}
    for name in traces.scores:
        matching_indices = np.flatnonzero(_compute_mean_scores(results, traces, name) >= threshold)
        if not len(matching_indices):
            rows[name] = (math.nan, math.nan, math.nan)
            continue
        # The reference is charged for its whole run, because that run defines the target score.
        point_index = -1 if name == REFERENCE_STRATEGY else int(matching_indices[0])
        cost, seconds, overhead = compute_mean_usage(name, point_index)
        saved_cost = reference_cost - cost
        break_even = max(overhead - reference_overhead, 0) / saved_cost if saved_cost >= 1 else math.nan
        rows[name] = (cost, seconds, break_even)
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)


def find_leaders(results: TaskResults, traces: Traces) -> dict[float, list[str]]:
    """Return the strategies with the best mean validation score at each of `BUDGET_FRACTIONS`.

    `traces` are sampled by time for a time budget, and otherwise by cost.
    """
    budget = results.plan.budget
    budget_x = budget.to_trial_count(results.task.folds) or budget.amount
    means = pd.DataFrame({name: _compute_mean_scores(results, traces, name) for name in traces.scores})
    leaders: dict[float, list[str]] = {}
    for fraction in BUDGET_FRACTIONS:
        max_x = math.inf if fraction == 1 else fraction * budget_x * COST_TOLERANCE
        point_count = np.searchsorted(traces.x, max_x, side="right")
        scores = means.iloc[point_count - 1] if point_count else pd.Series(dtype=float)
        leaders[fraction] = list(scores.index[scores >= scores.max() - RELATIVE_TOLERANCE * abs(scores.max())])
    return leaders


def _compute_mean_scores(results: TaskResults, traces: Traces, name: str) -> pd.Series[float]:
    """Return a strategy's mean curve. A grid is NaN until it is complete, as a prefix does not cover the space."""
    means = pd.Series(traces.scores[name].mean(axis=0))
    return means.where(traces.x * COST_TOLERANCE >= traces.max_x.get(name, 0)) if results.is_grid(name) else means


def _choose_sample_points(trial_x: FloatArray, x_column: str) -> FloatArray:
    if x_column == "cost":
        return np.unique(np.linspace(1, max(np.ceil(trial_x.max() / COST_TOLERANCE), 1), SAMPLE_POINT_COUNT).round())
    # Strategies differ in speed by orders of magnitude, so time is sampled on a log scale.
    return np.geomspace(max(trial_x.min(), MIN_SECONDS), max(trial_x.max(), MIN_SECONDS), SAMPLE_POINT_COUNT)
