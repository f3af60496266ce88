"""Behaviour specific to one adapter. `test_contract.py` covers what all have in common."""

import itertools
import logging
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import qmc

from tunebench.exceptions import ConfigError
from tunebench.strategies import Float, Int, registry, strategy
from tunebench.strategies.ask_tell import ask_and_tell
from tunebench.testing import CONDITIONAL_SPACE, UNIT_SPACE, compute_conditional_loss, record_search


def run_strategy(name, space, budget, loss=lambda x: x, *, fold_count=1, min_rows=1.0, **options):
    return record_search(
        strategy(name, **options), loss, space, budget, fold_count=fold_count, min_row_fraction=min_rows
    )


@pytest.mark.parametrize("name", ["halving-grid", "halving-random"])
class TestHalving:
    def test_halving_promotes_best_third_to_triple_rows(self, name):
        record = run_strategy(name, UNIT_SPACE, 9, min_rows=0.1)
        assert Counter(record.costs) == {1 / 9: 27, 1 / 3: 9, 1: 3}
        values = [params["x"] for params in record.params]
        assert sorted(values[27:36]) == sorted(values[:27])[:9]
        assert sorted(values[36:]) == sorted(values[:27])[:3]

    def test_halving_has_one_rung_without_row_subsampling(self, name):
        assert run_strategy(name, UNIT_SPACE, 30).costs == [1] * 30

    def test_halving_reaches_all_rows_despite_logarithm_rounding(self, name):
        costs = run_strategy(name, UNIT_SPACE, 9, min_rows=1 / 243).costs
        assert (costs[0], costs[-1]) == (1 / 243, 1)

    def test_halving_reaches_all_rows_with_few_candidates(self, name):
        assert run_strategy(name, {"x": [1, 2, 3, 4]}, 30, min_rows=0.01).costs == [1 / 3] * 4 + [1] * 2

    def test_halving_rejects_factor_of_one(self, name):
        with pytest.raises(ConfigError, match="at least 2"):
            run_strategy(name, UNIT_SPACE, 9, factor=1)


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(st.integers(1, 20), st.floats(0.05, 1), st.integers(2, 4), st.sampled_from(["halving-grid", "halving-random"]))
def test_halving_schedule_respects_budget_and_min_rows(budget, min_rows, factor, name):
    costs = record_search(
        strategy(name, factor=factor),
        lambda x: x,
        UNIT_SPACE,
        10 * budget,
        min_row_fraction=min_rows,
        planned_count=budget,
    ).costs
    assert costs[0] >= min_rows
    assert costs[-1] == 1
    # One more candidate would add at most one trial to each rung, which costs under 2 in total.
    assert budget - 2 < math.fsum(costs) <= budget + 1e-9


def test_hyperband_prunes_low_scores_and_spends_budget():
    record = run_strategy("optuna-hyperband", UNIT_SPACE, 20, fold_count=3)
    values = np.array([params["x"] for params in record.params])
    is_pruned = np.array(record.costs) < 1
    assert len(values) > 20
    assert 19 <= round(sum(record.costs), 9) <= 20
    assert values[is_pruned].mean() > values[~is_pruned].mean()


def test_optuna_logs_nothing_and_keeps_log_level(caplog, monkeypatch):
    caplog.set_level(logging.DEBUG, logger="optuna")
    monkeypatch.setattr(logging.getLogger("optuna"), "handlers", [caplog.handler])
    run_strategy("optuna", UNIT_SPACE, 1)
    assert logging.getLogger("optuna").level == logging.DEBUG
    assert not caplog.records


def test_random_refine_centers_second_half_on_best_trial():
    space = {"x": Float(1e-5, 1e5, log=True)}
    trial_params = run_strategy("random-refine", space, 201, lambda x: abs(math.log10(x) - 1)).params
    assert trial_params[:101] == run_strategy("random-cv", space, 101).params
    refined_exponents = np.log10([params["x"] for params in trial_params[101:]])
    assert len(refined_exponents) == 100
    assert (refined_exponents.mean(), refined_exponents.std()) == pytest.approx((1, 1), abs=0.3)


def test_random_refine_stays_in_best_branch():
    trial_params = run_strategy("random-refine", CONDITIONAL_SPACE, 40, compute_conditional_loss).params
    best_params = min(trial_params[:20], key=lambda params: compute_conditional_loss(**params))
    assert {params["kind"] for params in trial_params[20:]} == {best_params["kind"]}


def test_random_refine_keeps_priors_if_all_trials_fail():
    assert (
        run_strategy("random-refine", UNIT_SPACE, 10, lambda x: math.inf).params
        == run_strategy("random-cv", UNIT_SPACE, 10).params
    )


def test_differential_evolution_continues_on_similar_scores():
    assert len(run_strategy("differential-evolution", UNIT_SPACE, 60, lambda x: x / 1000 - 0.95).params) == 60


@pytest.mark.usefixtures("low_effort_optimizers")
@pytest.mark.parametrize("name", registry.list_installed())
def test_strategy_reaches_integer_bounds_and_all_choices(name):
    space = {"depth": Int(1, 2), "width": Int(1, 2, log=True), "flag": [0, False]}
    trial_params = run_strategy(name, space, 300 if name == "random-cv-expon" else 10, lambda **_: 0).params
    assert [len({repr(params[key]) for params in trial_params}) for key in space] == [2, 2, 2]


def test_skopt_does_not_repeat_failed_initial_point():
    trial_params = run_strategy("skopt", UNIT_SPACE, 4, lambda x: math.inf, initial_point_generator="lhs").params
    assert len({params["x"] for params in trial_params}) == 4


def test_bayes_opt_lists_valid_acquisitions_in_error():
    with pytest.raises(ConfigError, match="ucb, ei, poi"):
        run_strategy("bayes-opt", UNIT_SPACE, 1, acquisition="EI")


def test_ask_and_tell_imputes_worst_score_for_failures():
    scores, reported_results = [-math.inf, 5, 3, -math.inf, 4], []
    ask_and_tell(iter(range(5)).__next__, scores.__getitem__, lambda *result: reported_results.append(result), 5)
    assert reported_results == [(0, 5), (1, 5), (2, 3), (3, 3)]


@pytest.mark.parametrize(("options", "trial_count"), [({}, 60), ({"atol": 0}, 30), ({"tol": 0.01}, 30)])
def test_differential_evolution_stops_on_tied_scores_only_if_given_a_tolerance(options, trial_count):
    assert len(run_strategy("differential-evolution", UNIT_SPACE, 60, lambda x: 1.0, **options).params) == trial_count


def test_optuna_qmc_follows_the_sobol_sequence_from_the_first_trial():
    trial_params = run_strategy("optuna-qmc", {"x": Float(0, 1), "y": Float(0, 1)}, 8, lambda x, y: x).params
    expected = qmc.Sobol(2, seed=0).random(8)
    np.testing.assert_allclose([[params["x"], params["y"]] for params in trial_params], expected)


def test_optuna_hyperband_brackets_depend_on_the_seed():
    def get_costs(seed):
        # Each trial scores worse than all earlier ones, so its bracket alone decides whether it is pruned.
        losses = itertools.count()
        return record_search(
            strategy("optuna-hyperband"), lambda x: next(losses), UNIT_SPACE, 12, seed, fold_count=3
        ).costs

    assert get_costs(0) == get_costs(0) != get_costs(1)
