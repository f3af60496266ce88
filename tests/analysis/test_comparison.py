from math import nan

import pytest

from tunebench.analysis import analyse_study
from tunebench.report.verdict import build_verdict
from tunebench.stats.sequential import get_interim_sample_sizes


def build_timed_runs(test_scores, seconds, **arguments):
    return [{"test_score": score, "seconds": seconds, **arguments} for score in test_scores]


def test_comparison_names_clearly_better_strategy_as_winner(compute_verdict, sample_scores):
    verdict = compute_verdict({"d": {"worse": sample_scores(0.80, 1), "better": sample_scores(0.85, 2)}})
    assert (verdict.outcome, verdict.recommended, verdict.contenders) == ("winner", "better", ["better"])
    assert not verdict.partial
    assert verdict.doubts == []


def test_tie_recommends_fastest_strategy_within_margin(compute_verdict, sample_scores):
    runs = {
        "slow": build_timed_runs(sample_scores(0.802, 1), 2),
        "fast": build_timed_runs(sample_scores(0.8, 2), 1),
        "inferior": build_timed_runs(sample_scores(0.7, 3), 0.1),
    }
    verdict = compute_verdict({"d": runs})
    assert (verdict.outcome, verdict.recommended) == ("tie", "fast")
    assert verdict.reason == (
        "slow and fast are within 0.01 of the best (test accuracy, 10 repeats). "
        "fast is the fastest of them: 4 s per search, against 8 s for the slowest."
    )


def test_tie_uses_estimated_scikit_learn_time(compute_verdict, sample_scores):
    # The measured times are 4 * (0.03 + 0.1) s and 4 * 0.09 s. Plain fits are ten times slower than fast ones.
    runs = {
        "high-overhead": build_timed_runs(sample_scores(0.8, 1), 0.03, optimizer_seconds=0.1),
        "slow-fits": build_timed_runs(sample_scores(0.8, 2), 0.09),
    }
    assert compute_verdict({"d": runs}).recommended == "slow-fits"
    verdict = compute_verdict({"d": runs}, task_fields={"engine": "fast"}, timings=[(0.01, 0.1), (0.03, 0.3)])
    assert verdict.recommended == "high-overhead"


def test_comparison_of_noisy_scores_advises_more_repeats(compute_verdict, sample_scores):
    verdict = compute_verdict({"d": {"a": sample_scores(0.8, 1, std=0.05), "b": sample_scores(0.8, 2, std=0.05)}})
    assert verdict.outcome == "undecided"
    assert verdict.repeats_needed > 10
    assert f"About {verdict.repeats_needed} repeats" in verdict.reason


def test_wider_margin_turns_winner_into_tie(compute_verdict, sample_scores):
    runs = {"slow": build_timed_runs(sample_scores(0.85, 1), 2), "fast": build_timed_runs(sample_scores(0.8, 2), 1)}
    assert compute_verdict({"d": runs}).recommended == "slow"
    assert compute_verdict({"d": runs}, margin=0.1).recommended == "fast"


def test_comparison_groups_same_trials_in_any_order(compute_verdict, sample_scores):
    points, scores = [{"C": 1.0, "x": 0.4}, {"C": 2.0, "x": 0.6}], sample_scores(0.9, 1)
    forward_runs = [{"scores": [0.5, score], "params": points} for score in scores]
    reversed_runs = [{"scores": [score, 0.5], "params": points[::-1]} for score in scores]
    verdict = compute_verdict({"d": {"loop": forward_runs, "cv": reversed_runs, "other": sample_scores(0.8, 2)}})
    assert (verdict.outcome, verdict.contenders) == ("winner", ["loop", "cv"])


def test_comparison_does_not_group_equal_scores_from_different_trials(analyse_task):
    comparison = analyse_task({"a": [1.0] * 10, "b": [1.0] * 10}).comparison
    assert comparison.decision.outcome == "tie"
    assert comparison.groups == [["a"], ["b"]]


