"""The Python interface: `compare`, `compare_function`, `load` and `model`."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal

from tunebench.datasets.dataset import TaskKind
from tunebench.datasets.split_selection import SplitMode, select_split
from tunebench.exceptions import ConfigError
from tunebench.storage import read_study
from tunebench.strategies import Space
from tunebench.strategies.priors import SpaceLike, to_space
from tunebench.strategies.registry import StrategyLike
from tunebench.study.definition import Study, resolve_strategies
from tunebench.study.execution import run_study, validate_study
from tunebench.study.result import Result
from tunebench.study.settings import Settings, resolve_n_jobs
from tunebench.tasks.arrays import create_dataset, get_candidate_columns, get_estimator_name
from tunebench.tasks.cv import normalize_cv
from tunebench.tasks.function_task import FunctionTask
from tunebench.tasks.model_task import ModelTask
from tunebench.tasks.models import get_builtin_model, prefix_space
from tunebench.tasks.protocol import Task

PathLike = str | os.PathLike[str]


def compare(
    estimator: Any,
    space: SpaceLike,
    X: Any,
    y: Any = None,
    strategies: Iterable[StrategyLike] | None = None,
    *,
    budget: int | str = 30,
    repeats: int = 10,
    cv: Any = 3,
    scoring: Any = None,
    groups: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
    out: PathLike | None = None,
    engine: Literal["auto", "plain"] = "auto",
    margin: float | None = None,
    until_decided: bool = False,
    trial_timeout: float | None = None,
    scheduler: Any = None,
    split: SplitMode = "auto",
) -> Result:
    """Compare tuning strategies on an estimator and a dataset, under equal budgets. No argument is modified.

    Each repeat draws a new test set. Every strategy searches by cross-validation on the remaining rows, and its best
    parameters are refitted and scored on the test set.

    Args:
        estimator: A scikit-learn estimator or pipeline.
        space: The search space, as `RandomizedSearchCV` takes it: a dict of scipy distributions and lists, or a list of
            such dicts. `Float`, `Int`, `Choice` and `Space` are accepted too.
        X: The features: an array, a DataFrame, a sparse matrix or a list.
        y: The target, or None for an unsupervised estimator.
        strategies: Strategy names, search functions, or results of `strategy`. None selects the default strategies, and
            "all" every installed one.
        budget: The limit of each run: a number of trials (30), of model fits ("90fits") or of seconds ("20s").
        repeats: Number of runs per strategy, each with a different split and seed.
        cv: A number of folds, a scikit-learn splitter, or pairs of row indices. It splits the training set.
        scoring: A scorer or its name. None uses the estimator's `score` method.
        groups: A group label per row. No group is in both the training and the test set, or, if `cv` is a number, on
            both sides of a fold.
        seed: Seed of the splits and the strategies. Equal seeds give equal trials, unless `budget` is in seconds.
        n_jobs: Number of worker processes, limited by the available memory. None and -1 mean one per core. With 1 and
            no `trial_timeout`, the study runs in the calling process.
        out: Directory for the database and the report. If it holds the same study, that is resumed. With None, nothing
            is written.
        engine: "plain" disables the fast engine, which computes the same scores in less time.
        margin: The smallest score difference of practical importance. None uses the task's default.
        until_decided: Treat `repeats` as a maximum, and stop as soon as the verdict is decided.
        trial_timeout: Seconds after which a trial is stopped and recorded with the status "timeout".
        scheduler: A Dask `Client` or a scheduler's address, to run on a cluster.
        split: "auto" keeps duplicate rows together, and splits a DataFrame by a repeated identifier or by a date along
            which the target drifts. "random" disables that, as do `groups` and a `cv` that is not a number.

    Returns:
        The trials, the runs, the summary and the verdict.

    Raises:
        ConfigError: If an argument is invalid.
        DataError: If the data is invalid or cannot be split.
        StorageError: If `out` is not writable, is in use, or holds a different study.
        ExecutionError: If every trial fails, or the workers cannot run the study. It includes the model's error.
    """
    cv = normalize_cv(cv)
    dataset = create_dataset(estimator, X, y, groups)
    override = "by the given groups" if groups is not None else "" if isinstance(cv, int) else "by the given cv"
    dataset, _ = select_split(dataset, split, get_candidate_columns(dataset.X), override)
    task = ModelTask(dataset, estimator, to_space(space), model=get_estimator_name(estimator), scoring=scoring, cv=cv)
    return _run_single_task(
        task,
        strategies,
        out,
        scheduler,
        budget=budget,
        repeats=repeats,
        seed=seed,
        jobs=resolve_n_jobs(n_jobs),
        engine=engine,
        margin=margin,
        until_decided=until_decided,
        trial_timeout=trial_timeout,
    )


def compare_function(
    f: Callable[..., float],
    space: SpaceLike,
    strategies: Iterable[StrategyLike] | None = None,
    *,
    budget: int | str = 30,
    repeats: int = 10,
    seed: int = 0,
    n_jobs: int | None = None,
    out: PathLike | None = None,
    minimum: float | None = None,
    margin: float | None = None,
    until_decided: bool = False,
    trial_timeout: float | None = None,
    scheduler: Any = None,
) -> Result:
    """Compare tuning strategies at minimising a function, under equal budgets.

    There is no test set, so the verdict compares the best values found. The tables store them negated, so that greater
    is better.

    Args:
        f: The function to minimise. It is called as `f(**params)`, and returns a number. It may be noisy.
        space: The search space, as in `compare`.
        strategies: Strategy names, search functions, or results of `strategy`. None selects the default strategies, and
            "all" every installed one.
        budget: The limit of each run: a number of calls of `f` (30), or of seconds ("20s").
        repeats: Number of runs per strategy, each with a different seed.
        seed: Seed of the strategies, and of NumPy's global generator inside `f`.
        n_jobs: Number of worker processes, as in `compare`.
        out: Directory for the database and the report, as in `compare`.
        minimum: The global minimum of `f`, if known. The report then shows regret.
        margin: The smallest difference in value of practical importance. None uses the task's default.
        until_decided: Treat `repeats` as a maximum, and stop as soon as the verdict is decided.
        trial_timeout: Seconds after which a call of `f` is stopped and recorded with the status "timeout".
        scheduler: A Dask `Client` or a scheduler's address, to run on a cluster.

    Returns:
        The trials, the runs, the summary and the verdict.

    Raises:
        ConfigError: If an argument is invalid.
        StorageError: If `out` is not writable, is in use, or holds a different study.
        ExecutionError: If every trial fails, or the workers cannot run the study. It includes the error of `f`.
    """
    if not callable(f):
        raise ConfigError(f"f must be a function to minimise, not {f!r}.")
    task = FunctionTask(getattr(f, "__name__", type(f).__name__), f, to_space(space), minimum)
    return _run_single_task(
        task,
        strategies,
        out,
        scheduler,
        budget=budget,
        repeats=repeats,
        seed=seed,
        jobs=resolve_n_jobs(n_jobs),
        margin=margin,
        until_decided=until_decided,
        trial_timeout=trial_timeout,
    )


def load(folder: PathLike) -> Result:
    """Open a stored study, finished or not. This fits no model, and executes no code from the study.

    Args:
        folder: The study's output directory, which contains `study.db`.

    Returns:
        The trials and runs that are stored so far, with their summary and verdict.

    Raises:
        ConfigError: If `folder` is not a path.
        StorageError: If there is no study in `folder`, or its database is corrupt or of a newer format.
    """
    output_directory = _to_path("folder", folder)
    return Result(read_study(output_directory), output_directory)


def model(name: str, kind: TaskKind) -> tuple[Any, Space]:
    """Create a built-in model, for `compare` or `SearchCV`.

    Args:
        name: A model name that `tunebench list` shows, such as "svm".
        kind: "classification" or "regression".

    Returns:
        An unfitted pipeline, and its search space with the pipeline's parameter names.

    Raises:
        ConfigError: If `name` is unknown, or the model does not support `kind`.
    """
    builtin_model = get_builtin_model(name, kind)
    pipeline, prefix = builtin_model.build_pipeline()
    return pipeline, prefix_space(builtin_model.space, prefix)


def _run_single_task(
    task: Task, strategies: Iterable[StrategyLike] | None, out: PathLike | None, scheduler: Any, **settings: Any
) -> Result:
    output_directory = None if out is None else _to_path("out", out)
    study = Study((task,), resolve_strategies(strategies), Settings.parse(settings))
    return run_study(study, validate_study(study), output_directory, scheduler)


def _to_path(argument_name: str, value: PathLike) -> Path:
    try:
        return Path(value)
    except TypeError:
        raise ConfigError(f"{argument_name} must be the path of a directory, not {value!r}.") from None
