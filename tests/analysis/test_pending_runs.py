import math

import pytest

from tunebench.analysis import analyse_study, list_pending_runs
from tunebench.report.verdict import build_verdict
from tunebench.stats.sequential import get_interim_sample_sizes

MAX_REPEATS = 30
FIRST_SAMPLE_SIZE = get_interim_sample_sizes(MAX_REPEATS)[0]
FAILED_RUNS = [math.nan] * MAX_REPEATS


@pytest.fixture
def simulate_study(build_study):
    def finish_pending_runs(all_scores, batch_size=None):
        """Fill in the pending runs from `all_scores`, `batch_size` at a time, until there are none."""
        scores = {task: {name: [None] * MAX_REPEATS for name in runs} for task, runs in all_scores.items()}
        while pending_runs := list_pending_runs(study := build_study(scores, until_decided=True)):
            assert any(task.is_partial for task in analyse_study(study).tasks)
            for key in pending_runs[:batch_size]:
                scores[key.dataset][key.strategy][key.repeat] = all_scores[key.dataset][key.strategy][key.repeat]
        return study

    return finish_pending_runs


@pytest.fixture
def close_scores(sample_scores):
    means = {"a": 0.8, "b": 0.8, "inferior": 0.6}
    return {name: sample_scores(mean, seed, MAX_REPEATS, 0.015) for seed, (name, mean) in enumerate(means.items())}


def count_runs(study, dataset):
    return study.runs[study.runs["dataset"] == dataset].groupby("strategy").size().to_dict()


def test_pending_runs_stop_per_task_and_omit_dropped_strategies(simulate_study, sample_scores, close_scores):
    means = {"a": 0.9, "b": 0.8, "inferior": 0.7}
    clear_scores = {name: sample_scores(mean, seed, MAX_REPEATS) for seed, (name, mean) in enumerate(means.items(), 1)}
    study = simulate_study({"clear": clear_scores, "close": close_scores})
    assert count_runs(study, "clear") == dict.fromkeys(means, FIRST_SAMPLE_SIZE)
    run_counts = count_runs(study, "close")
    assert run_counts["a"] == run_counts["b"] > run_counts["inferior"] == FIRST_SAMPLE_SIZE

    analysis = analyse_study(study)
    verdict = build_verdict(analysis)
    assert not verdict.partial
    assert verdict.repeats == FIRST_SAMPLE_SIZE
    assert verdict.tasks[1].dropped == {"inferior": FIRST_SAMPLE_SIZE}
    assert verdict.tasks[1].repeats == run_counts["a"]
    assert set(analysis.summary["runs"]) == {FIRST_SAMPLE_SIZE}
    assert not analysis.summary["failed_runs"].any()


def test_pending_runs_do_not_depend_on_interruptions(simulate_study, close_scores):
    expected = count_runs(simulate_study({"d": close_scores}), "d")
    assert count_runs(simulate_study({"d": close_scores}, batch_size=7), "d") == expected


def test_pending_runs_omit_strategy_without_success_at_first_analysis(simulate_study, close_scores):
    run_counts = count_runs(simulate_study({"d": {**close_scores, "failing": FAILED_RUNS}}), "d")
    assert run_counts["a"] > run_counts["failing"] == FIRST_SAMPLE_SIZE


def test_pending_runs_stop_if_every_run_fails(simulate_study):
    assert len(simulate_study({"d": {"a": FAILED_RUNS, "b": FAILED_RUNS}}).runs) == 2 * FIRST_SAMPLE_SIZE
