import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tunebench.stats.decision import decide_outcome
from tunebench.stats.sequential import compute_nominal_level, get_interim_sample_sizes, run_sequential_test

COSTS = {"a": 4.0, "b": 3.0, "c": 2.0, "d": 1.0}
MAX_REPEATS = 30
FIRST_SAMPLE_SIZE = get_interim_sample_sizes(MAX_REPEATS)[0]


def sample_score_table(means=(0.9, 0.9, 0.88, 0.7), std=0.015, seed=0):
    scores = np.random.default_rng(seed).normal(means, std, (MAX_REPEATS, len(means)))
    return pd.DataFrame(scores, columns=list(COSTS)[: len(means)])


def run_with_fixed_margin(scores, max_repeats=MAX_REPEATS, costs=COSTS):
    return run_sequential_test(scores, lambda _: 0.01, lambda _: costs, max_repeats)


def summarise_state(state):
    return state.decision.outcome, state.decision.repeat_count, state.decision.good_enough, state.dropped


@pytest.mark.parametrize(
    ("analysis_count", "published_level"), [(1, 0.05), (2, 0.0294), (3, 0.0221), (4, 0.0182), (5, 0.0158)]
)
def test_nominal_level_equals_pocock_two_sided_level(analysis_count, published_level):
    level = compute_nominal_level(0.025, tuple(range(1, analysis_count + 1)))
    assert 2 * level == pytest.approx(published_level, abs=5e-5)


@pytest.mark.parametrize("max_repeats", [10, 30, 500])
def test_nominal_level_gives_stated_crossing_rate_for_random_walk(max_repeats):
    sample_sizes = get_interim_sample_sizes(max_repeats)
    increments = np.random.default_rng(0).normal(0, np.sqrt(np.diff([0, *sample_sizes])), (200_000, len(sample_sizes)))
    z = increments.cumsum(axis=1) / np.sqrt(sample_sizes)
    has_crossed = (z > stats.norm.isf(compute_nominal_level(0.025, tuple(sample_sizes)))).any(axis=1)
    assert has_crossed.mean() == pytest.approx(0.025, abs=0.001)


def test_interim_sample_sizes_increase_to_maximum_in_few_steps():
    for max_repeats in range(1, 1000):
        sample_sizes = get_interim_sample_sizes(max_repeats)
        assert sample_sizes == sorted(set(sample_sizes))
        assert sample_sizes[-1] == max_repeats
        assert len(sample_sizes) <= 20


def test_sequential_test_starts_with_every_strategy_active():
    state = run_with_fixed_margin(sample_score_table()[:0])
    assert (state.decision, state.active, state.next_sample_size) == (None, tuple(COSTS), FIRST_SAMPLE_SIZE)


def test_sequential_test_stops_at_first_analysis_with_clear_winner():
    state = run_with_fixed_margin(sample_score_table((0.9, 0.8), 0.001))
    assert (state.decision.outcome, state.decision.repeat_count) == ("winner", FIRST_SAMPLE_SIZE)
    assert (state.active, state.next_sample_size) == ((), None)


def test_sequential_test_stops_undecided_at_max_repeats():
    state = run_with_fixed_margin(sample_score_table((0.9, 0.9), 0.2))
    assert (state.decision.outcome, state.decision.repeat_count) == ("undecided", MAX_REPEATS)
    assert state.next_sample_size is None


def test_sequential_test_keeps_last_differences_of_dropped_strategy():
    scores = sample_score_table()
    state = run_with_fixed_margin(scores)
    assert state.dropped["d"] == FIRST_SAMPLE_SIZE < state.decision.repeat_count
    means = scores[:FIRST_SAMPLE_SIZE].mean()
    assert state.decision.differences.loc["d", "mean"] == pytest.approx(means["d"] - means.max())
    assert list(state.decision.differences.index) == list(COSTS)


def test_sequential_test_decides_again_after_dropping_high_variance_strategy():
    state = run_with_fixed_margin(sample_score_table((0.9, 0.9, 0.3), (0.001, 0.001, 0.1)))
    assert (state.decision.outcome, state.decision.repeat_count) == ("tie", FIRST_SAMPLE_SIZE)
    assert (state.decision.recommended, list(state.dropped)) == ("b", ["c"])


@pytest.mark.parametrize("seed", range(5))
def test_sequential_test_reads_only_requested_scores(seed):
    all_scores = sample_score_table(seed=seed)
    scores = all_scores * np.nan
    while (state := run_with_fixed_margin(scores)).active:
        repeat, index = np.argwhere(scores.loc[: state.next_sample_size - 1, list(state.active)].isna())[0]
        scores.loc[repeat, state.active[index]] = all_scores.loc[repeat, state.active[index]]
    expected = run_with_fixed_margin(all_scores)
    assert summarise_state(state) == summarise_state(expected)
    pd.testing.assert_frame_equal(state.decision.differences, expected.decision.differences)
    assert scores.count().to_dict() == {name: state.dropped.get(name, state.decision.repeat_count) for name in COSTS}


@pytest.mark.parametrize("seed", range(5))
def test_sequential_test_drops_and_stops_independently_of_costs(seed):
    scores, negated_costs = sample_score_table(seed=seed), {name: -cost for name, cost in COSTS.items()}
    expected = summarise_state(run_with_fixed_margin(scores))
    assert summarise_state(run_with_fixed_margin(scores, costs=negated_costs)) == expected


@pytest.mark.parametrize("max_repeats", range(1, 6))
def test_sequential_test_with_one_analysis_equals_fixed_test(max_repeats):
    scores = sample_score_table()
    actual = run_with_fixed_margin(scores, max_repeats).decision
    expected = decide_outcome(scores[:max_repeats], 0.01, COSTS)
    assert (actual.outcome, actual.recommended) == (expected.outcome, expected.recommended)
    pd.testing.assert_frame_equal(actual.differences, expected.differences)
