"""Converts a budget to the number of full trials that a strategy plans for."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tunebench.engines.protocol import FoldResult
from tunebench.records import Budget, RunResult, Trial
from tunebench.search.budget import MAX_TRIALS
from tunebench.search.clock import REAL_CLOCK, Clock, SimulatedClock
from tunebench.search.events import (
    SETUP_TIMEOUT_MULTIPLIER,
    EventHandler,
    create_heartbeat_handler,
    discard_event,
    report_step,
)
from tunebench.search.objective import COST_TOLERANCE, BudgetedObjective, run_strategy
from tunebench.strategies import Params, Space, Strategy
from tunebench.tasks.protocol import Evaluator

MAX_PILOT_TRIALS = 8
PILOT_FRACTION = 0.25
"""Pilot trials stop after this fraction of a budget in seconds. They are not charged to it."""
PLANNED_FRACTION = 0.7
"""A plan fills this fraction of a budget in seconds, since its trials may be slower than the pilot trials."""
TRIAL_OVERHEAD_SECONDS = 5e-4
"""Added to the estimated duration of a trial, for the strategy and the objective."""


def plan_trial_count(
    strategy: Strategy,
    space: Space,
    evaluator: Evaluator,
    budget: Budget,
    seed: int,
    emit: EventHandler = discard_event,
    clock: Clock = REAL_CLOCK,
) -> int:
    """Return the number of full trials that `strategy` should plan for.

    Args:
        strategy: Under a budget in seconds, it gets `MAX_TRIALS` unless it `plans_ahead`.
        space: The space from which pilot trials are drawn.
        evaluator: Scores the pilot trials.
        budget: The budget of the search.
        seed: Seeds the pilot trials and the dry run.
        emit: Receives the start and the end of the pilot trials.
        clock: Times the pilot trials.
    """
    if (trial_count := budget.to_trial_count(evaluator.fold_count)) is not None:
        return math.floor(trial_count + COST_TOLERANCE)
    if not strategy.plans_ahead:
        return MAX_TRIALS
    available_seconds, min_row_fraction = PLANNED_FRACTION * budget.amount, evaluator.min_row_fraction
    with report_step(emit, RunResult(0, 0, error="A pilot trial failed."), SETUP_TIMEOUT_MULTIPLIER):
        full_trial_seconds = _estimate_trial_seconds(space, evaluator, 1.0, budget, seed, clock)
        planned_count = min(max(1, int(available_seconds / full_trial_seconds)), MAX_TRIALS)
        if min_row_fraction == 1 or strategy.blind:
            return planned_count
        # A fit on a ninth of the rows costs a ninth of a trial, but often takes far more than a ninth of its time.
        smallest_trial_seconds = _estimate_trial_seconds(space, evaluator, min_row_fraction, budget, seed, clock)
    trials = dry_run_strategy(strategy, space, evaluator, planned_count, seed, emit)
    row_fractions = [trial.row_fraction for _, trial in trials]
    durations = np.interp(row_fractions, [min_row_fraction, 1], [smallest_trial_seconds, full_trial_seconds])
    required_seconds = float(durations.sum())
    if required_seconds <= available_seconds:
        return planned_count
    return max(1, int(planned_count * available_seconds / required_seconds))


def dry_run_strategy(
    strategy: Strategy,
    space: Space,
    evaluator: Evaluator,
    planned_count: int,
    seed: int,
    emit: EventHandler = discard_event,
) -> list[tuple[Params, Trial]]:
    """Return the trials that `strategy` requests on the folds of `evaluator` if every score is 0. Nothing is fitted."""
    objective = BudgetedObjective(
        space,
        _ZeroEvaluator(evaluator.fold_count, evaluator.min_row_fraction),
        Budget(amount=planned_count, unit="trials"),
        create_heartbeat_handler(emit),
        clock=SimulatedClock(),
    )
    run_strategy(strategy, objective, space, planned_count, seed)
    return objective.trials


@dataclass(frozen=True)
class _ZeroEvaluator:
    fold_count: int
    min_row_fraction: float

    def score_folds(
        self, params: Params, row_fraction: float, fold_count: int, trial_index: int
    ) -> Iterator[FoldResult]:
        return iter([FoldResult(0.0, 0.0)] * fold_count)


def _estimate_trial_seconds(
    space: Space, evaluator: Evaluator, row_fraction: float, budget: Budget, seed: int, clock: Clock
) -> float:
    """Return the mean duration of a few pilot trials at random points, failed ones included."""
    rng, start_time = np.random.default_rng(seed), clock.get_time()
    for trial_count in range(1, MAX_PILOT_TRIALS + 1):
        with suppress(Exception):
            list(evaluator.score_folds(space.sample(rng), row_fraction, evaluator.fold_count, trial_count))
        if clock.get_time() - start_time > PILOT_FRACTION * budget.amount:
            break
    return (clock.get_time() - start_time) / trial_count + TRIAL_OVERHEAD_SECONDS
