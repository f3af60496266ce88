"""Runs single fits for `SearchCV` in any thread or process, and reports those that failed."""

import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

import cloudpickle
from sklearn import config_context
from sklearn.exceptions import FitFailedWarning

from tunebench.engines.fit_spec import FitSpec
from tunebench.engines.protocol import Fold, FoldResult
from tunebench.exceptions import ExecutionError, format_error
from tunebench.records import Trial
from tunebench.runtime.global_random import seed_global_generator
from tunebench.runtime.isolation import suppress_diagnostics
from tunebench.search.user_errors import format_traceback
from tunebench.strategies import Params


class FitFailure(NamedTuple):
    """A fit that raised an exception."""

    error: Exception
    fit_seconds: float
    score_seconds: float = 0.0


Fit = FoldResult | FitFailure
FitRequest = tuple[Fold, Params]


def run_fit(fold: Fold, params: Params) -> Fit:
    """Fit and score one fold. An exception from the estimator is returned as a `FitFailure`."""
    start_time = time.perf_counter()
    try:
        with seed_fit(fold.seed):
            return fold.fit_and_score(params)
    except Exception as error:
        return FitFailure(error, time.perf_counter() - start_time)


def run_fit_in_thread(request: FitRequest) -> Fit:
    """Call `run_fit` in a worker thread."""
    with apply_caller_settings(request[0].spec):
        return run_fit(*request)


def run_fits_in_process(requests: Sequence[FitRequest]) -> list[Fit]:
    """Call `run_fit` on a batch in a worker process, and return results that survive pickling."""
    with apply_caller_settings(requests[0][0].spec):
        return [_make_picklable(run_fit(*request)) for request in requests]


@contextmanager
def apply_caller_settings(spec: FitSpec) -> Iterator[None]:
    """Apply the settings of the thread that called `fit`, which another thread or process does not inherit."""
    with suppress_diagnostics(), config_context(**spec.sklearn_config):
        yield


def seed_fit(seed: int | None) -> AbstractContextManager[None]:
    """Seed the global generator for one fit, unless the search has no `random_state`."""
    return nullcontext() if seed is None else seed_global_generator(seed)


def _make_picklable(value: Any) -> Any:
    """Replace each exception in a fit's result with a copy that has the traceback as a note, since pickle drops it."""
    if isinstance(value, FitFailure):
        return value._replace(error=_make_picklable(value.error))
    if isinstance(value, FoldResult):
        return value._replace(score=_make_picklable(value.score))
    if isinstance(value, dict):
        return {metric: _make_picklable(score) for metric, score in value.items()}
    if not isinstance(value, Exception):
        return value
    try:
        error = cloudpickle.loads(cloudpickle.dumps(value))
    except Exception:
        # An exception that cannot be unpickled would break the process pool.
        error = RuntimeError(format_error(value))
    error.add_note(f"Raised in a worker process:\n{format_traceback(value)}")
    return error


def get_errors(fit: Fit) -> list[Exception]:
    """Return the exception of a fit, or those of its scorers."""
    if isinstance(fit, FitFailure):
        return [fit.error]
    scores = fit.score.values() if isinstance(fit.score, dict) else [fit.score]
    return [score for score in scores if isinstance(score, Exception)]


def report_failures(trials: Sequence[Trial], fits: Mapping[int, Sequence[Fit]], error_score: float) -> None:
    """Warn of failed fits, failed scorers and non-finite scores, with the first traceback of each type.

    Args:
        trials: The trials of the search.
        fits: The fits of each trial, keyed by its index.
        error_score: The score that a failure gets in `cv_results_`.

    Raises:
        ExecutionError: If every fit failed. Its cause is the exception of the first.
    """
    fit_errors: dict[int, Exception] = {}
    scorer_errors: dict[int, Exception] = {}
    indexed_fits = [(trial.trial_index, fit) for trial in trials for fit in fits[trial.trial_index]]
    for trial_index, fit in indexed_fits:
        for error in get_errors(fit):
            (fit_errors if isinstance(fit, FitFailure) else scorer_errors).setdefault(trial_index, error)
    if all(isinstance(fit, FitFailure) for _, fit in indexed_fits):
        raise ExecutionError(f"All the {len(indexed_fits)} fits failed. {trials[0].error}") from fit_errors[0]

    if fit_errors:
        message = f"{len(fit_errors)} of {len(trials)} trials failed. {_format_first_error(fit_errors)}"
        warnings.warn(message, FitFailedWarning, stacklevel=3)
    if scorer_errors:
        warnings.warn(
            f"Scoring failed in {len(scorer_errors)} of {len(trials)} trials, where the score is set to {error_score}. "
            f"{_format_first_error(scorer_errors)}",
            stacklevel=3,
        )
    failed_indices = {trial.trial_index for trial in trials if trial.status == "failed"}
    if non_finite_count := len(failed_indices - fit_errors.keys() - scorer_errors.keys()):
        warnings.warn(f"The test scores of {non_finite_count} of {len(trials)} trials are non-finite.", stacklevel=3)


def _format_first_error(errors: Mapping[int, Exception]) -> str:
    error = errors[min(errors)]
    return f"{format_error(error)}\n\n{format_traceback(error)}"
