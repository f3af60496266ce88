"""A task's tables of scores and costs."""

import math

import pandas as pd

from tunebench.analysis import TaskAnalysis
from tunebench.analysis.curves import REFERENCE_STRATEGY
from tunebench.analysis.summary import count_repeated_trials
from tunebench.report.blocks import Table
from tunebench.report.formatting import format_duration
from tunebench.report.scale import MISSING, ScoreFormat
from tunebench.report.verdict import TaskVerdict


def build_score_table(analysis: TaskAnalysis, verdict: TaskVerdict, score_format: ScoreFormat) -> Table:
    """Tabulate each strategy's scores, followed by those of the default parameters and the dummy predictor."""
    task, summary = analysis.task, analysis.summary
    score_titles = {"best_score": f"Best {task.scoring}"}
    if task.has_test_score:
        score_titles = {"test_score": "Test score", "best_score": "Validation score"}
    columns = {"Strategy": list(summary["strategy"])}
    for column, title in score_titles.items():
        columns[title] = [score_format.format_interval(*estimate) for estimate in _get_estimates(summary, column)]
    if task.has_test_score:
        columns["Overfit"] = [score_format.format_value(difference) for difference in summary["overfit"]]
    if task.optimum is not None:
        columns["Regret (geometric mean)"] = [_format_number(regret) for regret in summary["regret"]]
    if summary["failed_runs"].any():
        columns["Failed runs"] = [str(count) for count in summary["failed_runs"]]
    columns["Status"] = [_get_status(analysis, verdict, name) for name in summary["strategy"]]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]

    baseline_rows = []
    untuned_scores, dummy_score = analysis.untuned_scores[list(score_titles)], analysis.dummy_score
    if untuned_scores.notna().all():
        baseline_rows.append(["default parameters", *map(score_format.format_score, untuned_scores)])
    if task.has_baseline and task.has_test_score:
        dummy_text = "not available" if math.isnan(dummy_score) else score_format.format_score(dummy_score)
        baseline_rows.append(["dummy predictor", dummy_text])
    rows += [row + [MISSING] * (len(columns) - len(row)) for row in baseline_rows]
    return Table(list(columns), rows)


def build_cost_table(analysis: TaskAnalysis) -> Table:
    """Tabulate each strategy's cost per search, and its cost to match random search."""
    summary = analysis.summary.set_index("strategy").loc[analysis.results.compared_strategies]
    columns = {"Strategy": list(summary.index), "Trials": [_format_number(count) for count in summary["trials"]]}
    if (repeated_counts := count_repeated_trials(analysis.results)[summary.index]).any():
        columns["Repeated trials"] = [_format_number(count) for count in repeated_counts]
    if not summary["cost"].equals(summary["trials"]):
        columns["Cost in full trials"] = [_format_number(cost) for cost in summary["cost"]]
    if analysis.task.engine == "fast":
        columns["Estimated scikit-learn time"] = [_format_seconds(seconds) for seconds in summary["plain_seconds"]]
    columns["Measured time"] = [
        f"{_format_seconds(mean)} ± {_format_seconds(high - mean)}" if high > low else _format_seconds(mean)
        for mean, low, high in _get_estimates(summary, "wall_seconds")
    ]
    columns["Optimiser overhead"] = [_format_seconds(seconds) for seconds in summary["optimizer_seconds"]]
    if not analysis.cost_to_match.empty:
        cost_to_match = analysis.cost_to_match.loc[summary.index]
        columns[f"Trials to match {REFERENCE_STRATEGY}"] = [
            _format_number(count, missing="not reached") for count in cost_to_match["trials"]
        ]
        columns["Time to match"] = [_format_seconds(seconds) for seconds in cost_to_match["seconds"]]
        columns["Break-even trial time"] = [
            "0 s" if seconds == 0 else _format_seconds(seconds) for seconds in cost_to_match["break_even"]
        ]
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def _get_status(analysis: TaskAnalysis, verdict: TaskVerdict, strategy: str) -> str:
    conditions = {
        "recommended": strategy == verdict.recommended,
        "always failed": strategy not in analysis.results.compared_strategies,
        "dropped": strategy in verdict.dropped,
        "within margin": strategy in verdict.good_enough,
        "inconclusive": strategy in verdict.contenders,
    }
    return next((status for status, is_met in conditions.items() if is_met), "worse")


def _get_estimates(summary: pd.DataFrame, column: str) -> list[tuple[float, float, float]]:
    return list(zip(summary[column], summary[f"{column}_low"], summary[f"{column}_high"], strict=True))


def _format_number(value: float, missing: str = MISSING) -> str:
    if math.isnan(value):
        return missing
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _format_seconds(seconds: float) -> str:
    return MISSING if math.isnan(seconds) else format_duration(seconds)
