"""Tests of claims under equal budgets and repeated splits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tunebench.api import compare
from tunebench.reproduce.records import Claim, ExperimentConfig
from tunebench.stats.decision import compute_significance_levels
from tunebench.stats.intervals import FloatArray
from tunebench.stats.paired_differences import compute_paired_differences
from tunebench.study.result import Result

MARGIN = 0.01
"""The smallest difference in accuracy or R² that matters, which is also a study's default."""


@dataclass(frozen=True)
class ScoreDifference:
    """Two mean scores, and the confidence bounds on the candidate's minus the reference's, paired by repeat."""

    candidate_mean: float
    reference_mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return (
            f"{self.candidate_mean:.4f} against {self.reference_mean:.4f}, a difference of "
            f"{self.candidate_mean - self.reference_mean:+z.4f} (bounds {self.low:+z.4f} to {self.high:+z.4f})"
        )


def compute_score_difference(candidate_scores: FloatArray, reference_scores: FloatArray) -> ScoreDifference:
    """Compare the scores of two or more repeats, at the significance level at which a study names a winner."""
    differences = compute_paired_differences(np.column_stack([candidate_scores, reference_scores]), MARGIN)
    lower_bounds = differences.compute_lower_bounds(compute_significance_levels(2).superiority)
    return ScoreDifference(candidate_scores.mean(), reference_scores.mean(), lower_bounds[0, 1], -lower_bounds[1, 0])


def format_conclusion(test_difference: ScoreDifference, validation_difference: ScoreDifference | None = None) -> str:
    """State whether the candidate is better than the reference. As in a study's verdict, the test scores decide."""
    if test_difference.low > 0:
        return "Holds." if test_difference.high >= MARGIN else f"Holds, by less than {MARGIN}."
    if test_difference.high < 0:
        return "Does not hold: the reverse does."
    if validation_difference is not None and validation_difference.low > 0:
        return "Holds for validation scores only."
    if validation_difference is not None and validation_difference.high < 0:
        return "Not shown, and for validation scores the reverse holds."
    if test_difference.high < MARGIN:
        return f"Not shown, and any gain on the test set is below {MARGIN}."
    return "Not shown: the confidence bounds include zero."


def run_comparison(
    estimator: Any,
    space: Mapping[str, Any],
    X: Any,
    y: Any,
    strategies: Sequence[str],
    budget: int,
    config: ExperimentConfig,
) -> Result:
    """Run a study of `strategies` with the repeat count and the workers of `config`."""
    return compare(estimator, space, X, y, strategies, budget=budget, repeats=config.repeat_count, n_jobs=config.n_jobs)


def evaluate_claim(statement: str, study: Result, candidate: str, reference: str) -> Claim:
    """Test `statement`, which says that the strategy `candidate` scores better than `reference` in `study`."""
    score_tables = (
        study.runs.pivot(index="repeat", columns="strategy", values=column) for column in ("test_score", "best_score")
    )
    test_difference, validation_difference = (
        compute_score_difference(scores[candidate].to_numpy(float), scores[reference].to_numpy(float))
        for scores in score_tables
    )
    evidence = f"Test set, {candidate} against {reference}: {test_difference}. Validation: {validation_difference}."
    conclusion = format_conclusion(test_difference, validation_difference)
    return Claim(statement, int(study.stored.plan.budget.amount), conclusion, evidence)


def describe_study(study: Result) -> str:
    """Describe the budget, the repeats and the splits of `study`."""
    plan = study.stored.plan
    return (
        f"A study gives each strategy the same bounds and a budget of {plan.budget.amount:g} trials, in {plan.repeats} "
        "repeats. Each repeat uses a different 20% of the rows as the test set, and searches by 3-fold "
        "cross-validation on the rest."
    )
