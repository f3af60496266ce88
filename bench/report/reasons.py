"""The sentences of a verdict: the reason for a decision, the warnings, and the total failures."""

import math
from collections.abc import Sequence
from typing import assert_never

from tunebench.analysis import diagnostics
from tunebench.analysis.comparison import ComparisonResult
from tunebench.records import TaskInfo
from tunebench.report.formatting import format_count, format_duration, format_list, format_task_name
from tunebench.stats.decision import Decision

MAX_ADVISED_REPEATS = 1000
MAX_ERROR_LENGTH = 200


def explain_comparison(comparison: ComparisonResult, tasks: Sequence[TaskInfo]) -> str:
    """Return the reason for the outcome of a comparison on `tasks`."""
    decision = comparison.decision
    if decision is None:
        if comparison.repeats:
            return "Every run failed, so no strategy is recommended. The warnings list the errors."
        return "No repeat is complete for every strategy, so there is nothing to compare. Resume the study."
    group = next(group for group in comparison.groups if decision.recommended in group)
    if len(comparison.groups) == 1:
        if len(group) > 1:
            return f"{format_list(group)} ran identical trials, and no other strategy has results. Use any of them."
        return f"{group[0]} is the only strategy with results. Add another strategy to get a comparison."
    match decision.outcome:
        case "winner":
            return _explain_winner(comparison, decision, group, tasks)
        case "tie":
            return _explain_tie(comparison, decision, group, tasks)
        case "undecided":
            return _explain_undecided(comparison, decision, tasks)


def explain_dummy_result(tasks: Sequence[TaskInfo], dummy_score: float) -> str:
    """Explain that no strategy beats the dummy predictor. The text includes `dummy_score` if there is one task."""
    detail = f"(test {tasks[0].scoring} {tasks[0].sign * dummy_score:z.3g})" if len(tasks) == 1 else "on any task"
    return (
        f"No strategy beats a dummy predictor that ignores the features {detail}, so none is recommended. "
        "Try other features, more rows, another model or a wider search space."
    )


def format_warning(warning: diagnostics.TaskWarning) -> str:
    """Return the message of a warning, with its remedy if there is one."""
    match warning:
        case diagnostics.FailedRuns(strategy, failed_count, run_count, is_compared, error):
            effect = (
                "A failed run counts as the worst observed score minus the margin."
                if is_compared
                else "It is excluded from the comparison."
            )
            message = f"{strategy} failed in {failed_count} of {format_count(run_count, 'run')}. {effect}"
            return _append_error(message, error)
        case diagnostics.FailedTrials(fractions, error):
            strategies = format_list(f"{name} ({fraction:.0%})" for name, fraction in fractions.items())
            message = f"Many trials failed or timed out for {strategies}. They count against the budget."
            return _append_error(message, error)
        case diagnostics.TruncatedGrid(strategy, truncated_count, run_count):
            return (
                f"The time budget ended before {strategy} finished its grid in {truncated_count} of "
                f"{format_count(run_count, 'run')}, so part of the space was not searched. Use a budget in trials."
            )
        case diagnostics.TooFewRepeats(repeat_count):
            return (
                f"With {format_count(repeat_count, 'repeat')}, differences are hard to distinguish from noise. "
                f"Use at least {diagnostics.MIN_REPEAT_COUNT}."
            )
        case diagnostics.SmallTestSet(row_count):
            return (
                f"The test set has only {format_count(row_count, 'row')}, so one row is {1 / row_count:.1%} of it and "
                "small differences cannot be measured. More data would help more than more repeats."
            )
        case diagnostics.BestValueAtBound(parameter, side, bound, at_bound_count, run_count):
            return (
                f"The best {parameter} is at or near its {side} bound, {bound:g}, in {at_bound_count} of "
                f"{run_count} runs. Widen the range: better values may lie outside it."
            )
        case diagnostics.MixedMachines(repeats):
            return (
                f"The runs of {'repeat' if len(repeats) == 1 else 'repeats'} {format_list(repeats)} were timed on "
                "different machine types, and are excluded from all times."
            )
        case _:
            assert_never(warning)


