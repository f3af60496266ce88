import math

import pytest


def test_gain_over_defaults_is_paired_and_skips_failed_baselines(analyse_task):
    analysis = analyse_task({"a": [0.6, 0.9, 0.8]}, untuned=[0.5, math.nan, 0.7])
    assert tuple(analysis.gain_over_defaults) == pytest.approx((0.1, 0.1, 0.1))


def test_gain_over_defaults_selects_strategy_by_validation_score(analyse_task):
    runs = {
        "best-validation": [{"scores": [0.9], "test_score": 0.6}] * 2,
        "best-test": [{"scores": [0.8], "test_score": 0.7}] * 2,
    }
    assert analyse_task(runs, untuned=[0.5, 0.5]).gain_over_defaults.mean == pytest.approx(0.1)


def test_comparison_uses_test_scores_and_validation_comparison_does_not(analyse_task, sample_scores):
    overfitted_runs = [{"test_score": score, "scores": [score + 0.15]} for score in sample_scores(0.75, 1)]
    analysis = analyse_task({"overfitted": overfitted_runs, "unbiased": sample_scores(0.8, 2)})
    assert analysis.comparison.decision.recommended == "unbiased"
    assert analysis.validation_comparison.decision.recommended == "overfitted"
    assert analysis.gain_over_others.mean == pytest.approx(-0.05, abs=0.003)
