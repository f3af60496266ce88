import pytest

from tunebench.search.budget import MAX_TRIALS, parse_budget
from tunebench.search.planning import plan_trial_count
from tunebench.strategies import Float, Space, Strategy

POSITIVE_SPACE = Space(({"x": Float(0, 1)},))


def search_on_quarter_of_rows(objective, space, budget, seed):
    for _ in range(4 * budget):
        objective({"x": 0.5}, rows=0.25)


@pytest.fixture
def plan_trials(evaluator, clock):
    def plan_with_traits(budget, **traits):
        strategy = Strategy("quarter", search_on_quarter_of_rows, **traits)
        return plan_trial_count(strategy, POSITIVE_SPACE, evaluator, parse_budget(budget), seed=0, clock=clock)

    return plan_with_traits


@pytest.mark.parametrize(("budget", "expected"), [(7, 7), ("7fits", 3), ("7s", MAX_TRIALS)])
def test_plan_trial_count_without_pilot_trials(plan_trials, evaluator, budget, expected):
    assert plan_trials(budget) == expected
    assert evaluator.fitted_values == []


@pytest.mark.parametrize(("budget", "expected", "pilot_count"), [("110s", 38, 8), ("10s", 3, 2), ("1s", 1, 1)])
def test_plan_trial_count_fills_70_percent_of_the_seconds(plan_trials, evaluator, budget, expected, pilot_count):
    # A trial takes 2 s, and the pilot stops after 8 trials or a quarter of the budget.
    assert plan_trials(budget, plans_ahead=True) == expected
    assert len(evaluator.fitted_values) == 2 * pilot_count


@pytest.mark.parametrize(("is_blind", "expected"), [(True, 19), (False, 7)])
def test_plan_trial_count_allows_for_the_fixed_time_of_subsampled_trials(plan_trials, evaluator, is_blind, expected):
    # A full trial takes 4 s of the 77 s to fill. Four trials on a quarter of the rows cost as much, but take 10 s.
    evaluator.min_row_fraction, evaluator.fixed_seconds = 0.25, 1.0
    assert plan_trials("110s", plans_ahead=True, blind=is_blind) == expected