def format_total_failures(failures: Sequence[diagnostics.TotalFailure]) -> str:
    """Return one line that names each failed task or strategy and its error, or an empty string."""
    sentences = []
    for failure in failures:
        subject = failure.subject
        name = f"strategy {subject}" if isinstance(subject, str) else f"task {format_task_name(subject)}"
        error = _truncate_error(failure.error).removesuffix(".")
        sentences.append(f"Every run of the {name} failed ({format_count(failure.run_count, 'run')}): {error}.")
    return " ".join(sentences)


def _append_error(message: str, error: str) -> str:
    return f"{message} Most frequent error: {_truncate_error(error)}" if error else message


def _truncate_error(error: str) -> str:
    return error if len(error) <= MAX_ERROR_LENGTH else f"{error[:MAX_ERROR_LENGTH]}…"


def _format_criterion(comparison: ComparisonResult, tasks: Sequence[TaskInfo]) -> str:
    """Name the compared score and the sample size."""
    if len(tasks) > 1:
        score = f"mean of {len(tasks)} tasks"
    else:
        score = f"test {tasks[0].scoring}" if tasks[0].has_test_score else f"best {tasks[0].scoring}"
    return f"{score}, {format_count(len(comparison.repeats), 'repeat')}"


def _format_margin(comparison: ComparisonResult, tasks: Sequence[TaskInfo]) -> str:
    return "the margin" if len(tasks) > 1 else f"{comparison.margin:.3g}"


def _explain_winner(
    comparison: ComparisonResult, decision: Decision, group: list[str], tasks: Sequence[TaskInfo]
) -> str:
    criterion = _format_criterion(comparison, tasks)
    sentences = [f"{decision.recommended} is significantly better than every other strategy ({criterion})."]
    differences = decision.differences["mean"].drop([*group, *comparison.dropped])
    if differences.empty:
        sentences.append("The others were dropped early.")
    else:
        unit = " times the margin" if len(tasks) > 1 else ""
        sentences.append(f"It leads the next best, {differences.idxmax()}, by {-differences.max():.3g}{unit}.")
    if len(group) > 1:
        sentences.append(format_identical_strategies(group))
    return " ".join(sentences)


def format_identical_strategies(group: Sequence[str]) -> str:
    """State that the strategies in `group` are compared as one."""
    return f"{format_list(group)} ran identical trials and count as one strategy."


def _explain_tie(comparison: ComparisonResult, decision: Decision, group: list[str], tasks: Sequence[TaskInfo]) -> str:
    name, mean_seconds = decision.recommended, comparison.mean_seconds
    other_seconds = mean_seconds[[other for other in decision.good_enough if other not in group]]
    if other_seconds.empty:
        choice = f"No other strategy is shown to be, but {name} is not significantly better than all of them."
    elif any(math.isnan(mean_seconds[members].min()) for members in comparison.groups):
        choice = f"Their times are not comparable, and {name} has the best mean score."
    else:
        scope = "for one search on each task" if len(tasks) > 1 else "per search"
        basis = " (estimated scikit-learn time)" if any(task.engine == "fast" for task in tasks) else ""
        choice = (
            f"{name} is the fastest of them: {format_duration(mean_seconds[name])} {scope}, "
            f"against {format_duration(other_seconds.max())} for the slowest{basis}."
        )
    return (
        f"{format_list(decision.good_enough)} {'is' if len(decision.good_enough) == 1 else 'are'} within "
        f"{_format_margin(comparison, tasks)} of the best ({_format_criterion(comparison, tasks)}). {choice}"
    )


def _explain_undecided(comparison: ComparisonResult, decision: Decision, tasks: Sequence[TaskInfo]) -> str:
    advice = "More repeats are unlikely to decide the comparison without a wider margin."
    if decision.repeats_needed and decision.repeats_needed <= MAX_ADVISED_REPEATS:
        repeats = format_count(decision.repeats_needed, "repeat")
        advice = f"About {repeats} of every strategy would probably decide the comparison."
    return (
        f"The results are too uncertain to place any strategy within {_format_margin(comparison, tasks)} of the best "
        f"({_format_criterion(comparison, tasks)}). {decision.recommended} has the best mean score so far. {advice}"
    )
