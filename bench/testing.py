"""The contract suite of the strategies. Run it on your own strategy with `check_strategy`.

Each of `CHECKS` takes a `Strategy`, and raises `AssertionError` if that violates the contract in its docstring.
"""

import contextlib
import io
import math
import pickle
import random
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier

import tunebench
from tunebench.engines.protocol import FoldResult
from tunebench.exceptions import TunebenchError, format_error
from tunebench.records import Budget
from tunebench.runtime.isolation import suppress_diagnostics
from tunebench.search.objective import BudgetedObjective
from tunebench.strategies import BudgetSpent, Float, Int, Objective, Params, Space, Strategy, registry
from tunebench.strategies.priors import SpaceLike, to_space

MAX_SEED = 2**32 - 1
UNIT_SPACE = {"x": Float(0, 1)}
CONDITIONAL_SPACE: list[dict[str, Any]] = [
    {"kind": ["plain"], "rate": Float(1e-3, 100, log=True), "odd": [None, 0, False, (16, 32), "auto"]},
    {"kind": ["deep"], "rate": Float(1e-3, 100, log=True), "depth": Int(2, 4), "width": Int(1, 500, log=True)},
]


def compute_conditional_loss(rate: float, depth: int = 3, **_: Any) -> float:
    """Return a loss over `CONDITIONAL_SPACE` that is convex in the logarithm of `rate`."""
    return math.log(rate) ** 2 + depth


def get_small_budget(strategy: Strategy) -> int:
    """Return a trial count that takes `strategy` just past its start-up phase."""
    return max(strategy.warm_up + 1, 12)


@dataclass(frozen=True)
class SearchRecord:
    """The parameters of each trial of a search, in order, and the cost of each in full trials."""

    params: list[Params]
    costs: list[float]


def record_search(
    strategy: Strategy,
    loss: Callable[..., float],
    space: SpaceLike,
    budget: int,
    seed: int = 0,
    *,
    fold_count: int = 1,
    min_row_fraction: float = 1.0,
    planned_count: int | None = None,
) -> SearchRecord:
    """Run one search for a unit test, on the objective that a study uses.

    Args:
        strategy: The strategy under test. Its exceptions propagate.
        loss: The function to minimise. It is called once per trial, and every fold gets that score.
        space: The search space.
        budget: The number of full trials that the objective allows.
        seed: Passed to the strategy unchanged. The global random generators are not seeded.
        fold_count: The value of `objective.folds`.
        min_row_fraction: The value of `objective.min_rows`.
        planned_count: The number of trials that the strategy plans for, if it differs from `budget`.

    Returns:
        The trials within the budget, failed ones included.
    """
    space = to_space(space)
    evaluator = _LossEvaluator(loss, fold_count, min_row_fraction)
    objective = BudgetedObjective(space, evaluator, Budget(amount=budget, unit="trials"))
    with contextlib.suppress(BudgetSpent), suppress_diagnostics():
        strategy(objective, space, planned_count or budget, seed)
    return SearchRecord([params for params, _ in objective.trials], [trial.cost for _, trial in objective.trials])


@dataclass(frozen=True)
class _LossEvaluator:
    loss: Callable[..., float]
    fold_count: int
    min_row_fraction: float

    def score_folds(
        self, params: Params, row_fraction: float, fold_count: int, trial_index: int
    ) -> Iterator[FoldResult]:
        yield from [FoldResult(-self.loss(**params), 0.0)] * fold_count


def check_params_are_in_space(strategy: Strategy) -> None:
    """Every request lies in one branch of a conditional space, with choices of the types that the space lists."""
    _run_function_study(strategy, compute_conditional_loss, CONDITIONAL_SPACE)


def check_reproducibility(strategy: Strategy) -> None:
    """The same seed gives the same trials."""
    first, second = (_run_function_study(strategy, compute_conditional_loss, CONDITIONAL_SPACE) for _ in range(2))
    _require(repr(first) == repr(second), "two runs with the same seed made different trials")


def check_optimization_direction(strategy: Strategy) -> None:
    """The trials move towards high scores or are independent of the scores, which `blind` requires."""
    space, budget = {"x": Float(1e-3, 100, log=True)}, 2 * max(strategy.warm_up, 10)

    def get_log_positions(slope: int) -> list[float]:
        return [
            math.log(params["x"])
            for params in _run_function_study(strategy, lambda x: slope * math.log(x), space, budget)
        ]

    low_optimum_positions, high_optimum_positions = get_log_positions(1), get_log_positions(-1)
    if low_optimum_positions != high_optimum_positions:
        _require(not strategy.blind, "it is registered with blind=True, but its trials depend on the scores")
        _require(
            fmean(low_optimum_positions) < fmean(high_optimum_positions),
            "it minimises the score, but the objective is to be maximised",
        )


def check_failed_trials(strategy: Strategy) -> None:
    """The search continues when half of the space raises or returns NaN."""

    def compute_loss(x: float) -> float:
        # The failing intervals are narrow, so that a local search also samples values that succeed.
        interval_index = int(x * 997) % 4
        if interval_index == 0:
            raise ArithmeticError("x is in a failing interval")
        return math.nan if interval_index == 1 else x

    _run_function_study(strategy, compute_loss, UNIT_SPACE)


def check_constant_dimensions_and_objective(strategy: Strategy) -> None:
    """The search handles dimensions with one value, and equal scores."""
    space = {**UNIT_SPACE, "rate": Float(2, 2, log=True), "depth": Int(3, 3), "kind": ["only"]}
    _run_function_study(strategy, lambda **_: 1.0, space)


