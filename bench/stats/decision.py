"""The decision rule: from a table of scores to a winner, a tie or no decision."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from tunebench.stats.intervals import FloatArray
from tunebench.stats.paired_differences import RELATIVE_TOLERANCE, PairedDifferences, compute_paired_differences

Outcome = Literal["winner", "tie", "undecided"]

ERROR_RATE = 0.05
POWER_Z = float(stats.norm.ppf(0.8))
DEFAULT_REPEATS_NEEDED = 10
"""The advice after a single repeat, which gives no variance for a sample size calculation."""


@dataclass(frozen=True)
class Decision:
    """The result of the decision rule. Strategies are listed in order of decreasing mean score.

    Attributes:
        contenders: The strategies that are not significantly worse than another, or the winner alone.
        good_enough: The strategies that are significantly non-inferior to every other: within the margin of the best.
        repeats_needed: Total number of repeats likely to decide an undecided study. It is None for other outcomes,
            and if no number suffices: equal means with a margin of zero.
        differences: One row per strategy, in input order. `mean` is its mean minus the best mean. `low` and `high`
            bound its difference from the best other strategy: it is good enough if `low >= -margin`, and
            significantly worse if `high < 0`. The strategy with the best mean also has bounds, with `low <= 0`.
            With one repeat there are no bounds, and `low` and `high` equal `mean`.
    """

    outcome: Outcome
    recommended: str
    contenders: tuple[str, ...]
    good_enough: tuple[str, ...]
    repeat_count: int
    repeats_needed: int | None
    differences: pd.DataFrame


@dataclass(frozen=True)
class SignificanceLevels:
    """One-sided significance levels of a single bound: for declaring a winner, and for every other claim."""

    superiority: float
    non_inferiority: float


def compute_significance_levels(strategy_count: int) -> SignificanceLevels:
    """Return the levels that keep the family-wise error rate among `strategy_count` strategies at `ERROR_RATE`."""
    # Normal scores would allow ERROR_RATE / 2. The rest is a reserve for rare bad runs that the sample lacks.
    superiority = ERROR_RATE / 5
    # Bonferroni: a false tie requires one of the other strategies to be overestimated against the true best.
    return SignificanceLevels(superiority, non_inferiority=min(superiority, ERROR_RATE / max(strategy_count - 1, 1)))


def decide_outcome(scores: pd.DataFrame, margin: float, costs: Mapping[str, float]) -> Decision:
    """Apply the decision rule to a study with a fixed number of repeats.

    Args:
        scores: Finite, greater-is-better scores, with one row per repeat and one column per distinct strategy.
        margin: Smallest score difference of practical importance.
        costs: Cost of each strategy. It only selects among the strategies that are good enough.

    Returns:
        The decision. A single strategy is a tie; otherwise a single repeat is undecided.
    """
    levels = compute_significance_levels(scores.shape[1])
    return decide_at_levels(levels, scores.to_numpy(float), list(scores.columns), margin, costs)


def decide_at_levels(
    levels: SignificanceLevels, scores: FloatArray, names: list[str], margin: float, costs: Mapping[str, float]
) -> Decision:
    """Apply the rule of `decide_outcome` at `levels`, to an array whose columns are the strategies in `names`."""
    repeat_count, strategy_count = scores.shape
    means = scores.mean(axis=0)
    ranking = np.argsort(-means, kind="stable")
    best_index = int(ranking[0])
    best_name = names[best_index]
    ranked_names = tuple(names[index] for index in ranking)
    mean_differences = means - means[best_index]
    if strategy_count == 1 or repeat_count == 1:
        differences = _build_difference_table(names, mean_differences, mean_differences, mean_differences)
        if strategy_count == 1:
            return Decision("tie", best_name, ranked_names, ranked_names, repeat_count, None, differences)
        return Decision("undecided", best_name, ranked_names, (), 1, DEFAULT_REPEATS_NEEDED, differences)

    pairs = compute_paired_differences(scores, margin)
    off_diagonal = ~np.eye(strategy_count, dtype=bool)
    bounds = pairs.compute_lower_bounds(levels.non_inferiority)
    low = bounds.min(axis=1)
    high = -bounds.max(axis=0, where=off_diagonal, initial=-np.inf)
    differences = _build_difference_table(
        names, mean_differences, np.minimum(low, mean_differences), np.maximum(high, mean_differences)
    )
    good_enough = tuple(names[index] for index in ranking if low[index] >= -margin)
    contenders = tuple(names[index] for index in ranking if high[index] >= 0)

    is_superior = (pairs.compute_lower_bounds(levels.superiority)[best_index, off_diagonal[best_index]] > 0).all()
    if is_superior and set(good_enough) <= {best_name}:
        return Decision("winner", best_name, (best_name,), good_enough, repeat_count, None, differences)
    if good_enough:
        cheapest = min(good_enough, key=lambda name: costs[name])
        return Decision("tie", cheapest, contenders, good_enough, repeat_count, None, differences)
    repeats_needed = _estimate_repeats_needed(pairs, best_index, margin, levels.non_inferiority)
    return Decision("undecided", best_name, contenders, (), repeat_count, repeats_needed, differences)


def _estimate_repeats_needed(pairs: PairedDifferences, best_index: int, margin: float, alpha: float) -> int | None:
    """Return the sample size that gives 80% power in the least favourable non-inferiority test of the best mean."""
    has_variance = pairs.std[best_index] > 0
    effect_size = float(((pairs.mean[best_index, has_variance] + margin) / pairs.std[best_index, has_variance]).min())
    if effect_size <= RELATIVE_TOLERANCE:
        return None
    critical_z = float(stats.norm.isf(alpha))
    # The last term corrects the normal approximation for an estimated variance.
    sample_size = ((critical_z + POWER_Z) / effect_size) ** 2 + critical_z**2 / 2
    return max(math.ceil(sample_size), pairs.repeat_count + 1)


def _build_difference_table(names: list[str], mean: FloatArray, low: FloatArray, high: FloatArray) -> pd.DataFrame:
    index = pd.Index(names, name="strategy")
    return pd.DataFrame(np.column_stack([mean, low, high]), index=index, columns=["mean", "low", "high"])
