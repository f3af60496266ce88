"""The properties that every installed strategy has."""

import json
import math
import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tunebench import testing
from tunebench.strategies import registry, strategy
from tunebench.testing import (
    CHECKS,
    CONDITIONAL_SPACE,
    UNIT_SPACE,
    check_strategy,
    compute_conditional_loss,
    get_small_budget,
    record_search,
)

pytestmark = pytest.mark.usefixtures("low_effort_optimizers")

INSTALLED_NAMES = registry.list_installed()
GRID_NAMES = {"grid-loop", "grid-cv", "halving-grid"}
# On a function, a halving search has a single rung.
NON_ADAPTIVE_NAMES = {*GRID_NAMES, "random-cv", "random-cv-expon", "halving-random", "optuna-qmc"}
ADAPTIVE_NAMES = [name for name in INSTALLED_NAMES if name not in NON_ADAPTIVE_NAMES]
FAILING_INTERVALS = [(0, 0.5), (0.5, 1)]
MAX_ADAPTIVE_FAILURE_RATE = 1 / 3


def run_uniform_sampling(objective, space, budget, seed):
    rng = np.random.default_rng(seed)
    for _ in range(budget):
        objective(space.sample(rng))


def create_adaptive_strategy(name):
    # The default population of 15 would still be in its first generation at the end of these searches.
    return strategy(name, popsize=5) if name == "differential-evolution" else strategy(name)


def record_all_strategies():
    """Return the `repr` of each installed strategy's trials, for one seed."""
    trials_by_name = {}
    for search in map(strategy, INSTALLED_NAMES):
        budget, fidelity = get_small_budget(search), {"fold_count": 3, "min_row_fraction": 0.1}
        record = record_search(search, compute_conditional_loss, CONDITIONAL_SPACE, budget, 7, **fidelity)
        trials_by_name[search.name] = repr(record.params)
    return trials_by_name


def record_failures(search, failing_interval, budget):
    """Return whether each trial failed. The optimum is the midpoint of the other half of the unit interval."""
    low, high = failing_interval

    def compute_loss(x):
        return math.inf if low <= x <= high else abs(x - (1 - (low + high) / 2))

    return [
        math.isinf(compute_loss(**params)) for params in record_search(search, compute_loss, UNIT_SPACE, budget).params
    ]


def compute_adaptive_failure_rate(search):
    """Return the failure rate after the start-up phase, averaged over both failing halves.

    A search that ignores the scores evaluates the same points in both cases, so its rate is exactly 0.5.
    """
    startup_count = max(search.warm_up, 11)
    return np.mean(
        [record_failures(search, interval, startup_count + 12)[startup_count:] for interval in FAILING_INTERVALS]
    )


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("name", INSTALLED_NAMES)
def test_strategy_passes_contract_check(name, check):
    check(strategy(name))


def test_strategy_trials_are_independent_of_hash_seed_and_log_nothing():
    hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    process = subprocess.run(
        [sys.executable, "-P", __file__],
        env=os.environ | {"PYTHONHASHSEED": hash_seed, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert process.stderr == ""
    assert json.loads(process.stdout) == record_all_strategies()


@pytest.mark.parametrize("name", INSTALLED_NAMES)
def test_strategy_trials_depend_on_seed_except_for_grids(name):
    first, second = (record_search(strategy(name), lambda x: x, UNIT_SPACE, 3, seed).params[-1] for seed in (1, 2))
    assert (first == second) == (name in GRID_NAMES)


@pytest.mark.parametrize("name", ADAPTIVE_NAMES)
def test_adaptive_strategy_trials_depend_on_scores(name):
    search = create_adaptive_strategy(name)
    increasing_record = record_search(search, lambda x: x, UNIT_SPACE, get_small_budget(search))
    decreasing_record = record_search(search, lambda x: -x, UNIT_SPACE, get_small_budget(search))
    assert increasing_record.params != decreasing_record.params


@pytest.mark.parametrize("name", ADAPTIVE_NAMES)
def test_adaptive_strategy_avoids_failing_half_of_space(name):
    assert compute_adaptive_failure_rate(create_adaptive_strategy(name)) <= MAX_ADAPTIVE_FAILURE_RATE


@pytest.mark.parametrize("source", [run_uniform_sampling, "random-cv"])
def test_uniform_sampling_exceeds_max_adaptive_failure_rate(source):
    assert compute_adaptive_failure_rate(strategy(source)) == 0.5 > MAX_ADAPTIVE_FAILURE_RATE


@pytest.mark.parametrize("failing_interval", FAILING_INTERVALS)
@pytest.mark.parametrize("name", sorted(NON_ADAPTIVE_NAMES))
def test_non_adaptive_strategy_spends_budget_despite_failures(name, failing_interval):
    failures = record_failures(strategy(name), failing_interval, 12)
    assert len(failures) == 12
    assert set(failures) == {True, False}


@pytest.mark.parametrize("name", [name for name in INSTALLED_NAMES if not registry.get_strategy(name).plans_ahead])
def test_strategy_does_not_preallocate_budget(name):
    # A budget in seconds plans for more trials than could be stored or drawn in advance.
    assert len(record_search(strategy(name), lambda x: x, UNIT_SPACE, 3, planned_count=10**12).params) == 3


def ignore_seed(objective, space, budget, seed):
    run_uniform_sampling(objective, space, budget, None)


def exceed_bounds(objective, space, budget, seed):
    objective(dict.fromkeys(space.branches[0], 1e9))


def minimize_score(objective, space, budget, seed):
    worst_position = min([0.0, 1.0], key=lambda position: objective(space.from_unit([position])))
    for step in range(budget):
        objective(space.from_unit([abs(worst_position - step / 1000)]))


def crash_on_infinite_score(objective, space, budget, seed):
    for position in (1.0, 0.0):
        round(objective(space.from_unit([position])))


def print_progress(objective, space, budget, seed):
    print("searching")


def create_directory(objective, space, budget, seed):
    if budget > 1:
        Path("output").mkdir()


def seed_global_generator(objective, space, budget, seed):
    np.random.seed(seed)  # noqa: NPY002


def run_partial_trial(objective, space, budget, seed):
    objective(space.from_unit([0.5, 0.5]), folds=1)


@pytest.mark.parametrize(
    ("search", "check"),
    [
        (ignore_seed, testing.check_reproducibility),
        (exceed_bounds, testing.check_params_are_in_space),
        (minimize_score, testing.check_optimization_direction),
        (crash_on_infinite_score, testing.check_failed_trials),
        (print_progress, testing.check_no_side_effects),
        (create_directory, testing.check_no_side_effects),
        (seed_global_generator, testing.check_no_side_effects),
        (run_partial_trial, testing.check_full_trial_on_model),
    ],
    ids=lambda function: function.__name__,
)
def test_check_strategy_detects_violation(search, check, monkeypatch):
    monkeypatch.setattr(testing, "CHECKS", [check])
    check_strategy(run_uniform_sampling)
    with pytest.raises(AssertionError, match=check.__name__):
        check_strategy(search)


if __name__ == "__main__":
    runpy.run_path(str(Path(__file__).with_name("conftest.py")))["reduce_optimizer_effort"](pytest.MonkeyPatch())
    print(json.dumps(record_all_strategies()))
