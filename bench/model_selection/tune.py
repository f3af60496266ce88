"""`tunebench tune`: one search, evaluated on a test set and then refitted on all rows.

A fit that exits or crashes its worker fails one trial here, where `SearchCV` would raise.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np

from tunebench.engines.plain import PlainFold
from tunebench.engines.protocol import Fold, FoldResult
from tunebench.exceptions import ExecutionError
from tunebench.model_selection.evaluator import SearchEvaluator
from tunebench.model_selection.fits import Fit, FitFailure, FitRequest
from tunebench.model_selection.search_cv import SearchCV
from tunebench.records import Budget
from tunebench.runtime.seeds import derive_split_seed, derive_strategy_seed
from tunebench.search.user_errors import convert_system_exit
from tunebench.strategies import Params, Strategy
from tunebench.tasks.model_task import ModelTask
from tunebench.tasks.models import prefix_space
from tunebench.tasks.scoring import score_dummy
from tunebench.tasks.splits import create_split


class TrialSummary(NamedTuple):
    """One trial, with the mean and the standard deviation of its fold scores."""

    trial_index: int
    params: Params
    mean_score: float
    std_score: float


@dataclass(frozen=True)
class TuningResult:
    """The trials of a search, best first, with the scores and the fitted pipeline of the best one."""

    ranked_trials: list[TrialSummary]
    training_score: float
    validation_score: float
    test_score: float
    dummy_score: float | None
    pipeline: Any


@contextmanager
def _report_system_exit() -> Iterator[None]:
    """Prevent a `sys.exit(0)` outside the trials from ending the command with success and no model."""
    try:
        yield
    except SystemExit as error:
        raise ExecutionError(f"Tuning stopped: the model or the strategy raised SystemExit({error.code!r}).") from error


@_report_system_exit()
def tune_task(
    task: ModelTask,
    strategy: Strategy,
    *,
    budget: Budget,
    seed: int,
    n_jobs: int | None,
    engine: Literal["auto", "plain"],
    search_rows: int | None,
    scoring_name: str,
) -> TuningResult:
    """Tune a model on the split that a study with the same seed uses in its first repeat.

    Args:
        task: The dataset, the model and the search space.
        strategy: The strategy to run.
        budget: What the search may spend.
        seed: The seed from which those of the split and the strategy are derived.
        n_jobs: The number of workers, or None for one per core.
        engine: "plain" disables the fast engines.
        search_rows: The number of training rows to search on, or None for all.
        scoring_name: The name of the metric, which selects the dummy predictor.

    Returns:
        The trials, and the best model fitted on all rows.

    Raises:
        ExecutionError: If every fit fails, or if `SystemExit` is raised outside a trial.
    """
    split_seed = derive_split_seed(seed, 0)
    split = create_split(task.dataset, task.cv, split_seed)
    train_indices, _ = split.test_pair
    search = _FaultTolerantSearchCV(
        task.build_estimator({}, split_seed),
        prefix_space(task.space, task.prefix),
        strategy=strategy,
        budget=str(budget),
        cv=split.folds,
        scoring=task.scoring,
        refit=False,
        random_state=derive_strategy_seed(seed, strategy.name, 0),
        n_jobs=n_jobs or -1,
        search_rows=None if search_rows is None else min(1.0, search_rows / len(train_indices)),
        engine=engine,
    ).fit(task.dataset.X, task.dataset.y)

    ranked_trials = _rank_trials(search.cv_results_, task.prefix)
    best_params = ranked_trials[0].params
    test_fold = PlainFold(task, split.test_pair, split_seed)
    model, X_test = test_fold.fit(best_params)
    X_train = test_fold.take_features(train_indices)
    return TuningResult(
        ranked_trials=ranked_trials,
        training_score=test_fold.scorer(model, X_train, *test_fold.take_target(train_indices)),
        validation_score=search.best_score_,
        test_score=test_fold.score(model, X_test),
        dummy_score=score_dummy(task, scoring_name, split.test_pair),
        pipeline=task.build_estimator(best_params, split_seed).fit(task.dataset.X, task.dataset.y),
    )


def _rank_trials(cv_results: dict[str, Any], param_prefix: str) -> list[TrialSummary]:
    return [
        TrialSummary(
            int(trial_index),
            {name.removeprefix(param_prefix): value for name, value in cv_results["params"][trial_index].items()},
            float(cv_results["mean_test_score"][trial_index]),
            float(cv_results["std_test_score"][trial_index]),
        )
        for trial_index in np.argsort(cv_results["rank_test_score"], kind="stable")
    ]


class _FaultTolerantEvaluator(SearchEvaluator):
    """Schedules fits as `SearchEvaluator` does, until a worker process dies."""

    def _run_fits(self, requests: Sequence[FitRequest]) -> Iterable[Fit]:
        guarded_requests = [(_ExitGuardedFold(fold), params) for fold, params in requests]
        with suppress(BrokenProcessPool):
            return super()._run_fits(guarded_requests)
        # The pool does not report which fit crashed, and the cause may be external, so each trial is retried alone.
        requests_by_trial = groupby(guarded_requests, key=lambda request: id(request[1]))
        return [fit for _, trial_requests in requests_by_trial for fit in self._retry_trial(list(trial_requests))]

    def _retry_trial(self, requests: Sequence[FitRequest]) -> Iterable[Fit]:
        start_time = time.perf_counter()
        try:
            return super()._run_fits(requests)
        except BrokenProcessPool as error:
            return [FitFailure(error, (time.perf_counter() - start_time) / len(requests))] * len(requests)


class _FaultTolerantSearchCV(SearchCV):
    _evaluator_class = _FaultTolerantEvaluator


class _ExitGuardedFold:
    """A `Fold` that raises `RuntimeError` where `fold` raises `SystemExit`."""

    def __init__(self, fold: Fold) -> None:
        self.spec, self.seed, self._fold = fold.spec, fold.seed, fold

    def fit_and_score(self, params: Params) -> FoldResult:
        try:
            result = self._fold.fit_and_score(params)
        except SystemExit as error:
            raise convert_system_exit(error) from error
        # As a failed fit, a scorer's error stops a search in which every trial fails. `SearchCV` would only warn.
        if isinstance(result.score, Exception):
            raise result.score
        return result
