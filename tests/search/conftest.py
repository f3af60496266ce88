from dataclasses import dataclass, field

import pytest

from tunebench.engines.protocol import FoldResult
from tunebench.search.clock import SimulatedClock
from tunebench.strategies import Float, Space


@dataclass
class SimulatedEvaluator:
    """Scores `x` on two folds, and raises for a negative `x`. Each fold advances `clock` by its duration."""

    clock: SimulatedClock
    fold_count: int = 2
    min_row_fraction: float = 1.0
    fixed_seconds: float = 0.0
    full_data_seconds: float = 1.0
    fold_engines: tuple[str, ...] = ("plain", "plain")
    fitted_values: list[float] = field(default_factory=list)

    def score_folds(self, params, row_fraction, fold_count, trial_index):
        for fold_index in range(fold_count):
            seconds = self.fixed_seconds + row_fraction * self.full_data_seconds
            self.clock.advance_time(seconds)
            self.fitted_values.append(params["x"])
            if params["x"] < 0:
                raise ArithmeticError("x is negative")
            yield FoldResult(params["x"], seconds, engine=self.fold_engines[fold_index])


@pytest.fixture
def clock():
    return SimulatedClock(1000.0)


@pytest.fixture
def evaluator(clock):
    return SimulatedEvaluator(clock)


@pytest.fixture
def space():
    return Space(({"x": Float(-1, 1)},))
