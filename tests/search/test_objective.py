import math

import pytest

from tunebench.engines.protocol import FoldResult
from tunebench.records import Trial
from tunebench.search.budget import parse_budget
from tunebench.search.objective import BudgetedObjective
from tunebench.strategies import BudgetSpent


@pytest.fixture
def create_objective(space, evaluator, clock):
    return lambda budget, **options: BudgetedObjective(space, evaluator, parse_budget(budget), clock=clock, **options)


def get_trials(objective):
    return [trial for _, trial in objective.trials]


@pytest.mark.parametrize(("budget", "expected_count"), [("2.75s", 0), ("3s", 1), ("8.75s", 2), ("9s", 3), ("10s", 3)])
def test_objective_keeps_exactly_the_trials_that_end_within_the_seconds(
    create_objective, clock, budget, expected_count
):
    events = []
    objective = create_objective(budget, emit=events.append)

    def run_trials():
        for _ in range(10):
            clock.advance_time(1)
            objective({"x": 0.5})

    with pytest.raises(BudgetSpent):
        run_trials()
    trials = get_trials(objective)
    assert [(trial.optimizer_seconds, trial.evaluation_seconds) for trial in trials] == [(1, 2)] * expected_count
    assert [event for event in events if isinstance(event, Trial)] == trials
    assert (objective.best_params is None) == (expected_count == 0)


def test_objective_fits_nothing_once_the_optimizer_has_spent_the_seconds(create_objective, clock, evaluator):
    objective = create_objective("5s")
    clock.advance_time(5)
    with pytest.raises(BudgetSpent):
        objective({"x": 0.5})
    assert evaluator.fitted_values == []


def test_objective_does_not_charge_the_event_handler(create_objective, clock):
    objective = create_objective("4s", emit=lambda event: clock.advance_time(100))
    assert [objective({"x": 0.5}), objective({"x": 1.0})] == [0.5, 1.0]


def test_objective_charges_the_pruning_callback_to_the_optimizer(create_objective, clock):
    def prune_slowly(scores):
        clock.advance_time(3)
        return False

    objective = create_objective(1)
    objective({"x": 0.5}, keep_going=prune_slowly)
    (trial,) = get_trials(objective)
    assert (trial.status, trial.cost, trial.optimizer_seconds, trial.evaluation_seconds) == ("pruned", 0.5, 3, 1)
    assert objective.best_params is None


def test_objective_charges_fits_by_row_fraction_and_fold_count(create_objective, evaluator):
    evaluator.min_row_fraction = 0.25
    objective = create_objective("4fits")
    for options in ({"rows": 0.1}, {"folds": 1}, {}):
        objective({"x": 0.5}, **options)
    with pytest.raises(BudgetSpent):
        objective({"x": 0.5}, folds=1)
    objective({"x": 0.5}, rows=0.5, folds=1)
    assert [trial.cost for trial in get_trials(objective)] == [0.25, 0.5, 1, 0.25]


@pytest.mark.parametrize("options", [{"rows": 0}, {"rows": 1.5}, {"rows": math.nan}, {"folds": 0}, {"folds": 3}])
def test_objective_rejects_invalid_fidelity(create_objective, options):
    with pytest.raises(ValueError, match="0 < rows <= 1 and 1 <= folds <= 2"):
        create_objective(1)({"x": 0.5}, **options)


def test_objective_records_a_failed_trial_with_its_time_and_traceback(create_objective):
    objective = create_objective(2)
    assert [objective({"x": -1.0}), objective({"x": 1.0})] == [-math.inf, 1]
    failed_trial, successful_trial = get_trials(objective)
    assert (failed_trial.status, failed_trial.cost, failed_trial.evaluation_seconds) == ("failed", 1, 1)
    assert failed_trial.error == "ArithmeticError: x is negative"
    assert 'raise ArithmeticError("x is negative")' in failed_trial.traceback
    assert successful_trial.traceback is None


def test_objective_fails_a_non_finite_score_without_a_traceback(create_objective, evaluator):
    evaluator.score_folds = lambda *arguments: iter([FoldResult(math.nan, 7.0)])
    objective = create_objective(1)
    assert objective({"x": 0.5}) == -math.inf
    (trial,) = get_trials(objective)
    assert (trial.status, trial.evaluation_seconds, trial.traceback) == ("failed", 7, None)


@pytest.mark.parametrize(
    ("fold_engines", "expected"),
    [(("fast", "fast"), "fast"), (("plain", "fast"), "fast"), (("plain", "plain"), "plain")],
)
def test_objective_stores_the_engine_that_ran(create_objective, evaluator, fold_engines, expected):
    evaluator.fold_engines = fold_engines
    objective = create_objective(3, engine="fast", cached_trials={})
    for x in (0.5, 0.5, -1.0):
        objective({"x": x})
    assert [trial.engine for trial in get_trials(objective)] == [expected] * 3


def test_objective_charges_a_cached_trial_without_fitting_it(create_objective, evaluator):
    objective = create_objective(2, cached_trials={})
    assert [objective({"x": 0.5}), objective({"x": 0.5})] == [0.5, 0.5]
    assert evaluator.fitted_values == [0.5, 0.5]
    assert [(trial.cost, trial.evaluation_seconds) for trial in get_trials(objective)] == [(1, 2), (1, 2)]


def test_objective_charges_replayed_trials_their_stored_seconds(create_objective, clock, evaluator):
    first_attempt = create_objective("5s")
    first_attempt({"x": 0.25})
    objective = create_objective("5s", stored_trials=get_trials(first_attempt))
    clock.advance_time(100)
    assert [objective({"x": 0.25}), objective({"x": 0.5})] == [0.25, 0.5]
    with pytest.raises(BudgetSpent):
        objective({"x": 1.0})
    assert evaluator.fitted_values == [0.25, 0.25, 0.5, 0.5, 1.0, 1.0]
    assert objective.best_params == {"x": 0.5}


def test_objective_stops_replaying_at_the_first_different_trial(create_objective, evaluator):
    first_attempt = create_objective(2)
    for x in (0.25, 0.5):
        first_attempt({"x": x})
    evaluator.fitted_values.clear()
    objective = create_objective(2, stored_trials=get_trials(first_attempt))
    for x in (1.0, 0.5):
        objective({"x": x})
    assert evaluator.fitted_values == [1.0, 1.0, 0.5, 0.5]
