"""Simulated error rates of the decision rule. The limits allow for the sampling error of a small simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tunebench.benchmarks.scenarios import (
    ALL_TASKS,
    BEYOND_MARGIN,
    DEFAULT_TASKS,
    EQUAL_MEANS,
    LARGE_LEAD,
    compute_default_work_fraction,
    compute_extension_decision_rate,
    compute_fixed_rates,
    compute_sequential_rates,
)
from tunebench.stats.decision import decide_outcome

FIXED_STUDY_COUNT = 800
SEQUENTIAL_STUDY_COUNT = 300


def compute_max_error_rate(study_count):
    """Return the 99th percentile of the observed error rate if the true rate is 5%."""
    return stats.binom.isf(0.01, study_count, 0.05) / study_count


@pytest.mark.parametrize("name", EQUAL_MEANS)
def test_fixed_test_controls_false_winner_rate(name):
    assert compute_fixed_rates(EQUAL_MEANS[name], FIXED_STUDY_COUNT)["false winner"] <= compute_max_error_rate(
        FIXED_STUDY_COUNT
    )


def test_unequal_variance_scenario_inflates_error_rate_of_plain_t_test():
    scores = np.stack(list(EQUAL_MEANS["2 equal, unequal variances"].simulate_studies(FIXED_STUDY_COUNT, 10)))
    is_rejected = stats.ttest_rel(scores[..., 0], scores[..., 1], axis=1).pvalue < 0.05
    assert is_rejected.mean() > compute_max_error_rate(FIXED_STUDY_COUNT)


@pytest.mark.parametrize("repeat_count", [2, 3, 5])
def test_fixed_test_controls_error_rates_with_few_discrete_scores(repeat_count):
    assert compute_fixed_rates(EQUAL_MEANS["2 equal, 30 rows"], 400, repeat_count)["false winner"] <= 0.05
    assert compute_fixed_rates(BEYOND_MARGIN["1 of 2 beyond, 30 rows"], 400, repeat_count)["wrong tie"] <= 0.05


@pytest.mark.parametrize("name", BEYOND_MARGIN)
def test_fixed_test_controls_wrong_tie_rate(name):
    assert compute_fixed_rates(BEYOND_MARGIN[name], FIXED_STUDY_COUNT)["wrong tie"] <= compute_max_error_rate(
        FIXED_STUDY_COUNT
    )


def test_fixed_test_usually_decides_default_study():
    assert compute_fixed_rates(ALL_TASKS, FIXED_STUDY_COUNT)["decided"] >= 0.9


@pytest.mark.parametrize("name", LARGE_LEAD)
def test_fixed_test_has_power_for_large_lead(name):
    assert compute_fixed_rates(LARGE_LEAD[name], 400)["correct winner"] >= 0.9


def test_difference_bounds_have_simultaneous_coverage():
    task = DEFAULT_TASKS["california"]
    true_differences = np.array(task.true_means) - max(task.true_means)
    tables = [decide_outcome(scores, 0.01, task.costs).differences for scores in task.simulate_studies(400, 10)]
    assert (
        np.mean([((table["low"] <= true_differences) & (true_differences <= table["high"])).all() for table in tables])
        >= 0.9
    )


def test_repeats_needed_usually_decides_study():
    assert compute_extension_decision_rate(DEFAULT_TASKS["iris"], 300) >= 0.6


@pytest.mark.parametrize("name", EQUAL_MEANS)
def test_sequential_test_controls_false_winner_rate(name):
    assert compute_sequential_rates(EQUAL_MEANS[name], SEQUENTIAL_STUDY_COUNT)[
        "false winner"
    ] <= compute_max_error_rate(SEQUENTIAL_STUDY_COUNT)


@pytest.mark.parametrize("name", BEYOND_MARGIN)
def test_sequential_test_controls_wrong_tie_rate(name):
    rates = compute_sequential_rates(BEYOND_MARGIN[name], SEQUENTIAL_STUDY_COUNT)
    assert rates["wrong tie"] <= compute_max_error_rate(SEQUENTIAL_STUDY_COUNT)


@pytest.mark.parametrize("name", LARGE_LEAD)
def test_sequential_test_has_power_for_large_lead(name):
    assert compute_sequential_rates(LARGE_LEAD[name], 200)["correct winner"] >= 0.9


def test_sequential_test_halves_cost_of_default_study():
    work_fractions = pd.Series(
        {name: compute_sequential_rates(task, 100)["work"] for name, task in DEFAULT_TASKS.items()}
    )
    assert compute_default_work_fraction(work_fractions) <= 0.5
