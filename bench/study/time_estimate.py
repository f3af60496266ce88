"""An estimate of the duration of a study on a large dataset, extrapolated from fits on subsamples."""

import contextlib
import math
import time
from collections.abc import Iterator, Sequence

import numpy as np

from tunebench.datasets.subset import subsample_rows
from tunebench.engines.fit_spec import get_final_estimator
from tunebench.engines.selection import prepare_fold
from tunebench.executors.machine import compute_worker_count
from tunebench.runtime.isolation import limit_threads, suppress_diagnostics
from tunebench.study.definition import Study
from tunebench.tasks.cv import get_class_labels
from tunebench.tasks.model_task import ModelTask
from tunebench.tasks.protocol import ValidatedTask
from tunebench.tasks.splits import create_split

ROW_COUNT_THRESHOLD = 5000
"""Only a task with more rows than this gets an estimate."""
INITIAL_ROW_COUNT = 250
PARAM_SAMPLE_COUNT = 4
TIME_LIMIT_SECONDS = 0.5
"""The subsample doubles until its `PARAM_SAMPLE_COUNT` fits take longer than this in total."""
MIN_GROWTH_EXPONENT, MAX_GROWTH_EXPONENT = 0.5, 2.3


def estimate_task_seconds(study: Study, tasks: Sequence[ValidatedTask]) -> list[tuple[ModelTask, float]]:
    """Estimate the wall-clock time that each large task adds to a study on this machine.

    Args:
        study: The study, whose budget, repeats, strategies and workers determine the number of fits.
        tasks: The tasks to estimate.

    Returns:
        Each task with its seconds. Small tasks, estimators from outside scikit-learn, tasks that cannot be timed, and
        all tasks under a budget in seconds are omitted.
    """
    settings = study.settings
    run_count = len(study.strategies) * settings.repeats
    worker_count = compute_worker_count(settings.jobs, max(validated_task.memory_bytes for validated_task in tasks))
    estimates = []
    for validated_task in tasks:
        task, fold_count = validated_task.task, validated_task.info.folds
        trial_count = settings.budget.to_trial_count(fold_count)
        if not isinstance(task, ModelTask) or task.row_count <= ROW_COUNT_THRESHOLD or trial_count is None:
            continue
        # These fits run in this process without a timeout, which is safe only for scikit-learn's own estimators.
        if type(get_final_estimator(task.estimator)).__module__.startswith("sklearn."):
            # The refit on the whole training set counts as two fits.
            fit_count = run_count * (trial_count * fold_count + 2)
            with suppress_diagnostics(), limit_threads(), contextlib.suppress(Exception):
                estimates.append((task, fit_count * _estimate_fit_seconds(task) / min(worker_count, run_count)))
    return estimates


def _estimate_fit_seconds(task: ModelTask) -> float:
    """Extrapolate the time of one fold by a power law through the two largest subsamples that were timed."""
    *_, (_, previous_seconds), (row_fraction, last_seconds) = _iter_subsample_timings(task)
    exponent = min(max(math.log2(last_seconds / previous_seconds), MIN_GROWTH_EXPONENT), MAX_GROWTH_EXPONENT)
    return float(last_seconds / row_fraction**exponent)


def _iter_subsample_timings(task: ModelTask) -> Iterator[tuple[float, float]]:
    """Yield the row fraction and the mean seconds per fit of two or more subsamples, each twice the previous size."""
    index_pair, labels = create_split(task.dataset, task.cv, 0).folds[-1], get_class_labels(task.dataset)
    rng = np.random.default_rng(0)
    param_samples = [task.space.sample(rng) for _ in range(PARAM_SAMPLE_COUNT)]
    doubling_count = max(1, round(math.log2(len(index_pair[0]) / INITIAL_ROW_COUNT)))
    for step_index in range(doubling_count + 1):
        row_fraction = 0.5 ** (doubling_count - step_index)
        train_indices, validation_indices = (subsample_rows(indices, row_fraction, labels, 0) for indices in index_pair)
        fold = prepare_fold(task.engine, task, (train_indices, validation_indices), 0)
        start_time = time.perf_counter()
        for params in param_samples:
            with contextlib.suppress(Exception):
                fold.fit_and_score(params)
        elapsed_seconds = time.perf_counter() - start_time
        yield row_fraction, elapsed_seconds / PARAM_SAMPLE_COUNT
        if elapsed_seconds > TIME_LIMIT_SECONDS and step_index > 0:
            return
