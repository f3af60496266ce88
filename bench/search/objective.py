"""The objective that a strategy calls. It enforces the budget, measures time and tracks the best trial."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from tunebench.engines.protocol import EngineKind, FoldResult
from tunebench.exceptions import format_error
from tunebench.records import Budget, Trial
from tunebench.runtime.global_random import seed_global_generator
from tunebench.search.budget import MAX_TRIALS
from tunebench.search.clock import REAL_CLOCK, Clock
from tunebench.search.events import EventHandler, StepFinished, StepStarted, discard_event
from tunebench.search.user_errors import format_traceback
from tunebench.strategies import BudgetSpent, Params, Space, Strategy
from tunebench.tasks.protocol import Evaluator

PruningCallback = Callable[[Sequence[float]], bool]

COST_TOLERANCE = 1e-9


class BudgetedObjective:
    """Implements `Objective` for one search.

    Args:
        space: Every trial must lie in this space.
        evaluator: Scores the folds, and reports their durations.
        budget: What the search may spend. A trial that ends after a budget in seconds is discarded.
        emit: Receives each trial, and the start of each evaluation.
        stored_trials: Replayed with their stored times, for as long as the strategy requests the same trials.
        cached_trials: Successful trials whose folds are reused, keyed by their parameters. None disables the cache.
        clock: Measures optimiser overhead, and the duration of a fold that fails.
        engine: Stored for a trial on all rows if it completes no fold and no earlier trial has succeeded.

    Attributes:
        trials: The parameters and the record of each trial, in order.
        best_params: The parameters of the first full trial with the highest score, or None.
    """

    def __init__(
        self,
        space: Space,
        evaluator: Evaluator,
        budget: Budget,
        emit: EventHandler = discard_event,
        stored_trials: Sequence[Trial] = (),
        cached_trials: Mapping[str, Trial] | None = None,
        clock: Clock = REAL_CLOCK,
        engine: EngineKind = "plain",
    ) -> None:
        self.folds, self.min_rows = evaluator.fold_count, evaluator.min_row_fraction
        self.trials: list[tuple[Params, Trial]] = []
        self.best_params: Params | None = None
        self._best_score = -math.inf
        self._space, self._evaluator, self._emit, self._clock = space, evaluator, emit, clock
        self._stored_trials, self._engine = stored_trials, engine
        self._cached_trials = None if cached_trials is None else dict(cached_trials)
        self._remaining_cost = budget.to_trial_count(self.folds) or MAX_TRIALS
        self._remaining_seconds = budget.amount if budget.unit == "seconds" else math.inf
        self._last_return_time = clock.get_time()

    def __call__(
        self,
        params: Mapping[str, Any],
        *,
        rows: float = 1.0,
        folds: int | None = None,
        keep_going: PruningCallback | None = None,
    ) -> float:
        """Run one trial, as `Objective.__call__` specifies."""
        optimizer_seconds = self._clock.get_time() - self._last_return_time
        fold_count = self.folds if folds is None else folds
        if not (0 < rows <= 1 and fold_count in range(1, self.folds + 1)):
            raise ValueError(
                f"A trial needs 0 < rows <= 1 and 1 <= folds <= {self.folds}, but got rows={rows} and folds={folds}."
            )
        row_fraction = float(max(rows, self.min_rows))
        cost = row_fraction * fold_count / self.folds
        if cost > self._remaining_cost + COST_TOLERANCE:
            raise BudgetSpent
        native_params, params_json = self._space.validate_params(params)
        engine: EngineKind = self._engine if row_fraction == 1 else "plain"
        pending_trial = Trial(
            len(self.trials), params_json, "failed", None, row_fraction, cost, (), (), optimizer_seconds, 0.0,
            engine=engine,
        )  # fmt: skip

        replayed_trial = self._replay_trial(pending_trial, keep_going)
        # A replayed trial is charged its stored times, however long the optimiser takes now.
        if replayed_trial is None and optimizer_seconds >= self._remaining_seconds:
            raise BudgetSpent
        trial = replayed_trial or self._evaluate_trial(native_params, pending_trial, int(fold_count), keep_going)
        self._remaining_seconds -= trial.optimizer_seconds + trial.evaluation_seconds
        if self._remaining_seconds < 0:
            raise BudgetSpent
        self._emit(trial if replayed_trial is None else StepFinished())
        self._record_trial(native_params, trial)
        self._last_return_time = self._clock.get_time()
        return -math.inf if trial.score is None else trial.score

    def _record_trial(self, params: Params, trial: Trial) -> None:
        self._remaining_cost -= trial.cost
        self.trials.append((params, trial))
        if trial.status == "ok" and trial.score is not None:
            self._engine = trial.engine
            if self._cached_trials is not None:
                self._cached_trials.setdefault(trial.params, trial)
            if trial.score > self._best_score:
                self.best_params, self._best_score = params, trial.score

    def _replay_trial(self, pending_trial: Trial, keep_going: PruningCallback | None) -> Trial | None:
        """Return the stored trial that matches `pending_trial`, after showing its fold scores to `keep_going`."""
        if pending_trial.trial_index >= len(self._stored_trials):
            return None
        stored_trial = self._stored_trials[pending_trial.trial_index]
        if (stored_trial.params, stored_trial.row_fraction) != (pending_trial.params, pending_trial.row_fraction):
            # The strategy ignores its seed, so the remaining stored trials belong to a different search.
            self._stored_trials = ()
            return None
        if keep_going is not None:
            for fold_count in range(1, min(len(stored_trial.fold_scores), self.folds - 1) + 1):
                keep_going(stored_trial.fold_scores[:fold_count])
        return stored_trial

    def _evaluate_trial(
        self, params: Params, pending_trial: Trial, fold_count: int, keep_going: PruningCallback | None
    ) -> Trial:
        """Score folds until `fold_count` is reached, one fails, or `keep_going` returns False."""
        fold_results = self._iter_fold_results(params, pending_trial, fold_count)
        scores: list[float] = []
        durations: list[float] = []
        engines: set[EngineKind] = set()
        optimizer_seconds, error_message, error_traceback = pending_trial.optimizer_seconds, None, None
        while len(scores) < fold_count:
            start_time = self._clock.get_time()
            try:
                result = next(fold_results)
            except Exception as error:
                durations.append(self._clock.get_time() - start_time)
                error_message, error_traceback = format_error(error), format_traceback(error)
                break
            durations.append(result.seconds)
            engines.add(result.engine)
            if not math.isfinite(result.score):
                error_message = f"ValueError: The score is {result.score}, not a finite number."
                break
            scores.append(result.score)
            if keep_going is not None and len(scores) < fold_count:
                start_time = self._clock.get_time()
                fold_count = fold_count if keep_going(tuple(scores)) else len(scores)
                optimizer_seconds += self._clock.get_time() - start_time

        trial = pending_trial._replace(
            fold_scores=tuple(scores),
            fold_seconds=tuple(durations),
            optimizer_seconds=optimizer_seconds,
            evaluation_seconds=sum(durations),
            # If only some folds fell back to the plain engine, the duration is still not that of plain scikit-learn.
            engine="fast" if "fast" in engines else "plain" if engines else pending_trial.engine,
        )
        if error_message is not None:
            return trial._replace(error=error_message, traceback=error_traceback)
        cost = trial.row_fraction * fold_count / self.folds
        return trial._replace(status="ok" if cost == 1 else "pruned", score=float(np.mean(scores)), cost=cost)

    def _iter_fold_results(self, params: Params, pending_trial: Trial, fold_count: int) -> Iterator[FoldResult]:
        is_cacheable = pending_trial.row_fraction == 1
        if is_cacheable and self._cached_trials and (cached_trial := self._cached_trials.get(pending_trial.params)):
            cached_folds = zip(cached_trial.fold_scores, cached_trial.fold_seconds, strict=True)
            return (FoldResult(score, seconds, engine=cached_trial.engine) for score, seconds in cached_folds)
        self._emit(StepStarted(pending_trial))
        return self._evaluator.score_folds(params, pending_trial.row_fraction, fold_count, pending_trial.trial_index)


def run_strategy(strategy: Strategy, objective: BudgetedObjective, space: Space, planned_count: int, seed: int) -> None:
    """Call `strategy` with NumPy's global generator seeded, until it returns or the budget is spent."""
    with suppress(BudgetSpent), seed_global_generator(seed):
        strategy(objective, space, planned_count, seed)
