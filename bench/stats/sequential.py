"""A group-sequential test with Pocock's boundary, which drops significantly worse strategies and stops early."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import optimize, stats

from tunebench.stats.decision import Decision, SignificanceLevels, compute_significance_levels, decide_at_levels

FIRST_SAMPLE_SIZE = 8
SAMPLE_SIZE_GROWTH = 1.3
QUADRATURE_NODE_COUNT = 96
MIN_Z = -7.0


@dataclass(frozen=True)
class SequentialTestState:
    """The state of a sequential test.

    Attributes:
        decision: Result of the latest interim analysis, or None before the first.
        active: The strategies that need more repeats. It is empty once the test has stopped.
        next_sample_size: Number of repeats at the next interim analysis, or None once the test has stopped. The
            outcome does not tell whether it has stopped: a tie that may become a winner continues.
        dropped: Number of repeats at which each dropped strategy was dropped. Its row of `decision.differences` is
            from that analysis.
    """

    decision: Decision | None
    active: tuple[str, ...]
    next_sample_size: int | None
    dropped: Mapping[str, int]


def get_interim_sample_sizes(max_repeats: int) -> list[int]:
    """Return the number of repeats at each analysis of a sequential test. The last is `max_repeats`."""
    sample_sizes = []
    sample_size = FIRST_SAMPLE_SIZE
    # An analysis just before the final one would widen every bound and save few repeats.
    while sample_size * SAMPLE_SIZE_GROWTH**0.5 <= max_repeats:
        sample_sizes.append(sample_size)
        sample_size = round(sample_size * SAMPLE_SIZE_GROWTH)
    return [*sample_sizes, max_repeats]


def run_sequential_test(
    scores: pd.DataFrame,
    get_margin: Callable[[int], float],
    get_costs: Callable[[int], Mapping[str, float]],
    max_repeats: int,
) -> SequentialTestState:
    """Replay the interim analyses in order, until the test stops or an analysis lacks a score.

    Only the scores that an earlier analysis requested are read, so an interrupted study resumes to the same result.

    Args:
        scores: One row per repeat, from repeat 0, and one column per strategy. A run that is not finished is NaN.
        get_margin: Returns the margin that the first n repeats give.
        get_costs: Returns each strategy's cost over the first n repeats. Costs affect neither dropping nor stopping.
        max_repeats: Number of repeats at the final analysis.

    Returns:
        The state after the last analysis whose scores are complete.
    """
    sample_sizes = tuple(get_interim_sample_sizes(max_repeats))
    levels = _compute_interim_levels(scores.shape[1], sample_sizes)
    names = list(scores.columns)
    score_array = scores.to_numpy(float)
    active = names
    dropped: dict[str, int] = {}
    decision = None
    for sample_size in sample_sizes:
        # Decide again after each drop: a dropped strategy with high variance has inflated the pooled variance.
        while True:
            sample = score_array[:sample_size, [names.index(name) for name in active]]
            if len(sample) < sample_size or np.isnan(sample).any():
                return SequentialTestState(decision, tuple(active), sample_size, dropped)
            margin = get_margin(sample_size)
            active_decision = decide_at_levels(levels, sample, active, margin, get_costs(sample_size))
            decision = _restore_dropped_rows(active_decision, decision)
            if _should_stop(decision, active, margin):
                return SequentialTestState(decision, (), None, dropped)
            inferior = [name for name in active if name not in decision.contenders]
            if not inferior or decision.outcome == "tie" or sample_size == max_repeats:
                break
            dropped |= dict.fromkeys(inferior, sample_size)
            active = [name for name in active if name not in inferior]
    return SequentialTestState(decision, (), None, dropped)


@cache
def compute_nominal_level(alpha: float, sample_sizes: tuple[int, ...]) -> float:
    """Return Pocock's one-sided level for each analysis, such that the overall type I error rate is `alpha`."""
    if len(sample_sizes) == 1:
        return alpha
    uncorrected_z, bonferroni_z = stats.norm.isf([alpha, alpha / len(sample_sizes)])
    boundary = optimize.brentq(
        lambda z: _compute_crossing_probability(z, sample_sizes) - alpha, uncorrected_z, bonferroni_z, xtol=1e-8
    )
    return float(stats.norm.sf(boundary))


def _compute_crossing_probability(boundary: float, sample_sizes: tuple[int, ...]) -> float:
    """Return the probability that a null z statistic exceeds `boundary` at any analysis, by recursive quadrature."""
    nodes, weights = np.polynomial.legendre.leggauss(QUADRATURE_NODE_COUNT)
    half_width = (boundary - MIN_Z) / 2
    z = MIN_Z + half_width * (nodes + 1)
    mass = stats.norm.pdf(z) * weights * half_width
    for previous_size, sample_size in pairwise(sample_sizes):
        size_ratio = previous_size / sample_size
        transition = stats.norm.pdf(z[:, None], loc=z * np.sqrt(size_ratio), scale=np.sqrt(1 - size_ratio))
        mass = transition @ mass * weights * half_width
    return float(1 - mass.sum())


def _compute_interim_levels(strategy_count: int, sample_sizes: tuple[int, ...]) -> SignificanceLevels:
    """Return the levels of each analysis. `strategy_count` includes dropped strategies, as each was tested too."""
    fixed_levels = compute_significance_levels(strategy_count)
    if len(sample_sizes) == 1:
        return fixed_levels
    # Pocock's boundary assumes normal scores. Under strong skew, the false winner rate holds only at half the level.
    return SignificanceLevels(
        compute_nominal_level(fixed_levels.superiority / 2, sample_sizes),
        compute_nominal_level(fixed_levels.non_inferiority, sample_sizes),
    )


def _should_stop(decision: Decision, active: list[str], margin: float) -> bool:
    """Return whether the test stops at `decision`."""
    if decision.outcome != "tie":
        return decision.outcome == "winner"
    # A future winner is non-inferior before it is superior, so a tie continues while its lead exceeds the margin.
    _, *other_differences = sorted(decision.differences["mean"][active], reverse=True)
    return not other_differences or other_differences[0] >= -margin


def _restore_dropped_rows(decision: Decision, previous: Decision | None) -> Decision:
    """Copy the dropped strategies' rows of `differences` from the `previous` decision."""
    if previous is None or len(previous.differences) == len(decision.differences):
        return decision
    differences = previous.differences.copy()
    differences.loc[decision.differences.index] = decision.differences
    return replace(decision, differences=differences)