def test_comparison_penalises_failures_on_low_scoring_splits(analyse_task, sample_scores):
    scores = sample_scores(0.8, 1)
    threshold = sorted(scores)[4]
    analysis = analyse_task({"failing": [score if score > threshold else nan for score in scores], "stable": scores})
    means = analysis.summary.set_index("strategy")["test_score"]
    assert means["failing"] < means["stable"]
    assert analysis.comparison.decision.recommended == "stable"
    assert (analysis.curves_by_trial["failing"]["mean"] <= analysis.curves_by_trial["stable"]["mean"]).all()


def test_comparison_excludes_times_of_failed_runs(analyse_task):
    failing_runs = [*build_timed_runs([1.0], 1), *build_timed_runs([nan] * 9, 0.001)]
    analysis = analyse_task({"failing": failing_runs, "stable": build_timed_runs([1.0] * 10, 0.5)})
    assert analysis.comparison.decision.recommended == "stable"
    assert list(analysis.summary["wall_seconds"]) == pytest.approx([4, 2])


def test_comparison_is_unaffected_by_strategy_that_always_fails(build_study, sample_scores):
    stable_runs = {"a": sample_scores(0.8, 1), "b": sample_scores(0.8, 2)}
    expected, actual = (
        analyse_study(build_study({"d": runs, "e": runs}))
        for runs in (stable_runs, {"failing": [nan] * 10, **stable_runs})
    )
    assert actual.comparison.decision.outcome == expected.comparison.decision.outcome == "tie"
    assert actual.comparison.decision.differences.equals(expected.comparison.decision.differences)
    assert actual.tasks[0].comparison.decision.differences.equals(expected.tasks[0].comparison.decision.differences)


def test_compare_across_tasks_excludes_strategy_that_fails_one_task(compute_verdict, sample_scores):
    tasks = {
        "d": {"a": sample_scores(0.99, 1), "b": sample_scores(0.5, 2)},
        "e": {"a": [nan] * 10, "b": sample_scores(0.8, 3)},
    }
    verdict = compute_verdict(tasks)
    assert [verdict.recommended, *(task.recommended for task in verdict.tasks)] == ["b", "a", "b"]


def test_compare_across_tasks_scales_scores_by_margin(build_study, sample_scores):
    # `a` leads by 5 margins in accuracy. `b` leads by 1,000 in a loss of 100,000, which is one margin.
    tasks = {
        "accuracy": {"a": sample_scores(0.85, 1), "b": sample_scores(0.8, 2)},
        "loss": {
            "a": [-101_000 + 1e4 * noise for noise in sample_scores(0, 3)],
            "b": [-100_000 + 1e4 * noise for noise in sample_scores(0, 4)],
        },
    }
    study = build_study(tasks, task_fields=lambda name: {"tops_out_at_one": name == "accuracy"})
    decision = analyse_study(study).comparison.decision
    assert decision.recommended == "a"
    assert decision.differences.loc["b", "mean"] == pytest.approx(-(5 - 1) / 2, abs=0.15)


def test_compare_across_tasks_accepts_zero_margin(compute_verdict, sample_scores):
    runs = {"a": sample_scores(0.85, 1), "b": sample_scores(0.8, 2)}
    assert compute_verdict({"d": runs, "e": runs}, margin=0).outcome == "winner"


def test_comparison_of_partial_study_uses_complete_repeats(build_study):
    analysis = analyse_study(build_study({"d": {"a": [0.5, 0.99, 0.6, 0.99], "b": [0.6, None, 0.7, None]}}))
    verdict = build_verdict(analysis)
    assert verdict.partial
    assert (verdict.recommended, verdict.repeats) == ("b", 2)
    assert list(analysis.summary["test_score"]) == pytest.approx([0.55, 0.65])


def test_comparison_is_undecided_before_first_interim_analysis(compute_verdict, sample_scores):
    repeat_count = get_interim_sample_sizes(30)[0] - 1
    runs = {"a": sample_scores(0.9, 1, repeat_count), "b": sample_scores(0.5, 2, repeat_count)}
    verdict = compute_verdict({"d": runs}, until_decided=True, repeats=30)
    assert (verdict.outcome, verdict.recommended, verdict.contenders) == ("undecided", "a", ["a", "b"])
