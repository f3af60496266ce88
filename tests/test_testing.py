"""The violations that a study alone does not reveal. tests/strategies/test_contract.py covers the other checks."""

import math
from contextlib import suppress

import pytest

from tunebench import testing
from tunebench.strategies import BudgetSpent, Strategy


def request_center(objective, space, **options):
    return objective(space.from_unit([0.5] * len(space.axes)), **options)


def ignore_invalid_trial(objective, space, budget, seed):
    with suppress(ValueError):
        objective({"unknown": 1})
    request_center(objective, space)


def ignore_spent_budget(objective, space, budget, seed):
    for _ in range(budget + 2):
        with suppress(BudgetSpent):
            request_center(objective, space)


def repeat_best_bound(objective, space, budget, seed):
    best_position = max([0.0, 1.0], key=lambda position: objective(space.from_unit([position])))
    objective(space.from_unit([best_position]))


def require_finite_score(objective, space, budget, seed):
    max(filter(math.isfinite, [request_center(objective, space)]))


@pytest.mark.parametrize(
    ("search", "check", "message"),
    [
        (ignore_invalid_trial, testing.check_params_are_in_space, "requested an invalid trial"),
        (ignore_spent_budget, testing.check_single_trial_budget, "caught BudgetSpent"),
        (repeat_best_bound, testing.check_optimization_direction, "blind=True"),
        (require_finite_score, testing.check_all_trials_failing, "empty"),
    ],
)
def test_check_strategy_reports_violation(monkeypatch, search, check, message):
    monkeypatch.setattr(testing, "CHECKS", [check])
    with pytest.raises(AssertionError, match=f"{check.__name__}: .*{message}"):
        testing.check_strategy(Strategy("faulty", search, blind=True))


def test_record_search_applies_the_budget_rules_of_a_study():
    def request_small_trials(objective, space, budget, seed):
        for _ in range(100):
            request_center(objective, space, rows=0.01)

    strategy = Strategy("small", request_small_trials)
    record = testing.record_search(strategy, lambda x: x, testing.UNIT_SPACE, 1, min_row_fraction=0.25)
    assert record == testing.SearchRecord([{"x": 0.5}] * 4, [0.25] * 4)
