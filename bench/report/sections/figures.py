"""The report's figures and their captions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from tunebench.analysis import StudyAnalysis, TaskAnalysis
from tunebench.analysis.comparison import ComparisonResult
from tunebench.analysis.landscape import MAX_POINT_COUNT
from tunebench.report.blocks import SvgFigure
from tunebench.report.figures import convergence, intervals, space, time
from tunebench.report.files import ALL_TASKS, FigureTopic, format_figure_name
from tunebench.report.formatting import format_count, format_list, format_task_name
from tunebench.report.scale import ScoreFormat, get_score_format
from tunebench.report.style import PlotStyle, render_svg, truncate_label

MAX_HISTOGRAM_COUNT = 12
MAX_SUBJECT_LENGTH = 32


@dataclass(frozen=True)
class FigureBuilder:
    """Renders the figures of one subject: a task, or all tasks. `section_number` makes their file names unique."""

    section_number: int
    subject: str
    styles: Mapping[str, PlotStyle]

    def build_figure(self, topic: FigureTopic, caption: str, plot: Callable[..., Figure], *args: object) -> SvgFigure:
        """Render `plot(title, *args, styles)`."""
        name = format_figure_name(self.section_number, self.subject, topic)
        title = f"{topic}: {truncate_label(self.subject, MAX_SUBJECT_LENGTH)}"
        return SvgFigure(name, caption, render_svg(plot, title, *args, self.styles))


def build_overview_figures(analysis: StudyAnalysis, styles: Mapping[str, PlotStyle]) -> list[SvgFigure]:
    """Render the differences and the ranks over all tasks."""
    builder = FigureBuilder(0, ALL_TASKS, styles)
    caption = (
        "Mean rank within a repeat, over all tasks (marker) and on each task (ticks). "
        "Ranks ignore the size of a difference."
    )
    return [
        *_build_difference_figures(builder, analysis.comparison, ScoreFormat("margins", 1, analysis.comparison.margin)),
        builder.build_figure("Ranks", caption, intervals.plot_ranks, analysis.ranks, analysis.mean_ranks),
    ]


def build_task_figures(section_number: int, analysis: TaskAnalysis, styles: Mapping[str, PlotStyle]) -> list[SvgFigure]:
    """Render all figures of a task that has results."""
    builder = FigureBuilder(section_number, format_task_name(analysis.task), styles)
    score_format = get_score_format(analysis.task, analysis.comparison.margin)
    summary = analysis.summary.set_index("strategy").loc[analysis.results.compared_strategies]
    return [
        *_build_difference_figures(builder, analysis.comparison, score_format),
        *_build_score_figures(builder, analysis, summary, score_format),
        *_build_time_figures(builder, analysis, summary, score_format),
        *build_convergence_figures(section_number, analysis, styles),
        *_build_space_figures(builder, analysis, score_format),
    ]


def build_convergence_figures(
    section_number: int, analysis: TaskAnalysis, styles: Mapping[str, PlotStyle]
) -> list[SvgFigure]:
    """Render a task's convergence curves, if it has any."""
    if not analysis.curves_by_trial:
        return []
    task = analysis.task
    quantity = f"Mean best {'validation score' if task.has_test_score else task.scoring} so far"
    if task.optimum is not None:
        quantity = "Geometric mean of the regret (the distance from the best value so far to the optimum)"
    band_scope = " for the best three" if len(analysis.curves_by_trial) > convergence.MAX_BAND_COUNT else ""
    caption = (
        f"{quantity}, with 95% confidence bands{band_scope}. "
        "A curve starts when all its runs have a score, and may start outside the axis range."
    )
    builder = FigureBuilder(section_number, format_task_name(task), styles)
    plot_data = (analysis.curves_by_trial, analysis.curves_by_time, analysis.untuned_scores["best_score"])
    score_format = get_score_format(task, analysis.comparison.margin)
    return [builder.build_figure("Convergence", caption, convergence.plot_convergence, *plot_data, score_format)]


def _build_difference_figures(
    builder: FigureBuilder, comparison: ComparisonResult, score_format: ScoreFormat
) -> list[SvgFigure]:
    if comparison.decision is None or len(comparison.groups) < 2:
        return []
    caption = f"Difference from the best mean, paired over {format_count(len(comparison.repeats), 'repeat')}. "
    caption += (
        "A strategy is within the margin of the best if no part of its interval is worse than the dashed line. "
        "It is significantly worse if its whole interval is worse than zero."
        if len(comparison.repeats) > 1
        else "One repeat gives no intervals."
    )
    if comparison.dropped:
        caption += f" Dropped strategies are omitted: {format_list(comparison.dropped)}."
    differences = comparison.decision.differences.drop(list(comparison.dropped))
    return [builder.build_figure("Differences", caption, intervals.plot_differences, differences, score_format)]


def _build_score_figures(
    builder: FigureBuilder, analysis: TaskAnalysis, summary: pd.DataFrame, score_format: ScoreFormat
) -> list[SvgFigure]:
    if not analysis.task.has_test_score:
        return []
    caption = (
        "Means with 95% confidence intervals. These include the variance between splits, which paired differences "
        "remove. A validation score better than the test score indicates overfitting to the folds. "
        "The test score can be better because the refit uses more rows."
    )
    untuned_score = analysis.untuned_scores["test_score"]
    return [builder.build_figure("Scores", caption, intervals.plot_scores, summary, untuned_score, score_format)]


def _build_time_figures(
    builder: FigureBuilder, analysis: TaskAnalysis, summary: pd.DataFrame, score_format: ScoreFormat
) -> list[SvgFigure]:
    timed_summary = summary[summary["plain_seconds"] > 0]
    if timed_summary.empty:
        return []
    task = analysis.task
    column, quantity = analysis.results.decision_column, "Test score" if task.has_test_score else f"Best {task.scoring}"
    if task.optimum is not None:
        column, quantity = "regret", "Final regret"
    plot_data = (intervals.select_estimates(timed_summary, column), timed_summary["plain_seconds"], score_format)
    score_caption = f"{quantity}, with its 95% confidence interval, against the time per search."
    time_caption = "Evaluation time and optimiser overhead per search, with the 95% confidence interval of their sum."
    return [
        builder.build_figure("Score and time", score_caption, time.plot_score_against_time, *plot_data),
        builder.build_figure("Time", time_caption, time.plot_time_breakdown, timed_summary),
    ]


def _build_space_figures(builder: FigureBuilder, analysis: TaskAnalysis, score_format: ScoreFormat) -> list[SvgFigure]:
    if (landscape := analysis.landscape) is not None:
        caption = (
            "Each strategy's trials in the first repeat. The background is the score of the nearest trials of all "
            "runs, so it is coarse where trials are sparse. The worst scores share the darkest shade."
        )
        if any(len(points) == MAX_POINT_COUNT for points in landscape.points.values()):
            caption += f" Longer runs are subsampled to {MAX_POINT_COUNT} trials."
        return [builder.build_figure("Landscape", caption, space.plot_landscape, landscape, score_format)]
    histograms = analysis.trial_histograms
    if not histograms:
        return []
    caption = "Distribution of each strategy's trials along each parameter. A stronger colour means more trials."
    if len(histograms) > MAX_HISTOGRAM_COUNT:
        caption += f" Only the first {MAX_HISTOGRAM_COUNT} parameters are shown."
    return [builder.build_figure("Trials", caption, space.plot_trial_histograms, histograms[:MAX_HISTOGRAM_COUNT])]
