"""The sections with the evidence: over all tasks, and for each task."""

import math
from collections.abc import Iterator, Mapping

from tunebench.analysis import StudyAnalysis, TaskAnalysis
from tunebench.analysis.curves import REFERENCE_STRATEGY
from tunebench.analysis.summary import Estimate
from tunebench.records import Axis, Plan, TaskInfo
from tunebench.report.blocks import Block, Bullets, Gallery, Heading, Paragraph
from tunebench.report.formatting import format_count, format_list, format_task_name
from tunebench.report.reasons import format_identical_strategies
from tunebench.report.scale import ScoreFormat, get_score_format
from tunebench.report.sections.figures import build_overview_figures, build_task_figures
from tunebench.report.sections.tables import build_cost_table, build_score_table
from tunebench.report.style import PlotStyle
from tunebench.report.verdict import TaskVerdict


def build_overview_section(plan: Plan, analysis: StudyAnalysis, styles: Mapping[str, PlotStyle]) -> list[Block]:
    """Return the comparison over all tasks, or no blocks if fewer than two tasks have results."""
    if len(analysis.compared_tasks) < 2:
        return []
    text = (
        "Each score is divided by its task's margin, then averaged over tasks within each repeat. "
        "A difference of 1 therefore equals the margin. Times are the sum of one search on each task."
    )
    if plan.until_decided:
        text += " Only the repeats that every strategy finished on every task are included."
    return [Heading("Over all tasks"), Paragraph(text), Gallery(build_overview_figures(analysis, styles))]


def build_task_section(
    section_number: int, analysis: TaskAnalysis, verdict: TaskVerdict, styles: Mapping[str, PlotStyle]
) -> list[Block]:
    """Return one task's description, findings, tables and figures."""
    task = analysis.task
    blocks: list[Block] = [
        Heading(format_task_name(task)),
        Paragraph(" ".join(filter(None, [_describe_task(task), *task.notes]))),
    ]
    if task.credit:
        blocks.append(Paragraph(task.credit, "Source."))
    if not analysis.results.compared_strategies:
        return [*blocks, Paragraph(verdict.reason)]
    score_format = get_score_format(task, analysis.comparison.margin)
    findings = [
        *_describe_validation_leader(analysis, score_format),
        *_describe_budget_leaders(analysis),
        *_describe_unused_budget(analysis),
        *_describe_identical_strategies(analysis),
        *_describe_dropped_strategies(analysis),
    ]
    repeats = format_count(len(analysis.results.complete_repeats), "repeat")
    return [
        *blocks,
        *([Bullets(findings)] if findings else []),
        Paragraph(f"Means over {repeats}, with 95% confidence intervals; {score_format.direction}.", "Scores."),
        build_score_table(analysis, verdict, score_format),
        Paragraph(_describe_cost_table(analysis), "Costs."),
        build_cost_table(analysis),
        Gallery(build_task_figures(section_number, analysis, styles)),
    ]


def _describe_task(task: TaskInfo) -> str:
    sentences = ["An objective function."]
    if task.has_dataset:
        data = f"{format_count(task.rows, 'row')} and {format_count(task.features, 'feature')}"
        test_set = f", with a test set of {format_count(task.test_rows, 'row')}" if task.has_test_score else ""
        sentences = [
            f"{task.kind.capitalize()} on {data}{test_set}.",
            f"Metric: {task.scoring}, validated on {format_count(task.folds, 'fold')}.",
        ]
    space = "; or ".join(", ".join(map(_format_axis, branch)) for branch in task.space)
    sentences.append(f"Search space: {space}.")
    if task.optimum is not None:
        sentences.append(f"The optimum is {task.sign * task.optimum:z.6g}.")
    return " ".join(sentences)


def _format_axis(axis: Axis) -> str:
    if axis.kind == "choice":
        return f"{axis.name} ({format_list(axis.choices)})"
    return f"{axis.name} ({axis.low:g} to {axis.high:g}{', log scale' if axis.log else ''})"


