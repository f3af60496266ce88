import math

import pytest

from tunebench.records import Budget

TIME_BUDGET = Budget(amount=8, unit="seconds")


def test_curve_is_mean_best_score_once_every_run_has_one(analyse_task):
    runs = [{"scores": [0.2, 0.6, 0.4, 0.8]}, {"scores": [math.nan, 0.2, 0.4, 0.3]}]
    curve = analyse_task({"a": runs}).curves_by_trial["a"]
    assert list(curve["x"]) == [2, 3, 4]
    assert list(curve["mean"]) == pytest.approx([0.4, 0.5, 0.6])


def test_curve_counts_cost_but_not_score_of_pruned_trials(analyse_task):
    run = {"scores": [0.99, 0.99, 0.99, 0.5, 0.7], "costs": [1 / 3, 1 / 3, 1 / 3, 1, 1], "test_score": 0.7}
    curve = analyse_task({"a": [run]}).curves_by_trial["a"]
    assert curve[["x", "mean"]].to_numpy().tolist() == [[2, 0.5], [3, 0.7]]


def test_curve_by_time_is_not_interpolated(analyse_task):
    curve = analyse_task({"a": [{"scores": [0.2, 0.6], "seconds": 1}]}).curves_by_time["a"]
    assert list(curve["mean"]) == [0.2] * (len(curve) - 1) + [0.6]


def test_regret_is_geometric_mean_distance_from_optimum(analyse_task):
    runs = [{"scores": [-3.01]}, {"scores": [-4.0]}]
    analysis = analyse_task({"a": runs}, is_function=True, task_fields={"optimum": -3})
    assert analysis.curves_by_trial["a"]["mean"].item() == pytest.approx(0.1)
    assert analysis.summary["regret"].item() == pytest.approx(0.1)


@pytest.fixture
def four_strategy_analysis(analyse_task):
    return analyse_task(
        {
            "random-cv": [{"scores": [0.6, 0.6, 0.7, 0.8], "seconds": 1}],
            "bayesian": [{"scores": [0.1, 0.8, 0.85, 0.85], "seconds": 1, "optimizer_seconds": 3}],
            "grid-cv": [{"scores": [0.9, 0.1, 0.1], "seconds": 1}],
            "inferior": [{"scores": [0.1, 0.1, 0.1, 0.1]}],
        }
    )


def test_cost_to_match_break_even_time(four_strategy_analysis):
    cost_to_match = four_strategy_analysis.cost_to_match
    # Two trials plus 6 s of overhead equal four trials at 3 s per trial.
    assert tuple(cost_to_match.loc["bayesian"]) == pytest.approx((2, 8, 3))
    assert cost_to_match.loc["inferior"].isna().all()


def test_grid_counts_only_when_complete(four_strategy_analysis):
    assert four_strategy_analysis.cost_to_match.loc["grid-cv", "trials"] == 3
    assert four_strategy_analysis.leaders == {0.25: ["random-cv"], 0.5: ["bayesian"], 1.0: ["grid-cv"]}


def test_leaders_use_elapsed_time_with_time_budget(analyse_task):
    runs = {"fast": [{"scores": [0.5] * 4, "seconds": 2}], "slow": [{"scores": [0.9], "seconds": 7}]}
    assert analyse_task(runs, budget=TIME_BUDGET).leaders == {0.25: ["fast"], 0.5: ["fast"], 1.0: ["slow"]}


def test_cost_to_match_averages_runs_of_unequal_length(analyse_task):
    runs = {"random-cv": [{"scores": [0.1, 0.5]}, {"scores": [0.1, 0.1, 0.1, 0.5]}]}
    assert analyse_task(runs, budget=TIME_BUDGET).cost_to_match.loc["random-cv", "trials"] == 3
