import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

from tunebench.stats.decision import decide_outcome

COSTS = {"a": 3.0, "b": 2.0, "c": 1.0}


def sample_score_table(*means, std=0.001, repeat_count=10):
    """Return scores for a, b and c, with a split effect much larger than the differences between strategies."""
    rng = np.random.default_rng(0)
    scores = rng.normal(means, std, (repeat_count, len(means))) + rng.normal(0, 0.05, (repeat_count, 1))
    return pd.DataFrame(scores, columns=list(COSTS)[: len(means)])


def test_decision_names_winner_regardless_of_cost():
    decision = decide_outcome(sample_score_table(0.9, 0.85, 0.8), 0.01, COSTS)
    assert (decision.outcome, decision.recommended, decision.contenders) == ("winner", "a", ("a",))
    assert (decision.repeat_count, decision.repeats_needed) == (10, None)


def test_decision_is_tie_for_cheapest_if_significant_lead_is_within_margin():
    decision = decide_outcome(sample_score_table(0.9, 0.895, 0.8), 0.01, COSTS)
    assert (decision.outcome, decision.recommended) == ("tie", "b")
    assert (decision.good_enough, decision.contenders) == (("a", "b"), ("a",))


def test_decision_is_undecided_with_best_mean_for_noisy_scores():
    scores = sample_score_table(0.9, 0.9, 0.9, std=0.05)
    decision = decide_outcome(scores, 0.01, COSTS)
    assert (decision.outcome, decision.recommended) == ("undecided", scores.mean().idxmax())
    assert decision.repeats_needed > 10


def test_bounds_equal_paired_t_test_for_symmetric_differences():
    b = np.linspace(0.5, 0.9, 9)
    a = b + np.linspace(-0.01, 0.03, 9)
    expected = stats.ttest_rel(b, a).confidence_interval(1 - 2 * 0.01)
    differences = decide_outcome(pd.DataFrame({"a": a, "b": b}), 0.01, COSTS).differences
    assert differences.loc["b"].tolist() == pytest.approx([-0.01, expected.low, expected.high])


def test_bounds_use_pooled_variance_for_low_variance_pair():
    noise = np.linspace(-0.03, 0.03, 9)
    a = np.linspace(0.5, 0.9, 9)
    scores = pd.DataFrame({"a": a, "b": a - 0.001, "c": a - 0.5 + noise})
    standard_error = np.sqrt(noise.var(ddof=1) * 2 / 3 / 9)
    low = decide_outcome(scores, 0.01, COSTS).differences.loc["b", "low"]
    assert low == pytest.approx(-0.001 - stats.t.isf(0.01, 8) * standard_error)


@pytest.mark.parametrize("repeat_count", [1, 10])
def test_decision_is_tie_for_single_strategy(repeat_count):
    decision = decide_outcome(sample_score_table(0.9, repeat_count=repeat_count), 0.01, COSTS)
    assert (decision.outcome, decision.recommended, decision.contenders) == ("tie", "a", ("a",))
    assert decision.differences.loc["a"].tolist() == [0, 0, 0]


def test_decision_is_undecided_after_one_repeat():
    decision = decide_outcome(pd.DataFrame({"a": [0.1], "b": [0.9]}), 0.01, COSTS)
    assert (decision.outcome, decision.recommended, decision.contenders) == ("undecided", "b", ("b", "a"))
    assert decision.repeats_needed > 1


@pytest.mark.parametrize("margin", [0, 0.01])
@pytest.mark.parametrize("column", [np.zeros(10), np.ones(10), np.linspace(0.1, 1, 10)])
def test_decision_is_tie_for_cheapest_with_identical_scores(column, margin):
    decision = decide_outcome(pd.DataFrame(dict.fromkeys(COSTS, column)), margin, COSTS)
    assert (decision.outcome, decision.recommended, decision.contenders) == ("tie", "c", ("a", "b", "c"))


@pytest.mark.parametrize("margin", [0, 0.01])
def test_decision_ignores_rounding_error(margin):
    b = np.linspace(0.5, 0.9, 30)
    decision = decide_outcome(pd.DataFrame({"a": b + 2e-14, "b": b}), margin, COSTS)
    assert (decision.outcome, decision.recommended) == ("tie", "b")


@pytest.mark.parametrize(("extra_error_count", "final_outcome"), [(0, "tie"), (1, "winner")])
def test_decision_needs_many_repeats_for_constant_differences(extra_error_count, final_outcome):
    scores = pd.DataFrame({"a": [1.0] * 10, "b": 1 - extra_error_count / 30})
    outcomes = [decide_outcome(scores[:repeat_count], 0.01, COSTS).outcome for repeat_count in (2, 3, 10)]
    assert outcomes == ["undecided", "undecided", final_outcome]


def test_repeats_needed_is_none_for_equal_means_and_zero_margin():
    decision = decide_outcome(pd.DataFrame({"a": [0.1, 0.2, 0.3], "b": [0.3, 0.2, 0.1]}), 0, COSTS)
    assert (decision.outcome, decision.repeats_needed) == ("undecided", None)


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_decision_is_scale_invariant(scale):
    scores = sample_score_table(0.9, 0.895, 0.8, std=0.003)
    unscaled, scaled = decide_outcome(scores, 0.01, COSTS), decide_outcome(scores * scale, 0.01 * scale, COSTS)
    assert (scaled.outcome, scaled.good_enough) == (unscaled.outcome, unscaled.good_enough)
    np.testing.assert_allclose(scaled.differences / scale, unscaled.differences)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=8), elements=st.floats(-2, 2, width=32)),
    st.sampled_from([0, 0.01, 1]),
)
def test_bounds_agree_with_outcome(values, margin):
    scores = pd.DataFrame(values).rename(columns=str)
    decision = decide_outcome(scores, margin, dict.fromkeys(scores, 1))
    low, mean, high = (decision.differences[column] for column in ("low", "mean", "high"))
    assert ((low <= mean) & (mean <= high)).all()
    assert set(decision.good_enough) == set(low.index[low >= -margin])
    assert decision.recommended in (decision.good_enough or decision.contenders)
    if decision.outcome != "winner":
        assert set(decision.contenders) == set(high.index[high >= 0])
