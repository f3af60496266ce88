"""The evaluator of `SearchCV`. It distributes fits over workers, and records what `cv_results_` reports."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import batched, chain, starmap
from numbers import Real
from typing import Any

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from tunebench.datasets.subset import IndexPair
from tunebench.engines.fit_spec import FitSpec
from tunebench.engines.protocol import Engine, Fold, FoldResult
from tunebench.engines.selection import prepare_fold
from tunebench.exceptions import ConfigError
from tunebench.executors.pickling import serialize_for_worker
from tunebench.model_selection.cv_results import Refit, select_metric
from tunebench.model_selection.fits import (
    Fit,
    FitFailure,
    FitRequest,
    apply_caller_settings,
    get_errors,
    run_fit,
    run_fit_in_thread,
    run_fits_in_process,
    seed_fit,
)
from tunebench.strategies import Params
from tunebench.strategies.values import ValueIndex
from tunebench.tasks.evaluators import FoldEvaluator

MIN_ROWS_FOR_THREADS = 300
"""A kernel fit on fewer rows is a short fit: it spends its time in Python, where it holds the GIL."""
MIN_SHORT_FITS_FOR_PROCESSES = 5000
"""Fewer short fits take less time than starting worker processes."""
SHORT_FIT_BATCH_SIZE = 200


class FitAborted(BaseException):
    """Ends the search with `error`. It is not an `Exception`, so neither the objective nor the strategy catches it."""

    def __init__(self, error: Exception) -> None:
        super().__init__(error)
        self.error = error


class SearchEvaluator(FoldEvaluator):
    """Implements `Evaluator` with the metric that `refit` selects.

    Attributes:
        worker_count: The number of threads or processes that `n_jobs` stands for.
        fits: The fits of each trial with all their metrics, keyed by the index of the trial.
    """

    def __init__(
        self,
        spec: FitSpec,
        pairs: list[IndexPair],
        engine: Engine,
        seed: int | None,
        n_jobs: int | None,
        refit: Refit,
        raises_errors: bool,
    ) -> None:
        self.worker_count = effective_n_jobs(n_jobs)
        self.fits: dict[int, list[Fit]] = {}
        self._refit, self._raises_errors = refit, raises_errors
        self._prefetched_index = ValueIndex([])
        self._prefetched_fits: list[Sequence[Fit]] = []
        self._has_short_fits = engine.releases_gil and len(pairs[0][0]) < MIN_ROWS_FOR_THREADS
        # Threads use the engine's matrices without copying them.
        uses_threads = engine.releases_gil and not self._has_short_fits
        self._thread_pool = ThreadPoolExecutor(self.worker_count) if uses_threads else None
        super().__init__(spec, pairs, engine, seed)

    def score_folds(
        self, params: Params, row_fraction: float, fold_count: int, trial_index: int
    ) -> Iterator[FoldResult]:
        try:
            pending_fits = map(self._validate_fit, self._get_fits(params, row_fraction, fold_count))
        except Exception as error:
            # A failed fit is returned, so this error is from pickling or from the process pool.
            raise FitAborted(error) from None
        fits = self.fits[trial_index] = []
        for fit in pending_fits:
            fits.append(fit)
            score = fit.error if isinstance(fit, FitFailure) else fit.score
            if isinstance(score, dict):
                score = score[select_metric(self._refit, score)]
            if isinstance(score, Exception) or not math.isfinite(score):
                # The trial ends here for the strategy, but `cv_results_` reports every fold.
                fits += pending_fits
            if isinstance(score, Exception):
                raise score
            assert isinstance(fit, FoldResult)
            yield fit._replace(score=float(score))

    def prefetch_trials(self, trial_params: Sequence[Params]) -> None:
        """Fit all trials of a search at once, which occupies more workers than the folds of one trial can."""
        folds = [self.get_fold(fold_index, 1) for fold_index in range(self.fold_count)]
        fits = self._run_fits([(fold, params) for params in trial_params for fold in folds])
        self._prefetched_fits = list(batched(fits, self.fold_count, strict=True))
        self._prefetched_index = ValueIndex(trial_params)

    def close(self) -> None:
        """Stop the worker threads, and free the engine's buffers."""
        if self._thread_pool is not None:
            self._thread_pool.shutdown(cancel_futures=True)
        super().close()

    def _get_fits(self, params: Params, row_fraction: float, fold_count: int) -> Iterable[Fit]:
        # A strategy need not repeat its dry run, so prefetched fits are matched by their parameters.
        if row_fraction == 1 and self._prefetched_fits:
            with suppress(LookupError):
                return self._prefetched_fits[self._prefetched_index.find_index(params)][:fold_count]
        return self._run_fits([(self.get_fold(fold_index, row_fraction), params) for fold_index in range(fold_count)])

    def _validate_fit(self, fit: Fit) -> Fit:
        """Return `fit` with its scores as floats, or raise `FitAborted` where scikit-learn's searches would raise."""
        if self._raises_errors and (errors := get_errors(fit)):
            raise FitAborted(errors[0])
        if isinstance(fit, FitFailure):
            return fit
        try:
            if not isinstance(fit.score, dict):
                return fit._replace(score=_convert_score(fit.score))
            select_metric(self._refit, fit.score)
            return fit._replace(score={metric: _convert_score(score) for metric, score in fit.score.items()})
        except ConfigError as error:
            raise FitAborted(error) from None

    def _prepare_folds(self, pairs: list[IndexPair]) -> list[Fold]:
        def prepare_pair(pair: IndexPair) -> Fold:
            with apply_caller_settings(self.spec), seed_fit(self.seed):
                return prepare_fold(self.engine, self.spec, pair, self.seed)

        map_function = map if self._thread_pool is None else self._thread_pool.map
        return list(map_function(prepare_pair, pairs))

    def _run_fits(self, requests: Sequence[FitRequest]) -> Iterable[Fit]:
        """Return the results in order. Without workers they are computed lazily, so that pruning saves time."""
        if self.worker_count == 1 or (self._has_short_fits and len(requests) < MIN_SHORT_FITS_FOR_PROCESSES):
            return starmap(run_fit, requests)
        if self._thread_pool is not None:
            return self._thread_pool.map(run_fit_in_thread, requests)
        # joblib's pickler fails on the proxy of a lazy import. Pickling once with ours resolves those imports.
        serialize_for_worker((self.spec.estimator, self.spec.space, self.spec.scoring))
        batches = batched(requests, SHORT_FIT_BATCH_SIZE if self._has_short_fits else 1, strict=False)
        return chain.from_iterable(Parallel(self.worker_count)(map(delayed(run_fits_in_process), batches)))


def _convert_score(score: Any) -> float | Exception:
    if isinstance(score, float | Exception):
        return score
    with suppress(AttributeError, ValueError):
        score = score.item()
    if not isinstance(score, Real):
        raise ConfigError(f"scoring must return a number or a dict of numbers, but returned {score!r}.")
    return float(score)
