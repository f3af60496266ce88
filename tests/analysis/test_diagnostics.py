from math import nan

import pytest

from tunebench.analysis import analyse_study, diagnostics
from tunebench.records import Budget, StrategyInfo
from tunebench.report.reasons import format_warning

VALID_RUNS = [0.8] * 5
RUN_ERROR = "RuntimeError: crashed"


def build_runs_at(**params):
    return [{"scores": [0.8], "params": [{"C": 1.0, "x": 0.5, **params}]}] * 5


@pytest.mark.parametrize(
    ("runs", "task_fields", "expected", "expected_text"),
    [
        (
            build_runs_at(C=99.0),
            {},
            diagnostics.BestValueAtBound("C", "upper", 100, 5, 5),
            "The best C is at or near its upper bound, 100, in 5 of 5 runs",
        ),
        (
            build_runs_at(x=0.0),
            {},
            diagnostics.BestValueAtBound("x", "lower", 0, 5, 5),
            "The best x is at or near its lower bound, 0,",
        ),
        (
            [{"scores": [0.8, nan]}] * 5,
            {},
            diagnostics.FailedTrials({"a": 0.5}, "ValueError: invalid"),
            "for a (50%). They count against the budget. Most frequent error",
        ),
        (
            [*VALID_RUNS, nan],
            {},
            diagnostics.FailedRuns("a", 1, 6, True, RUN_ERROR),
            "a failed in 1 of 6 runs. A failed run counts as the worst observed score",
        ),
        (
            [nan] * 5,
            {},
            diagnostics.FailedRuns("a", 5, 5, False, RUN_ERROR),
            f"excluded from the comparison. Most frequent error: {RUN_ERROR}",
        ),
        (VALID_RUNS[:2], {}, diagnostics.TooFewRepeats(2), "With 2 repeats"),
        (VALID_RUNS, {"test_rows": 30}, diagnostics.SmallTestSet(30), "only 30 rows, so one row is 3.3%"),
    ],
)
def test_warning_is_raised_only_by_its_cause(analyse_task, runs, task_fields, expected, expected_text):
    assert analyse_task({"a": runs}, task_fields=task_fields).warnings == [expected]
    assert expected_text in format_warning(expected)


def test_bound_warning_measures_distance_on_axis_scale(analyse_task):
    assert analyse_task({"a": build_runs_at(C=0.1)}).warnings == []


def test_mixed_machine_warning_names_repeats(analyse_task):
    mixed_runs = [*VALID_RUNS[:4], {"test_score": 0.8, "machine": "server"}]
    (warning,) = analyse_task({"a": VALID_RUNS, "b": mixed_runs}).warnings
    assert "repeat 4 were timed on different machine types" in format_warning(warning)


@pytest.mark.parametrize(("planned_count", "is_truncated"), [(5, False), (6, True)])
def test_truncated_grid_warning_compares_trial_count_with_grid_size(analyse_task, planned_count, is_truncated):
    # A budget of five trials gives a 2 by 2 grid, and six a 3 by 2 grid. Each run has four trials.
    runs = [{"test_score": 0.8, "planned_count": planned_count}] * 5
    warnings = analyse_task(
        {"labelled": runs, "random-cv": runs},
        budget=Budget(amount=2, unit="seconds"),
        strategy_info={"labelled": StrategyInfo(registered_name="grid-cv")},
    ).warnings
    assert warnings == [diagnostics.TruncatedGrid("labelled", 5, 5)] * is_truncated
    assert all("before labelled finished its grid in 5 of 5 runs" in format_warning(warning) for warning in warnings)


def test_total_failures_do_not_attribute_failed_task_to_strategies(build_study):
    study = build_study({"d": {"a": [nan], "b": [nan]}, "e": {"a": [0.8], "b": [nan]}})
    assert analyse_study(study).total_failures == [
        diagnostics.TotalFailure(study.plan.tasks[0], 2, "ValueError: invalid"),
        diagnostics.TotalFailure("b", 1, "ValueError: invalid"),
    ]
