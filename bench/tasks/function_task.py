"""The task of minimising a function."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sklearn import get_config

from tunebench.engines.protocol import FoldResult
from tunebench.records import TaskInfo
from tunebench.runtime.global_random import seed_global_generator
from tunebench.runtime.seeds import derive_seed
from tunebench.strategies import Params, Space
from tunebench.tasks.protocol import TaskEvaluator, ValidatedTask, describe_space


@dataclass(frozen=True, eq=False)
class FunctionTask:
    """Implements `Task` for minimising `function(**params)`. `minimum` is the global minimum, if it is known."""

    name: str
    function: Callable[..., float]
    space: Space
    minimum: float | None = None
    sklearn_config: Mapping[str, Any] = field(default_factory=get_config)

    @property
    def key(self) -> tuple[str, str]:
        return self.name, "function"

    def get_identity_parts(self) -> dict[str, object]:
        return {f"function {self.name}": self.function, f"space of {self.name}": self.space}

    def validate(self, split_seed: int, allows_fast_engine: bool) -> ValidatedTask:
        dataset_name, model_name = self.key
        info = TaskInfo(
            dataset=dataset_name,
            model=model_name,
            kind="function",
            scoring="value",
            negated=True,
            tops_out_at_one=False,
            space=describe_space(self.space),
            engine="plain",
            folds=1,
            has_test_score=False,
            has_baseline=False,
            is_deterministic=False,
            optimum=None if self.minimum is None else -self.minimum,
        )
        return ValidatedTask(self, info)

    def create_evaluator(self, seed: int) -> FunctionEvaluator:
        return FunctionEvaluator(self.function, seed)


class FunctionEvaluator(TaskEvaluator):
    """Scores a trial by the negated value of a function."""

    def __init__(self, function: Callable[..., float], seed: int) -> None:
        self._function, self._seed = function, seed

    def score_folds(
        self, params: Params, row_fraction: float, fold_count: int, trial_index: int
    ) -> Iterator[FoldResult]:
        # The noise of a function differs between trials, and is reproduced when the study is run again.
        with seed_global_generator(derive_seed(self._seed, trial_index)):
            start_time = time.perf_counter()
            score = -float(self._function(**params))
            elapsed_seconds = time.perf_counter() - start_time
        yield FoldResult(score, elapsed_seconds)
