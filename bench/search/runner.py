"""One run of a study: the search, the test score, and the reference measurements."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from sklearn import config_context

from tunebench.exceptions import format_error
from tunebench.records import UNTUNED, RunResult, Timing
from tunebench.runtime.isolation import limit_threads, suppress_diagnostics
from tunebench.search.driver import SearchResult, run_search
from tunebench.search.events import SETUP_TIMEOUT_MULTIPLIER, EventHandler, RunRequest, report_step
from tunebench.search.user_errors import USER_CODE_ERRORS, ExitGuard, format_traceback
from tunebench.search.warm_up import warm_up_strategy
from tunebench.strategies import Objective, Space, Strategy
from tunebench.tasks.protocol import Task, TaskEvaluator, ValidatedTask

REFIT_TIMEOUT_MULTIPLIER = 3


def _evaluate_default_params(objective: Objective, space: Space, budget: int, seed: int) -> None:
    objective({})


UNTUNED_STRATEGY = Strategy(UNTUNED, _evaluate_default_params)


class Runner:
    """Executes runs in sequence. Consecutive runs of the same repeat use the same prepared folds."""

    def __init__(self) -> None:
        self._evaluator_key: tuple[tuple[str, str], int] | None = None
        self._evaluator: TaskEvaluator | None = None

    def run(self, validated_task: ValidatedTask, request: RunRequest, emit: EventHandler) -> None:
        """Execute one run.

        Args:
            validated_task: The task of the run.
            request: The strategy, the budget, the seeds and the trials to replay.
            emit: Receives the events. The last one is a `RunResult`, whatever the model or the strategy raises.

        Raises:
            ConfigError: If a module that the strategy requires fails to import.
        """
        with suppress_diagnostics(), config_context(**validated_task.task.sklearn_config):
            # A study reports optimiser overhead under any budget, so it always warms up. That may load a library with
            # a thread pool, so it precedes `limit_threads`. A SystemExit recurs in the search, where it is recorded.
            with suppress(SystemExit):
                warm_up_strategy(request.strategy, emit)
            with limit_threads():
                result = self._search_and_score(validated_task, request, emit)
                if request.strategy.name == UNTUNED and self._evaluator is not None:
                    with report_step(emit, result, SETUP_TIMEOUT_MULTIPLIER):
                        result = result._replace(dummy_score=self._evaluator.score_dummy())
                emit(result)

    def close(self) -> None:
        """Free the prepared folds."""
        if self._evaluator is not None:
            self._evaluator.close()
        self._evaluator_key = self._evaluator = None

    def _search_and_score(self, validated_task: ValidatedTask, request: RunRequest, emit: EventHandler) -> RunResult:
        task, info = validated_task.task, validated_task.info
        failure = RunResult(len(request.stored_trials), request.planned_count or 0, error="Preparing the folds failed.")
        try:
            with report_step(emit, failure, SETUP_TIMEOUT_MULTIPLIER):
                evaluator = self._get_evaluator(task, request.split_seed)
        except USER_CODE_ERRORS as error:
            return _add_exception(failure, error)

        search = run_search(
            request.strategy,
            Space(({},)) if request.strategy.name == UNTUNED else task.space,
            ExitGuard(evaluator),
            request.budget,
            request.seed,
            pilot_seed=request.split_seed,
            planned_count=request.planned_count,
            stored_trials=request.stored_trials,
            cached_trials=request.cached_trials if info.is_deterministic else None,
            engine=info.engine,
            emit=emit,
        )
        result = RunResult(len(search.trials), search.planned_count)
        if search.error is not None:
            return _add_exception(result._replace(error="The strategy crashed."), search.error)
        if search.best_params is None:
            return result._replace(error="No trial succeeded." if search.trials else "No trial fitted in the budget.")
        if not info.has_test_score:
            return result

        failure = result._replace(error="The refit failed.")
        try:
            with report_step(emit, failure, REFIT_TIMEOUT_MULTIPLIER):
                test_score = evaluator.score_test_set(search.best_params)
        except USER_CODE_ERRORS as error:
            return _add_exception(failure, error)
        if not math.isfinite(test_score):
            return result._replace(error=f"The test score is {test_score}.")
        result = result._replace(test_score=test_score)
        with report_step(emit, result, SETUP_TIMEOUT_MULTIPLIER), suppress(*USER_CODE_ERRORS):
            result = result._replace(timings=tuple(_sample_timings(evaluator, search, request)))
        return result

    def _get_evaluator(self, task: Task, split_seed: int) -> TaskEvaluator:
        if self._evaluator is None or self._evaluator_key != (task.key, split_seed):
            self.close()  # Closed first, so that memory never holds two repeats.
            self._evaluator = task.create_evaluator(split_seed)
            self._evaluator_key = task.key, split_seed
        return self._evaluator


def _add_exception(failure: RunResult, error: BaseException) -> RunResult:
    return failure._replace(error=f"{failure.error} {format_error(error)}", traceback=format_traceback(error))


def _sample_timings(evaluator: TaskEvaluator, search: SearchResult, request: RunRequest) -> Iterator[Timing]:
    """Time random folds of random successful trials on both engines."""
    candidates = [params for params, trial in search.trials if trial.status == "ok"]
    rng = np.random.default_rng(request.seed)
    for _ in range(request.timing_count):
        params, fold_index = candidates[rng.integers(len(candidates))], int(rng.integers(evaluator.fold_count))
        if timing := evaluator.time_engines(params, fold_index):
            yield timing
