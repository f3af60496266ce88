"""Conditions that make a comparison unreliable, as records. The report formats them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from tunebench.analysis.positions import get_tuned_axes, normalize_params
from tunebench.analysis.results import TaskResults
from tunebench.records import Axis, TaskInfo
from tunebench.strategies import Choice, Float, Int, Space
from tunebench.strategies.dimensions import Dimension
from tunebench.strategies.grid import build_grids, count_points

MIN_REPEAT_COUNT = 5
MIN_TEST_ROW_COUNT = 100
FAILED_TRIAL_FRACTION_THRESHOLD = 0.1
MAX_DISTANCE_TO_BOUND = 0.05
MIN_FRACTION_AT_BOUND = 0.5
MIN_RUN_COUNT_AT_BOUND = 3
MIN_INTEGER_RANGE = 5
"""In a narrower integer range, the bounds are a large fraction of all values."""


@dataclass(frozen=True)
class FailedRuns:
    """Some runs of a strategy failed. In all these records, `error` is the most frequent one, or empty."""

    strategy: str
    failed_count: int
    run_count: int
    is_compared: bool
    error: str


@dataclass(frozen=True)
class FailedTrials:
    """A large fraction of some strategies' trials failed or timed out."""

    fractions: dict[str, float]
    error: str


@dataclass(frozen=True)
class TruncatedGrid:
    """The time budget ended some runs of a grid search before its last point."""

    strategy: str
    truncated_count: int
    run_count: int


@dataclass(frozen=True)
class TooFewRepeats:
    """Fewer than `MIN_REPEAT_COUNT` repeats are complete."""

    repeat_count: int


@dataclass(frozen=True)
class SmallTestSet:
    """The test set has fewer than `MIN_TEST_ROW_COUNT` rows."""

    row_count: int


@dataclass(frozen=True)
class BestValueAtBound:
    """The best value of a parameter is often at or near one bound of its range."""

    parameter: str
    side: Literal["lower", "upper"]
    bound: float
    at_bound_count: int
    run_count: int


@dataclass(frozen=True)
class MixedMachines:
    """The runs of each of these repeats were timed on more than one machine type."""

    repeats: list[int]


TaskWarning = (
    FailedRuns | FailedTrials | TruncatedGrid | TooFewRepeats | SmallTestSet | BestValueAtBound | MixedMachines
)


@dataclass(frozen=True)
class TotalFailure:
    """Every run of `subject` failed: a task, or the label of a strategy."""

    subject: TaskInfo | str
    run_count: int
    error: str


def collect_warnings(results: TaskResults) -> list[TaskWarning]:
    """Return every condition that makes the comparison on one task unreliable."""
    checks = (
        _check_failed_runs,
        _check_failed_trials,
        _check_truncated_grids,
        _check_sample_sizes,
        _check_bounds,
        _check_machines,
    )
    return [warning for check in checks for warning in check(results)]


def find_total_failures(tasks: Sequence[TaskResults]) -> list[TotalFailure]:
    """Return the tasks, then the strategies, without one successful run. Failed tasks do not count for a strategy."""
    started_tasks = [results for results in tasks if not results.runs.empty]
    failed_tasks = [results for results in started_tasks if not results.is_successful.any(axis=None)]
    failures = [_build_total_failure(results.task, results.runs, results.trials) for results in failed_tasks]
    if successful_tasks := [results for results in started_tasks if results not in failed_tasks]:
        runs = pd.concat([results.runs for results in successful_tasks])
        trials = pd.concat([results.trials for results in successful_tasks])
        failures += [
            _build_total_failure(str(name), strategy_runs, trials[trials["strategy"] == name])
            for name, strategy_runs in runs.groupby("strategy", sort=False)
            if (strategy_runs["status"] == "failed").all()
        ]
    return failures


def _build_total_failure(subject: TaskInfo | str, runs: pd.DataFrame, trials: pd.DataFrame) -> TotalFailure:
    # If no trial has a score, the error of the runs only states that, and the error of the trials gives the cause.
    has_only_failed_trials = not trials.empty and trials["score"].isna().all()
    return TotalFailure(subject, len(runs), _get_most_frequent_error(trials if has_only_failed_trials else runs))


