"""Synthetic studies whose expected results are known."""

import json
import math
import zlib

import numpy as np
import pandas as pd
import pytest

from tunebench.analysis import analyse_study
from tunebench.records import Axis, Budget, Plan, StoredStudy, TaskInfo
from tunebench.report.verdict import build_verdict

KEY_COLUMNS = ["dataset", "model", "strategy", "repeat", "split_seed"]
TIME_COLUMNS = ["optimizer_seconds", "evaluation_seconds"]
TRIAL_COLUMNS = [
    *KEY_COLUMNS, "trial", "params", "status", "score", "best_score", *TIME_COLUMNS, "engine", "rows", "cost",
    "fold_scores", "fold_seconds", "error",
]  # fmt: skip
RUN_COLUMNS = [
    *KEY_COLUMNS, "status", "trials", "best_params", "best_score", "test_score", "wall_seconds", *TIME_COLUMNS,
    "cost", "planned", "machine", "error",
]  # fmt: skip
MODEL_TASK_FIELDS = {
    "model": "svm",
    "kind": "classification",
    "scoring": "accuracy",
    "negated": False,
    "tops_out_at_one": True,
    "space": (
        (Axis(name="C", kind="float", low=0.01, high=100, log=True), Axis(name="x", kind="float", low=0, high=1)),
    ),
    "engine": "plain",
    "folds": 3,
    "rows": 1000,
    "test_rows": 200,
    "features": 4,
}
FUNCTION_TASK_FIELDS = {
    **MODEL_TASK_FIELDS,
    "kind": "function",
    "scoring": "value",
    **dict.fromkeys(["rows", "test_rows", "features"], 0),
    **dict.fromkeys(["tops_out_at_one", "has_test_score", "has_baseline", "is_deterministic"], False),
    "negated": True,
}


def _build_study(tasks, *, task_fields=None, is_function=False, untuned=(), dummy=math.nan, timings=(), **plan_fields):
    """Build a study from {dataset: {strategy: [one run per repeat]}}.

    A run is its test score, NaN if it failed, None if it is unfinished, or a dict of arguments for `_build_run`.
    `task_fields` overrides fields of every task; a callable receives the dataset's name and returns the overrides.
    """
    task_infos, trial_rows, run_rows, untuned_rows = [], [], [], []
    for dataset, strategies in tasks.items():
        overrides = task_fields(dataset) if callable(task_fields) else task_fields or {}
        task = TaskInfo(dataset=dataset, **(FUNCTION_TASK_FIELDS if is_function else MODEL_TASK_FIELDS) | overrides)
        task_infos.append(task)
        for repeat, score in enumerate(untuned):
            untuned_rows.append((dataset, task.model, repeat, score, score if task.has_test_score else None, dummy))
        for strategy, runs in strategies.items():
            for repeat, run in enumerate(runs):
                if run is not None:
                    arguments = run if isinstance(run, dict) else {"test_score": run}
                    run_trial_rows, run_row = _build_run(task, strategy, repeat, **arguments)
                    trial_rows += run_trial_rows
                    run_rows.append(run_row)
    plan_defaults = {
        "strategies": tuple(strategies),
        "budget": Budget(amount=4, unit="trials"),
        "repeats": max(len(runs) for runs in strategies.values()),
        "seed": 0,
    }
    return StoredStudy(
        Plan(tasks=tuple(task_infos), **plan_defaults | plan_fields),
        pd.DataFrame(trial_rows, columns=TRIAL_COLUMNS),
        pd.DataFrame(run_rows, columns=RUN_COLUMNS),
        pd.DataFrame(untuned_rows, columns=["dataset", "model", "repeat", "score", "test_score", "dummy_score"]),
        pd.DataFrame(
            [(task.dataset, task.model, *timing) for task in task_infos for timing in timings],
            columns=["dataset", "model", "fast_seconds", "plain_seconds"],
        ),
    )


def _build_run(
    task,
    strategy,
    repeat,
    *,
    test_score=None,
    scores=None,
    costs=None,
    params=None,
    seconds=0.3,
    optimizer_seconds=0.0,
    planned_count=4,
    machine="laptop",
    error=None,
):
    """Return a run's trial rows and its own row. Times are per trial; `test_score` defaults to the best of `scores`."""
    test_score = np.nanmax(scores) if test_score is None else test_score
    is_failed = math.isnan(test_score)
    if scores is None:
        scores = [math.nan] if is_failed else [test_score - 0.3, test_score - 0.1, test_score - 0.2, test_score]
    costs = costs or [1.0] * len(scores)
    rng = np.random.default_rng([zlib.crc32(strategy.encode()), repeat])
    params = params or [{"C": 10 ** rng.uniform(-1.5, 1.5), "x": rng.uniform(0.1, 0.9)} for _ in scores]
    key = (task.dataset, task.model, strategy, repeat, repeat)
    trial_rows, best_score, best_params = [], math.nan, None
    for index, (score, cost, point) in enumerate(zip(scores, costs, params, strict=True)):
        status = "failed" if math.isnan(score) else "ok" if cost == 1 else "pruned"
        params_json = json.dumps(point, sort_keys=True)
        if status == "ok" and not score <= best_score:
            best_score, best_params = score, params_json
        fold_values = [json.dumps([] if status == "failed" else [value] * 3) for value in (score, seconds / 3)]
        trial_error = (error or "ValueError: invalid") if status == "failed" else None
        result = (index, params_json, status, score, best_score, optimizer_seconds, seconds)
        trial_rows.append((*key, *result, task.engine, cost, cost, *fold_values, trial_error))
    times = [len(scores) * value for value in (optimizer_seconds + seconds, optimizer_seconds, seconds)]
    status, run_error = ("failed", error or "RuntimeError: crashed") if is_failed else ("ok", None)
    result = (status, len(scores), best_params, best_score, test_score if task.has_test_score else math.nan)
    return trial_rows, (*key, *result, *times, sum(costs), planned_count, machine, run_error)


def _sample_scores(mean, seed, repeat_count=10, std=0.002):
    """Return noisy scores around `mean`. Every seed has the same split effect in each repeat."""
    split_effects = np.random.default_rng(99).normal(0, 0.02, repeat_count)
    return list(mean + split_effects + np.random.default_rng(seed).normal(0, std, repeat_count))


@pytest.fixture(scope="session")
def build_study():
    return _build_study


@pytest.fixture(scope="session")
def sample_scores():
    return _sample_scores


@pytest.fixture(scope="session")
def analyse_task():
    """A function from {strategy: [one run per repeat]} to the analysis of a single task."""
    return lambda runs, **options: analyse_study(_build_study({"d": runs}, **options)).tasks[0]


@pytest.fixture(scope="session")
def compute_verdict():
    """A function from the arguments of `build_study` to the study's verdict."""
    return lambda tasks, **options: build_verdict(analyse_study(_build_study(tasks, **options)))
