"""Simulated studies with known true means, and the rates of the decisions on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

from tunebench.stats.decision import Decision, decide_outcome
from tunebench.stats.intervals import FloatArray
from tunebench.stats.sequential import run_sequential_test

MARGIN = 0.01
BOUNDARY_DEFICIT = MARGIN * 1.01
MAX_REPEAT_COUNT = 30
FIXED_DESIGNS = {f"{repeat_count} repeats": repeat_count for repeat_count in (5, 10, MAX_REPEAT_COUNT)}
SEQUENTIAL_DESIGN = "Sequential"

ScoreSampler = Callable[[Generator, int, FloatArray], FloatArray]
"""`sampler(rng, repeat_count, true_means)` returns scores of shape (repeat, strategy)."""


@dataclass(frozen=True)
class Scenario:
    """Each strategy's true mean, the distribution of scores, and each strategy's run time (by default, increasing)."""

    true_means: Sequence[float]
    sample_scores: ScoreSampler
    run_seconds: Sequence[float] = ()

    @property
    def costs(self) -> dict[str, float]:
        """The run time of each strategy, by name."""
        run_seconds = self.run_seconds or range(1, len(self.true_means) + 1)
        return {str(index): seconds for index, seconds in enumerate(run_seconds)}

    def simulate_studies(self, study_count: int, repeat_count: int) -> Iterator[pd.DataFrame]:
        """Yield one table of scores per study, from a fixed seed."""
        rng = np.random.default_rng(0)
        names = pd.Index(list(self.costs))
        for _ in range(study_count):
            yield pd.DataFrame(self.sample_scores(rng, repeat_count, np.array(self.true_means)), columns=names)


def create_normal_sampler(difference_std: float) -> ScoreSampler:
    """Return a sampler of normal scores whose paired differences have the standard deviation `difference_std`."""
    return lambda rng, repeat_count, means: rng.normal(means, difference_std / np.sqrt(2), (repeat_count, len(means)))


def create_skewed_sampler(difference_std: float, *, unequal_variances: bool = False) -> ScoreSampler:
    """Return a sampler with an exponential lower tail. `unequal_variances` gives strategy 0 ten times the scale."""

    def sample_scores(rng: Generator, repeat_count: int, true_means: FloatArray) -> FloatArray:
        scales = np.full(len(true_means), difference_std / (10 if unequal_variances else np.sqrt(2)))
        if unequal_variances:
            scales[0] = difference_std
        scores: FloatArray = true_means + scales - rng.exponential(scales, (repeat_count, len(true_means)))
        return scores

    return sample_scores


def sample_accuracies(rng: Generator, repeat_count: int, true_means: FloatArray) -> FloatArray:
    """Sample accuracy on 30 test rows, of which 2 have errors common to all strategies and 28 independent ones."""
    common_error_counts = rng.binomial(2, 0.3, (repeat_count, 1))
    independent_error_counts = rng.binomial(28, (0.005 - true_means) * 30 / 28, (repeat_count, len(true_means)))
    return 1 - (common_error_counts + independent_error_counts) / 30


def _create_default_task(deficits: Sequence[float], difference_std: float, trial_seconds: float) -> Scenario:
    """Model a grid, two random searches, Optuna, bayes-opt and skopt, with 30 trials each."""
    optimizer_seconds = (0.0, 0.01, 0.02, 0.1, 0.8, 2.0)
    return Scenario(
        [-deficit for deficit in deficits],
        create_normal_sampler(difference_std),
        [30 * trial_seconds + seconds for seconds in optimizer_seconds],
    )


DEFAULT_TASKS = {
    "iris": _create_default_task((0.003, 0.002, 0.005, 0.0, 0.001, 0.002), 0.025, 0.002),
    "digits": _create_default_task((0.002, 0.002, 0.004, 0.001, 0.0, 0.0), 0.005, 0.05),
    "california": _create_default_task((0.02, 0.005, 0.012, 0.002, 0.0, 0.001), 0.012, 0.087),
    "mnist": _create_default_task((0.004, 0.003, 0.015, 0.001, 0.001, 0.0), 0.01, 0.072),
}


def _sample_task_means(rng: Generator, repeat_count: int, _: FloatArray) -> FloatArray:
    task_scores = [task.sample_scores(rng, repeat_count, np.array(task.true_means)) for task in DEFAULT_TASKS.values()]
    mean_scores: FloatArray = np.mean(task_scores, axis=0)
    return mean_scores


ALL_TASKS = Scenario(
    np.mean([task.true_means for task in DEFAULT_TASKS.values()], axis=0).tolist(),
    _sample_task_means,
    np.sum([task.run_seconds for task in DEFAULT_TASKS.values()], axis=0).tolist(),
)

# The noise is large relative to the margin, so that a tie cannot mask a false winner.
EQUAL_MEANS = {
    "2 equal, normal": Scenario([0.0] * 2, create_normal_sampler(0.1)),
    "2 equal, skewed": Scenario([0.0] * 2, create_skewed_sampler(0.1)),
    "2 equal, unequal variances": Scenario([0.0] * 2, create_skewed_sampler(0.1, unequal_variances=True)),
    "2 equal, 30 rows": Scenario([-0.005] * 2, sample_accuracies),
    "7 equal, normal": Scenario([0.0] * 7, create_normal_sampler(0.1)),
    "7 equal, skewed": Scenario([0.0] * 7, create_skewed_sampler(0.1)),
    "7 equal, unequal variances": Scenario([0.0] * 7, create_skewed_sampler(0.1, unequal_variances=True)),
    "7 equal, 30 rows": Scenario([-0.005] * 7, sample_accuracies),
    "2 equal, 5 far worse": Scenario([0.0] * 2 + [-0.5] * 5, create_normal_sampler(0.1)),
    "2 equal, unequal variances, 5 far worse": Scenario(
        [0.0] * 2 + [-0.5] * 5, create_skewed_sampler(0.1, unequal_variances=True)
    ),
}

# The worst case for a tie: the best strategy is the most expensive, and the others are just outside the margin.
_TWO_MEANS, _SEVEN_MEANS = [-BOUNDARY_DEFICIT, 0], [-BOUNDARY_DEFICIT] * 6 + [0]
BEYOND_MARGIN = {
    "1 of 2 beyond, normal": Scenario(_TWO_MEANS, create_normal_sampler(0.02)),
    "1 of 2 beyond, unequal variances": Scenario(_TWO_MEANS, create_skewed_sampler(0.02, unequal_variances=True)),
    "1 of 2 beyond, 30 rows": Scenario(_TWO_MEANS, sample_accuracies),
    "6 of 7 beyond, normal": Scenario(_SEVEN_MEANS, create_normal_sampler(0.02)),
    "6 of 7 beyond, skewed": Scenario(_SEVEN_MEANS, create_skewed_sampler(0.02)),
    "6 of 7 beyond, unequal variances": Scenario(_SEVEN_MEANS, create_skewed_sampler(0.02, unequal_variances=True)),
    "6 of 7 beyond, 30 rows": Scenario(_SEVEN_MEANS, sample_accuracies),
    "1 beyond, 5 far worse": Scenario([-BOUNDARY_DEFICIT, *[-0.1] * 5, 0], create_normal_sampler(0.02)),
}

LARGE_LEAD = {
    "1 of 2 leads by 0.04": Scenario([-0.04, 0], create_normal_sampler(0.02)),
    "1 of 7 leads by 0.04": Scenario([-0.04] * 6 + [0], create_normal_sampler(0.02)),
}

MODERATE_LEAD = {
    "1 of 2 leads by 0.03": Scenario([-0.03, 0], create_normal_sampler(0.02)),
    "1 of 7 leads by 0.03": Scenario([-0.03] * 6 + [0], create_normal_sampler(0.02)),
}


def _classify_decision(scenario: Scenario, decision: Decision) -> dict[str, bool]:
    deficits = dict(zip(scenario.costs, max(scenario.true_means) - np.array(scenario.true_means), strict=True))
    acceptable_names = [name for name, deficit in deficits.items() if deficit <= MARGIN]
    recommends_best = [name for name, deficit in deficits.items() if deficit == 0] == [decision.recommended]
    is_winner, is_tie = decision.outcome == "winner", decision.outcome == "tie"
    return {
        "decided": is_winner or is_tie,
        "correct winner": is_winner and recommends_best,
        "false winner": is_winner and not recommends_best,
        "best recommended": recommends_best,
        "wrong tie": is_tie and decision.recommended not in acceptable_names,
        "tie misses cheapest": is_tie and decision.recommended != min(acceptable_names, key=scenario.costs.__getitem__),
    }


def compute_fixed_rates(scenario: Scenario, study_count: int, repeat_count: int = 10) -> pd.Series[float]:
    """Return the rate of each class of decision, for studies with a fixed `repeat_count`."""
    studies = scenario.simulate_studies(study_count, repeat_count)
    decisions = (decide_outcome(scores, MARGIN, scenario.costs) for scores in studies)
    return pd.DataFrame([_classify_decision(scenario, decision) for decision in decisions]).mean()


def compute_sequential_rates(scenario: Scenario, study_count: int) -> pd.Series[float]:
    """Return the rate of each class of decision with early stopping, and as "work" the fraction of run time used."""
    costs = scenario.costs
    records = []
    for scores in scenario.simulate_studies(study_count, MAX_REPEAT_COUNT):
        state = run_sequential_test(scores, lambda _: MARGIN, lambda _: costs, MAX_REPEAT_COUNT)
        assert state.decision is not None
        repeat_count = state.decision.repeat_count
        total_seconds = sum(seconds * state.dropped.get(name, repeat_count) for name, seconds in costs.items())
        work_fraction = total_seconds / (MAX_REPEAT_COUNT * sum(costs.values()))
        records.append({**_classify_decision(scenario, state.decision), "work": work_fraction})
    return pd.DataFrame(records).mean()


def compute_extension_decision_rate(scenario: Scenario, study_count: int, repeat_count: int = 10) -> float:
    """Extend each undecided study to its `repeats_needed`, and return the fraction that is then decided."""
    rng = np.random.default_rng(1)
    is_decided = []
    for scores in scenario.simulate_studies(study_count, repeat_count):
        required_count = decide_outcome(scores, MARGIN, scenario.costs).repeats_needed
        if required_count is not None:
            extra_scores = scenario.sample_scores(rng, required_count - repeat_count, np.array(scenario.true_means))
            extended_scores = pd.DataFrame(np.vstack([scores, extra_scores]), columns=scores.columns)
            is_decided.append(decide_outcome(extended_scores, MARGIN, scenario.costs).outcome != "undecided")
    return float(np.mean(is_decided)) if is_decided else np.nan


def compute_default_work_fraction(work_fractions: pd.Series[float]) -> float:
    """Average the work fractions of `DEFAULT_TASKS`, weighted by each task's run time."""
    weights = [sum(task.run_seconds) for task in DEFAULT_TASKS.values()]
    return float(np.average(work_fractions[list(DEFAULT_TASKS)], weights=weights))


def compute_design_rates(scenario: Scenario, study_count: int) -> pd.DataFrame:
    """Return rates with one row per class of decision and one column per design."""
    rates = {design: compute_fixed_rates(scenario, study_count, count) for design, count in FIXED_DESIGNS.items()}
    return pd.DataFrame(rates | {SEQUENTIAL_DESIGN: compute_sequential_rates(scenario, study_count)})
