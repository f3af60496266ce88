"""The interface between a strategy and the harness."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol


class BudgetSpent(BaseException):
    """Raised by an `Objective` when the requested trial exceeds the remaining budget.

    This is the normal end of a search, so a strategy must let it propagate. It derives from `BaseException` because
    tuning libraries catch `Exception` around the objective and continue.
    """


class Objective(Protocol):
    """The function that a strategy maximises.

    The harness implements it. It enforces the budget and records every trial, so a strategy tracks neither its cost
    nor its best trial.
    """

    @property
    def folds(self) -> int:
        """The number of folds in a full trial. It is 1 when the task is a function."""

    @property
    def min_rows(self) -> float:
        """The smallest useful value of `rows`. It is 1 when the task's rows cannot be subsampled."""

    def __call__(
        self,
        params: Mapping[str, Any],
        *,
        rows: float = 1.0,
        folds: int | None = None,
        keep_going: Callable[[Sequence[float]], bool] | None = None,
    ) -> float:
        """Run one trial.

        A full trial costs 1. A partial trial costs `rows` times the fraction of folds that it evaluates, and is never
        a run's best trial, so a search needs at least one full trial.

        Args:
            params: A value for every parameter of one branch of the space.
            rows: Fraction of each fold's training rows to fit on.
            folds: Number of folds to evaluate, starting from the first. None evaluates all of them.
            keep_going: Called between folds with the fold scores so far. The trial stops if it returns False.

        Returns:
            The mean score of the evaluated folds, where greater is better, or `-inf` if the trial failed.

        Raises:
            BudgetSpent: If the trial exceeds the remaining budget.
            ValueError: If `params` is not in the space.
        """


SearchFunction = Callable[..., None]
"""`search(objective, space, budget, seed, **options)`, where `budget` is the number of full trials to plan for."""
