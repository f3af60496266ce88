"""The `Task` and `Evaluator` protocols. The code that runs a study knows a task type only through these."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from tunebench.engines.protocol import FoldResult
from tunebench.exceptions import ConfigError
from tunebench.records import Axis, Budget, TaskInfo, Timing
from tunebench.runtime.seeds import derive_split_seed
from tunebench.strategies import Choice, Int, Params, Space
from tunebench.strategies.dimensions import Dimension


class Evaluator(Protocol):
    """Scores the trials of a search. Greater scores are better."""

    @property
    def fold_count(self) -> int:
        """The number of folds in a full trial."""

    @property
    def min_row_fraction(self) -> float:
        """The smallest fraction of the training rows that a trial may fit on. It is 1 without subsampling."""

    def score_folds(
        self, params: Params, row_fraction: float, fold_count: int, trial_index: int
    ) -> Iterator[FoldResult]:
        """Score one trial lazily, so that the caller can prune it between folds.

        Args:
            params: Parameter values, by their names in the search space.
            row_fraction: The fraction of each fold's training rows to fit on, from `min_row_fraction` to 1.
            fold_count: The number of folds to score, starting with the first.
            trial_index: The index of the trial in its run. It seeds the noise of a non-deterministic task.

        Yields:
            One result per fold, whose `score` is a float.

        Raises:
            Exception: Whatever the model or the scorer raises. It fails the trial.
        """


class TaskEvaluator(Evaluator, Protocol):
    """The evaluator of one repeat of a task. A subclass inherits defaults for one fold and no test set."""

    fold_count: int = 1
    min_row_fraction: float = 1.0

    def score_test_set(self, params: Params) -> float:
        """Refit on the whole training set, and return the test score. It is NaN unless the task `has_test_score`.

        Raises:
            Exception: Whatever the model or the scorer raises.
        """
        return math.nan

    def score_dummy(self) -> float | None:
        """Return the test score of a predictor that ignores the features, or None if there is no such score."""
        return None

    def time_engines(self, params: Params, fold_index: int) -> Timing | None:
        """Time one fold on the task's engine and on the plain engine. Return None if the task has no engines."""
        return None

    def close(self) -> None:
        """Free the buffers that outlive the evaluator."""
        return


class Task(Protocol):
    """What a study tunes. A task is immutable, and is pickled for the workers."""

    @property
    def key(self) -> tuple[str, str]:
        """The values of the `dataset` and `model` columns. The pair is unique within a study."""

    @property
    def space(self) -> Space:
        """The search space."""

    @property
    def sklearn_config(self) -> Mapping[str, Any]:
        """The result of `sklearn.get_config` that applies during the task's runs."""

    def get_identity_parts(self) -> dict[str, object]:
        """Return everything that could change a trial's score, by a name that is shown when it has changed.

        A study stores a checksum of each value, and resumes only if they all match. A value may be a `Space`.
        """

    def validate(self, split_seed: int, allows_fast_engine: bool) -> ValidatedTask:
        """Check the task before any run starts, and describe it.

        Args:
            split_seed: The seed of the first repeat.
            allows_fast_engine: Whether the task may use an engine other than the plain one.

        Returns:
            The task to run, with its `TaskInfo` and its memory estimate.

        Raises:
            ConfigError: If the estimator, the space or the scoring is invalid.
            DataError: If the data cannot be split.
        """

    def create_evaluator(self, seed: int) -> TaskEvaluator:
        """Prepare one repeat. Equal seeds give equal scores, in any process."""


@dataclass(frozen=True)
class ValidatedTask:
    """A task that is ready to run.

    Attributes:
        task: The task, with the choices that validation made, such as its engine.
        info: The description that is stored with the study.
        memory_bytes: The memory that a worker needs for one repeat.
    """

    task: Task
    info: TaskInfo
    memory_bytes: int = 0


def validate_task(task: Task, budget: Budget, seed: int = 0, allows_fast_engine: bool = True) -> ValidatedTask:
    """Validate a task for a study with the given budget and seed.

    Raises:
        ConfigError: If the task is invalid, or if `budget` does not cover one trial.
        DataError: If the data cannot be split.
    """
    validated_task = task.validate(derive_split_seed(seed, 0), allows_fast_engine)
    fold_count = validated_task.info.folds
    trial_count = budget.to_trial_count(fold_count)
    if trial_count is not None and trial_count < 1:
        raise ConfigError(f"A budget of {budget} is less than one trial, which takes {fold_count} fits.")
    return validated_task


def describe_space(space: Space) -> tuple[tuple[Axis, ...], ...]:
    """Return the value of `TaskInfo.space` for a search space: one tuple of axes per branch."""
    return tuple(
        tuple(_create_axis(name, dimension) for name, dimension in branch.items()) for branch in space.branches
    )


def _create_axis(name: str, dimension: Dimension) -> Axis:
    if isinstance(dimension, Choice):
        return Axis(name=name, kind="choice", choices=dimension.labels)
    is_integer = isinstance(dimension, Int)
    return Axis(
        name=name, kind="int" if is_integer else "float", low=dimension.low, high=dimension.high, log=dimension.log
    )
