"""The search driver of both a study and `SearchCV`: it warms up a strategy, plans its trials and runs it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tunebench.engines.protocol import EngineKind
from tunebench.records import Budget, Trial
from tunebench.search.clock import REAL_CLOCK, Clock
from tunebench.search.events import EventHandler, RunPlanned, discard_event
from tunebench.search.objective import BudgetedObjective, run_strategy
from tunebench.search.planning import dry_run_strategy, plan_trial_count
from tunebench.search.user_errors import USER_CODE_ERRORS
from tunebench.search.warm_up import warm_up_strategy
from tunebench.strategies import Params, Space, Strategy
from tunebench.tasks.protocol import Evaluator


@dataclass(frozen=True)
class SearchResult:
    """The outcome of one search.

    Attributes:
        trials: The parameters and the record of each trial, in order.
        best_params: The parameters of the best full trial, or None if no full trial succeeded.
        planned_count: The number of full trials that the strategy planned for, or 0 if planning failed.
        error: The exception that ended the search early, if any. A failed trial does not end it.
    """

    trials: list[tuple[Params, Trial]]
    best_params: Params | None
    planned_count: int
    error: BaseException | None = None


def run_search(
    strategy: Strategy,
    space: Space,
    evaluator: Evaluator,
    budget: Budget,
    seed: int,
    *,
    pilot_seed: int | None = None,
    planned_count: int | None = None,
    stored_trials: Sequence[Trial] = (),
    cached_trials: Mapping[str, Trial] | None = None,
    prefetch: Callable[[Sequence[Params]], None] | None = None,
    engine: EngineKind = "plain",
    emit: EventHandler = discard_event,
    clock: Clock = REAL_CLOCK,
) -> SearchResult:
    """Run one search until the strategy returns, raises, or has spent the budget.

    Args:
        strategy: The strategy to run.
        space: The search space.
        evaluator: Scores the trials.
        budget: What the search may spend.
        seed: The seed of the strategy.
        pilot_seed: The seed of the pilot trials under a budget in seconds. The default is `seed`.
        planned_count: The plan of an earlier attempt, which is then not computed again.
        stored_trials: The trials of an earlier attempt, which are replayed.
        cached_trials: Successful trials whose folds are reused, keyed by their parameters. None disables the cache.
        prefetch: Called before the search with the parameters of all its full trials, if the strategy is `blind`.
        engine: The engine that `evaluator` was configured with.
        emit: Receives the events of the search.
        clock: Times the optimiser and the pilot trials.

    Returns:
        The trials, with the strategy's exception if it raised one.
    """
    if budget.unit == "seconds":
        # A budget in seconds limits real cost, so every trial is fitted when the strategy requests it.
        cached_trials = prefetch = None
    try:
        if budget.unit == "seconds":
            warm_up_strategy(strategy, emit)
        planned_count = planned_count or plan_trial_count(
            strategy, space, evaluator, budget, seed if pilot_seed is None else pilot_seed, emit, clock
        )
        if prefetch is not None and strategy.blind:
            trials = dry_run_strategy(strategy, space, evaluator, planned_count, seed, emit)
            prefetch([params for params, trial in trials if trial.row_fraction == 1])
    except USER_CODE_ERRORS as error:
        return SearchResult([], None, planned_count or 0, error)
    emit(RunPlanned(planned_count))

    objective = BudgetedObjective(space, evaluator, budget, emit, stored_trials, cached_trials, clock, engine)
    try:
        run_strategy(strategy, objective, space, planned_count, seed)
    except USER_CODE_ERRORS as error:
        return SearchResult(objective.trials, objective.best_params, planned_count, error)
    return SearchResult(objective.trials, objective.best_params, planned_count)