def check_space_smaller_than_budget(strategy: Strategy) -> None:
    """The search ends on a space with fewer points than the budget."""
    _run_function_study(strategy, lambda flag, depth: flag + depth, {"flag": [True, False], "depth": Int(1, 2)})


def check_single_point_space(strategy: Strategy) -> None:
    """The search handles a space with one point."""
    _run_function_study(strategy, lambda x: x, {"x": [1.0]})


def check_single_trial_budget(strategy: Strategy) -> None:
    """A budget of one trial is spent on a full trial."""
    _run_function_study(strategy, compute_conditional_loss, CONDITIONAL_SPACE, budget=1)


def check_all_trials_failing(strategy: Strategy) -> None:
    """When every trial fails, the search does not crash and the study raises the error of the function."""

    def raise_error(x: float) -> float:
        raise ArithmeticError("every trial fails")

    # A study raises the function's error even if the strategy crashes, so the search also runs on its own.
    record_search(strategy, raise_error, UNIT_SPACE, get_small_budget(strategy))
    try:
        _run_function_study(strategy, raise_error, UNIT_SPACE)
    except TunebenchError as error:
        _require("every trial fails" in str(error), f"the study raised another error: {error}")
    else:
        raise AssertionError("the study ended without an error")


def check_full_trial_on_model(strategy: Strategy) -> None:
    """On a cross-validated model, at least one trial uses all rows and folds."""
    X, y = load_iris(return_X_y=True)
    space = {"max_depth": Int(1, 6), "ccp_alpha": Float(1e-4, 0.5, log=True)}
    model = DecisionTreeClassifier(random_state=0)
    _require_success(tunebench.compare(model, space, X, y, [strategy], budget=6, repeats=1, seed=0, n_jobs=1))


def check_no_side_effects(strategy: Strategy) -> None:
    """With the largest seed, the search prints nothing, writes no file and uses no global random generator."""
    # The first search may import libraries, and some draw random numbers on import.
    record_search(strategy, compute_conditional_loss, CONDITIONAL_SPACE, 1)
    initial_random_state, output = _serialize_global_random_state(), io.StringIO()
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            record_search(strategy, compute_conditional_loss, CONDITIONAL_SPACE, get_small_budget(strategy), MAX_SEED)
        file_names = [path.name for path in Path(directory).iterdir()]
    _require(not file_names, f"it wrote {file_names}")
    _require(not output.getvalue(), f"it printed {output.getvalue()[:80]!r}")
    _require(
        _serialize_global_random_state() == initial_random_state,
        "it used a global random generator instead of its seed",
    )


CHECKS: tuple[Callable[[Strategy], None], ...] = (
    check_params_are_in_space,
    check_reproducibility,
    check_optimization_direction,
    check_failed_trials,
    check_constant_dimensions_and_objective,
    check_space_smaller_than_budget,
    check_single_point_space,
    check_single_trial_budget,
    check_all_trials_failing,
    check_full_trial_on_model,
    check_no_side_effects,
)


def check_strategy(strategy: registry.StrategyLike) -> None:
    """Run all of `CHECKS` on a strategy.

    Args:
        strategy: A name, a search function, or what `tunebench.strategy` returns.

    Raises:
        AssertionError: If any check fails. The message lists each failure.
    """
    strategy = registry.strategy(strategy)
    failures = []
    for check in CHECKS:
        try:
            check(strategy)
        except Exception as error:
            failures.append(f"{check.__name__}: {format_error(error)}")
    _require(not failures, "\n".join([f"The strategy {strategy.name!r} violates the contract.", *failures]))


class _MonitoredObjective:
    """Collects the violations of the contract that a study cannot see, because the strategy catches the exception."""

    def __init__(self, objective: Objective, violations: list[str]) -> None:
        self.folds, self.min_rows = objective.folds, objective.min_rows
        self._objective, self._violations = objective, violations
        self._is_budget_spent = False

    def __call__(self, params: Any, **options: Any) -> float:
        if self._is_budget_spent:
            self._violations.append("it caught BudgetSpent and requested another trial")
        try:
            return self._objective(params, **options)
        except BudgetSpent:
            self._is_budget_spent = True
            raise
        except ValueError as error:
            self._violations.append(f"it requested an invalid trial: {error}")
            raise


def _run_function_study(
    strategy: Strategy, loss: Callable[..., float], space: SpaceLike, budget: int | None = None
) -> list[Params]:
    """Run a study that must succeed, and return the parameters that `loss` received."""
    received_params: list[Params] = []
    violations: list[str] = []

    def record_loss(**params: Any) -> float:
        received_params.append(params)
        return loss(**params)

    def run_monitored_search(objective: Objective, space: Space, budget: int, seed: int) -> None:
        strategy(_MonitoredObjective(objective, violations), space, budget, seed)

    monitored_strategy = replace(strategy, search=run_monitored_search, options={}, warm_up=0)
    result = tunebench.compare_function(
        record_loss, space, [monitored_strategy], budget=budget or get_small_budget(strategy), repeats=1, n_jobs=1
    )
    if violations:
        raise AssertionError(violations[0])
    _require_success(result)
    return received_params


def _require_success(result: Any) -> None:
    run = result.runs.iloc[0]
    _require(run["status"] == "ok", f"its run failed: {run['error']}")


def _serialize_global_random_state() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002


def _require(condition: bool, message: str) -> None:
    # `python -O` would remove an assert statement.
    if not condition:
        raise AssertionError(message)
