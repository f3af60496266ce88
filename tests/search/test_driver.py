import pytest

from tunebench.search.budget import parse_budget
from tunebench.search.driver import run_search
from tunebench.search.events import RunPlanned
from tunebench.strategies import Strategy


def repeat_one_point(objective, space, budget, seed):
    for _ in range(budget):
        objective(dict.fromkeys(space.branches[0], 0.5))


@pytest.fixture
def search(space, evaluator, clock):
    return lambda strategy, budget, **options: run_search(
        strategy, space, evaluator, parse_budget(budget), seed=0, clock=clock, **options
    )


def test_run_search_charges_neither_warm_up_nor_pilot_trials(search, clock):
    start_up_seconds = [500]

    def search_after_start_up(objective, space, budget, seed):
        clock.advance_time(start_up_seconds.pop() if start_up_seconds else 0)
        repeat_one_point(objective, space, 100, seed)

    result = search(Strategy("slow-start", search_after_start_up, warm_up=1, plans_ahead=True), "10s")
    assert [trial.optimizer_seconds + trial.evaluation_seconds for _, trial in result.trials] == [2] * 5


def test_run_search_keeps_the_plan_of_an_earlier_attempt(search, evaluator):
    events = []
    result = search(Strategy("point", repeat_one_point, plans_ahead=True), "100s", planned_count=2, emit=events.append)
    assert (result.planned_count, len(result.trials), len(evaluator.fitted_values)) == (2, 2, 4)
    assert [event for event in events if isinstance(event, RunPlanned)] == [RunPlanned(2)]


@pytest.mark.parametrize(("budget", "fit_count", "expected_batches"), [(3, 2, [[{"x": 0.5}] * 3]), ("6s", 6, [])])
def test_run_search_caches_and_prefetches_except_under_seconds(search, evaluator, budget, fit_count, expected_batches):
    batches = []
    strategy = Strategy("point", repeat_one_point, blind=True)
    result = search(strategy, budget, cached_trials={}, prefetch=batches.append)
    assert (len(result.trials), len(evaluator.fitted_values), batches) == (3, fit_count, expected_batches)


@pytest.mark.parametrize("error", [KeyError("name"), SystemExit(3)])
def test_run_search_returns_the_trials_before_a_crash(search, error):
    def crash_after_one_trial(objective, space, budget, seed):
        objective({"x": 0.5})
        raise error

    result = search(Strategy("crash", crash_after_one_trial), 3)
    assert (len(result.trials), result.planned_count, result.error) == (1, 3, error)
