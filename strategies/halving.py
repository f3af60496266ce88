"""Successive-halving schedules that fit a budget and whose last rung uses all training rows."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass

from tunebench.exceptions import ConfigError


@dataclass(frozen=True)
class HalvingSchedule:
    """Each rung has `factor` times the rows of the previous rung, and 1 / `factor` of its candidates.

    The first rung has at most `max_candidate_count` candidates. A grid may have fewer.
    """

    max_candidate_count: int
    rung_count: int
    factor: int

    @property
    def max_resource(self) -> int:
        """The row count of the last rung, as a multiple of that of the first."""
        return int(self.factor ** (self.rung_count - 1))

    @property
    def max_cost(self) -> float:
        """The upper bound on the cost of all rungs, in full trials."""
        resources = [self.factor**rung for rung in range(self.rung_count)]
        total_resource = sum(math.ceil(self.max_candidate_count / resource) * resource for resource in resources)
        return float(total_resource / self.max_resource)


def plan_halving(budget: int, min_rows: float, factor: int, count_candidates: Callable[[int], int]) -> HalvingSchedule:
    """Maximise the number of rungs, and then the number of candidates.

    Args:
        budget: Maximum cost, in full trials.
        min_rows: Minimum fraction of the training rows in a trial.
        factor: Ratio between the row counts of consecutive rungs.
        count_candidates: Returns the number of candidates that the search generates, given an upper limit.

    Raises:
        ConfigError: If `factor` is not an integer of at least 2.
    """
    if not isinstance(factor, int) or factor < 2:
        raise ConfigError(f"The halving factor must be an integer of at least 2, not {factor!r}.")
    max_rung_count = 1
    while 1 / factor**max_rung_count >= min_rows:
        max_rung_count += 1
    for rung_count in range(min(max_rung_count, budget), 1, -1):
        max_candidate_count = _compute_max_candidate_count(budget, rung_count, factor)
        # This is scikit-learn's formula, rounding included. With fewer candidates it stops before the last rung.
        if 1 + math.floor(math.log(count_candidates(max_candidate_count), factor)) >= rung_count:
            return HalvingSchedule(max_candidate_count, rung_count, factor)
    return HalvingSchedule(budget, 1, factor)


def _compute_max_candidate_count(budget: int, rung_count: int, factor: int) -> int:
    candidate_counts = range(1, budget * factor ** (rung_count - 1) + 1)
    return bisect.bisect_right(
        candidate_counts, float(budget), key=lambda count: HalvingSchedule(count, rung_count, factor).max_cost
    )