def _get_most_frequent_error(table: pd.DataFrame) -> str:
    errors = table["error"].dropna()
    return "" if errors.empty else str(errors.mode().iloc[0])


def _check_failed_runs(results: TaskResults) -> Iterator[TaskWarning]:
    failed_counts = results.is_failed.sum()
    for name in failed_counts.index[failed_counts > 0]:
        runs = results.runs[results.runs["strategy"] == name]
        is_compared = name in results.compared_strategies
        yield FailedRuns(name, int(failed_counts[name]), len(runs), is_compared, _get_most_frequent_error(runs))


def _check_failed_trials(results: TaskResults) -> Iterator[TaskWarning]:
    trials = results.trials[results.trials["strategy"].isin(results.compared_strategies)]
    is_failed = trials["status"].isin(["failed", "timeout"])
    fractions = is_failed.groupby(trials["strategy"], sort=False).mean().astype(float)
    high_fractions = {str(name): value for name, value in fractions.items() if value >= FAILED_TRIAL_FRACTION_THRESHOLD}
    if high_fractions:
        yield FailedTrials(high_fractions, _get_most_frequent_error(trials[is_failed]))


def _check_truncated_grids(results: TaskResults) -> Iterator[TaskWarning]:
    if results.plan.budget.unit != "seconds":
        return
    for name in filter(results.is_grid, results.compared_strategies):
        runs = results.runs[(results.runs["strategy"] == name) & (results.runs["status"] == "ok")]
        grid_sizes = [_count_grid_points(results.task, int(planned_count)) for planned_count in runs["planned"]]
        if truncated_count := int((runs["trials"] < grid_sizes).sum()):
            yield TruncatedGrid(name, truncated_count, len(runs))


def _count_grid_points(task: TaskInfo, planned_count: int) -> int:
    """Return the size of the grid that a run builds for a budget of `planned_count` trials."""
    space = Space(tuple({axis.name: _to_dimension(axis) for axis in branch} for branch in task.space))
    return sum(map(count_points, build_grids(space, planned_count)))


def _to_dimension(axis: Axis) -> Dimension:
    if axis.low is None or axis.high is None:
        return Choice(tuple(range(len(axis.choices))))
    return (Int if axis.kind == "int" else Float)(axis.low, axis.high, log=axis.log)


def _check_sample_sizes(results: TaskResults) -> Iterator[TaskWarning]:
    if 0 < len(results.complete_repeats) < MIN_REPEAT_COUNT:
        yield TooFewRepeats(len(results.complete_repeats))
    if 0 < results.task.test_rows < MIN_TEST_ROW_COUNT:
        yield SmallTestSet(results.task.test_rows)


def _check_bounds(results: TaskResults) -> Iterator[TaskWarning]:
    if results.task.optimum is not None:
        return
    ranges = [
        (axis, axis.low, axis.high)
        for axis in get_tuned_axes(results.task)
        if axis.low is not None
        and axis.high is not None
        and (axis.kind == "float" or axis.high - axis.low >= MIN_INTEGER_RANGE)
    ]
    # A grid has points on every bound and few between them, so its best point is weak evidence.
    strategies = [name for name in results.compared_strategies if not results.is_grid(name)]
    is_selected = results.runs["strategy"].isin(strategies or results.compared_strategies)
    best_params = results.runs.loc[is_selected & (results.runs["status"] == "ok"), "best_params"].dropna()
    best_positions = normalize_params([axis for axis, _, _ in ranges], best_params)
    for axis, low, high in ranges:
        positions = best_positions[axis.name].dropna()
        sides: dict[Literal["lower", "upper"], tuple[float, pd.Series[bool]]] = {
            "lower": (low, positions <= MAX_DISTANCE_TO_BOUND),
            "upper": (high, positions >= 1 - MAX_DISTANCE_TO_BOUND),
        }
        for side, (bound, is_at_bound) in sides.items():
            if is_at_bound.sum() >= MIN_RUN_COUNT_AT_BOUND and is_at_bound.mean() >= MIN_FRACTION_AT_BOUND:
                yield BestValueAtBound(axis.name, side, bound, int(is_at_bound.sum()), len(positions))


def _check_machines(results: TaskResults) -> Iterator[TaskWarning]:
    if results.mixed_machine_repeats:
        yield MixedMachines(results.mixed_machine_repeats)
