import math

import pytest

import tunebench as tb
from tunebench.analysis import analyse_study
from tunebench.stats.sequential import get_interim_sample_sizes


def test_plain_seconds_follow_linear_fit_of_timed_folds(analyse_task):
    # plain = 0.5 + 2 * fast, for three folds of 0.1 s, in four trials with 0.25 s of optimiser overhead each.
    runs = {"a": [{"test_score": 0.8, "seconds": 0.3, "optimizer_seconds": 0.25}]}
    summary = analyse_task(runs, task_fields={"engine": "fast"}, timings=[(0.05, 0.6), (0.2, 0.9), (1, 2.5)]).summary
    assert summary["plain_seconds"].item() == pytest.approx(4 * (3 * 0.7 + 0.25))
    assert summary["wall_seconds"].item() == pytest.approx(4 * 0.55)


def test_plain_seconds_stay_positive_with_noisy_timings(analyse_task):
    runs = {"a": [{"test_score": 0.8, "seconds": 30}]}
    summary = analyse_task(runs, task_fields={"engine": "fast"}, timings=[(0.1, 0.5), (0.2, 0.3)]).summary
    assert summary["plain_seconds"].item() == pytest.approx(4 * 3 * 0.4)


def test_mixed_machine_repeat_counts_for_scores_but_not_times(analyse_task):
    runs = [{"test_score": 0.6, "seconds": 1}, {"test_score": 0.8, "seconds": 50, "machine": "server"}]
    analysis = analyse_task({"a": runs, "b": [0.5, 0.5]})
    assert tuple(analysis.summary.loc[0, ["test_score", "wall_seconds"]]) == pytest.approx((0.7, 4))
    assert analysis.curves_by_time["a"]["x"].max() == pytest.approx(4)


def test_default_margin_of_loss_is_one_percent_of_median(compute_verdict):
    task_fields = {"tops_out_at_one": False, "negated": True}
    assert compute_verdict({"d": {"a": [-190.0, -200.0, -900.0]}}, task_fields=task_fields).margin == pytest.approx(2)


@pytest.mark.parametrize("offset", [0.0, -1000.0])
def test_default_margin_of_function_ignores_offset(compute_verdict, offset):
    runs = [{"scores": [offset - 9, offset - 5, offset]}] * 3
    assert compute_verdict({"f": {"a": runs}}, is_function=True).margin == pytest.approx(0.05)


def test_default_margin_of_constant_function_is_positive(compute_verdict):
    assert compute_verdict({"f": {"a": [{"scores": [0.0, 0.0]}] * 3}}, is_function=True).margin > 0


def test_failure_penalty_ignores_later_interim_analyses(analyse_task):
    sample_size = get_interim_sample_sizes(30)[0]
    runs = {"a": [math.nan] + [0.8] * sample_size, "b": [0.7] * sample_size + [0.1]}
    results = analyse_task(runs, until_decided=True, repeats=30).results
    assert results.get_scores("test_score").loc[0, "a"] == pytest.approx(0.7 - 0.01)


def test_results_exclude_runs_outside_plan(build_study):
    study = build_study({"d": {"a": [0.5, 0.6, 0.99], "b": [0.1] * 3}}, repeats=2, strategies=("a",))
    assert list(analyse_study(study).summary["test_score"]) == pytest.approx([0.55])


def test_is_grid_follows_registered_name_instead_of_label():
    strategies = [tb.strategy("grid-loop", label="labelled"), tb.strategy("random-cv", label="grid-cv")]
    result = tb.compare_function(lambda x: x, {"x": tb.Float(0, 1)}, strategies, budget=2, repeats=1, n_jobs=1)
    assert list(filter(result.analysis.tasks[0].results.is_grid, ["labelled", "grid-cv"])) == ["labelled"]