def _describe_validation_leader(analysis: TaskAnalysis, score_format: ScoreFormat) -> Iterator[Paragraph]:
    comparison = analysis.validation_comparison
    if comparison.decision is None:
        return
    leader, *other_contenders = comparison.decision.contenders
    if analysis.gain_over_others is not None:
        others = "Every other strategy is significantly worse."
        if other_contenders:
            others = f"Not significantly worse: {format_list(other_contenders)}."
        repeats = format_count(len(comparison.repeats), "repeat")
        yield Paragraph(f"{leader}, over {repeats}. {others}", "Best validation score.")
        text = _format_gain(leader, "the mean of the others", analysis.gain_over_others, score_format)
        yield Paragraph(text, "Gain over other strategies.")
    if analysis.gain_over_defaults is not None:
        text = _format_gain(leader, "the default parameters", analysis.gain_over_defaults, score_format)
        yield Paragraph(text, "Gain over default parameters.")


def _format_gain(strategy: str, baseline: str, gain: Estimate, score_format: ScoreFormat) -> str:
    """State a difference in test score. Its significance is stated only if it has a confidence interval."""
    if gain.low == gain.high == 0:
        return f"On the test set, {strategy} scores the same as {baseline}."
    magnitude, significance = score_format.format_value(abs(gain.mean)), ""
    if gain.high > gain.low:
        magnitude += f" ± {score_format.format_value(gain.high - gain.mean)}"
        significance = " (significant)" if gain.low > 0 or gain.high < 0 else " (not significant)"
    direction = "better" if gain.mean >= 0 else "worse"
    return f"On the test set, {strategy} is {magnitude} {direction} than {baseline}{significance}."


def _describe_budget_leaders(analysis: TaskAnalysis) -> Iterator[Paragraph]:
    results = analysis.results
    if len(results.compared_strategies) < 2:
        return
    leaders = [f"{format_list(names)} at {fraction:.0%}" for fraction, names in analysis.leaders.items() if names]
    text = f"{'; '.join(leaders)}. This compares mean best scores, without a significance test."
    if any(map(results.is_grid, results.plan.strategies)):
        text += " A grid counts only when it is complete."
    yield Paragraph(text, "Leader by budget used.")


def _describe_unused_budget(analysis: TaskAnalysis) -> Iterator[Paragraph]:
    trial_budget = analysis.results.plan.budget.to_trial_count(analysis.task.folds)
    if trial_budget is None:
        return
    costs = analysis.summary.set_index("strategy").query("failed_runs == 0")["cost"]
    unused_counts = {str(name): trial_budget - cost for name, cost in costs.items() if trial_budget - cost >= 1}
    if unused_counts:
        strategies = format_list(f"{name} left {count:.3g}" for name, count in unused_counts.items())
        text = f"Of {trial_budget:g} trials, {strategies}."
        if any(map(analysis.results.is_grid, unused_counts)):
            text += " A grid search uses the largest complete grid that fits the budget."
        yield Paragraph(text, "Unused budget.")


def _describe_identical_strategies(analysis: TaskAnalysis) -> Iterator[Paragraph]:
    for group in analysis.comparison.groups:
        if len(group) > 1:
            yield Paragraph(format_identical_strategies(group), "Identical strategies.")


def _describe_dropped_strategies(analysis: TaskAnalysis) -> Iterator[Paragraph]:
    dropped = analysis.comparison.dropped
    clauses = [
        f"{', '.join(name for name in dropped if dropped[name] == count)} after {format_count(count, 'repeat')}"
        for count in sorted(set(dropped.values()))
    ]
    if clauses:
        text = (
            f"Significantly worse, and stopped early: {'; '.join(clauses)}. The verdict and the differences use "
            f"{format_count(len(analysis.comparison.repeats), 'repeat')} of the remaining strategies. The rest of "
            f"this section uses the {len(analysis.results.complete_repeats)} that every strategy finished."
        )
        yield Paragraph(text, "Dropped.")


def _describe_cost_table(analysis: TaskAnalysis) -> str:
    text = "Means per search. Times exclude failed runs."
    if analysis.task.engine == "fast":
        text += (
            " This task ran on the fast engine. Its scikit-learn time is estimated from folds timed on both engines, "
            "and the verdict and the time to match use that estimate."
        )
    if not analysis.cost_to_match.empty and not math.isnan(analysis.cost_to_match["trials"].max()):
        text += (
            f" A strategy matches {REFERENCE_STRATEGY} when its mean best score reaches the final one of "
            f"{REFERENCE_STRATEGY}. It saves time when one trial takes longer than its break-even trial time."
        )
    return text
