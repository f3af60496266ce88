"""Builds scikit-learn's `cv_results_`, and selects the metric and the best trial according to `refit`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from scipy.stats import rankdata

from tunebench.exceptions import ConfigError
from tunebench.model_selection.fits import Fit, FitFailure
from tunebench.records import Trial
from tunebench.strategies import Params

Refit = bool | str | Callable[[dict[str, Any]], int]


def build_cv_results(
    trials: Sequence[tuple[Params, Trial]], fits: Mapping[int, Sequence[Fit]], fold_count: int, error_score: float
) -> dict[str, Any]:
    """Return one row per trial, in order. A trial on a subset of the rows or folds has no mean, and ranks last."""
    fits_by_trial = [fits[trial.trial_index] for _, trial in trials]
    results: dict[str, Any] = {}
    for step in ("fit", "score"):
        seconds = _pad_rows([[getattr(fit, f"{step}_seconds") for fit in row] for row in fits_by_trial], fold_count)
        results |= {f"mean_{step}_time": np.nanmean(seconds, axis=1), f"std_{step}_time": np.nanstd(seconds, axis=1)}

    results["params"] = [params for params, _ in trials]
    for name in sorted({name for params in results["params"] for name in params}):
        results[f"param_{name}"] = _build_param_column(results["params"], name)

    uses_all_rows = np.array([trial.row_fraction == 1 for _, trial in trials])
    for metric in get_metric_names(fits) or ["score"]:
        scores = _pad_rows([[_get_score(fit, metric, error_score) for fit in row] for row in fits_by_trial], fold_count)
        means = np.where(uses_all_rows, scores.mean(axis=1), np.nan)
        results |= {f"split{fold_index}_test_{metric}": scores[:, fold_index] for fold_index in range(fold_count)}
        results[f"mean_test_{metric}"] = means
        results[f"std_test_{metric}"] = np.where(uses_all_rows, scores.std(axis=1), np.nan)
        results[f"rank_test_{metric}"] = rankdata(np.where(np.isnan(means), np.inf, -means), "min").astype(np.int32)
    return results


def get_metric_names(fits: Mapping[int, Sequence[Fit]]) -> list[str]:
    """Return the keys of the scorer's dict, or an empty list if it returns one number."""
    scores = (fit.score for row in fits.values() for fit in row if not isinstance(fit, FitFailure))
    return list(next((score for score in scores if isinstance(score, dict)), ()))


def select_metric(refit: Refit, metric_names: Collection[str]) -> str:
    """Return the metric that `refit` names, or the first if `refit` is False or a function."""
    if isinstance(refit, str) and refit in metric_names:
        return refit
    if metric_names and (not refit or callable(refit)):
        return next(iter(metric_names))
    raise ConfigError(
        f"With several metrics, refit must be False, a function, or the name of the metric to optimise "
        f"({', '.join(metric_names)}), not {refit!r}."
    )


def select_best_index(refit: Refit, metric: str, results: dict[str, Any]) -> int:
    """Return the index in `results` of the trial that `refit` selects, or else of the best one by `metric`."""
    if not callable(refit):
        return int(results[f"rank_test_{metric}"].argmin())
    index: object = refit(results)
    if not isinstance(index, Integral):
        raise TypeError(f"refit returned {index!r}, but best_index_ must be an integer.")
    if not 0 <= int(index) < len(results["params"]):
        raise IndexError(f"refit returned {index}, which is out of range for {len(results['params'])} trials.")
    return int(index)


def _get_score(fit: Fit, metric: str, error_score: float) -> float:
    if isinstance(fit, FitFailure):
        return error_score
    score = fit.score[metric] if isinstance(fit.score, dict) else fit.score
    return error_score if isinstance(score, Exception) else float(score)


def _pad_rows(rows: Sequence[Sequence[float]], fold_count: int) -> Any:
    """Return an array of shape (trials, folds), with NaN for each fold that was not scored."""
    return np.array([[*row, *[np.nan] * (fold_count - len(row))] for row in rows])


def _build_param_column(trial_params: Sequence[Params], name: str) -> Any:
    """Return one parameter's values, masked in the trials whose branch lacks it."""
    values = [params[name] for params in trial_params if name in params]
    dtype = np.array(values).dtype if all(isinstance(value, int | float) for value in values) else object
    column = np.ma.MaskedArray(np.empty(len(trial_params), dtype), mask=True)
    for trial_index, params in enumerate(trial_params):
        if name in params:
            column[trial_index] = params[name]
    return column
