"""The verdict: which strategy to use, why, and with which warnings. `verdict.json` serialises these records."""

from dataclasses import dataclass, replace

from tunebench.analysis import StudyAnalysis, TaskAnalysis
from tunebench.analysis.comparison import ComparisonResult
from tunebench.report.formatting import format_list, format_task_name
from tunebench.report.reasons import explain_comparison, explain_dummy_result, format_warning
from tunebench.stats.decision import Outcome

EXCLUDED_TASK_WARNING = "No results, so it is excluded from the verdict over all tasks."


@dataclass(frozen=True)
class BaseVerdict:
    """The fields of a verdict on one task or on all tasks.

    Attributes:
        outcome: "winner", "tie" or "undecided".
        recommended: The winner, the fastest strategy of a tie, or the best mean so far. It is None if there are no
            results, or if no strategy beats a dummy predictor.
        contenders: The strategies that are not significantly worse than another.
        good_enough: The strategies that are within `margin` of the best.
        reason: Explanation of the outcome.
        doubts: Warnings about the comparison.
        partial: Whether the study has pending runs.
        margin: Smallest score difference of practical importance. Over several tasks, the unit is each task's margin.
        repeats: Number of repeats that the outcome is based on.
        repeats_needed: Total number of repeats likely to decide an undecided comparison, or None.
    """

    outcome: Outcome
    recommended: str | None
    contenders: list[str]
    good_enough: list[str]
    reason: str
    doubts: list[str]
    partial: bool
    margin: float
    repeats: int
    repeats_needed: int | None


@dataclass(frozen=True)
class TaskVerdict(BaseVerdict):
    """The verdict on one task. `dropped` gives the number of repeats at which `until_decided` dropped a strategy."""

    dataset: str
    model: str
    dropped: dict[str, int]


@dataclass(frozen=True)
class Verdict(BaseVerdict):
    """The verdict over all tasks, with the verdict on each in `tasks`."""

    tasks: list[TaskVerdict]


def build_verdict(analysis: StudyAnalysis) -> Verdict:
    """Build the verdict over all tasks and on each task."""
    task_verdicts = [_build_task_verdict(task_analysis) for task_analysis in analysis.tasks]
    is_partial = any(verdict.partial for verdict in task_verdicts)
    warnings = _merge_warnings(analysis, task_verdicts)
    verdict = _build_base_verdict(analysis.comparison, analysis.compared_tasks, warnings, is_partial)
    return Verdict(**vars(verdict), tasks=task_verdicts)


def format_headline(verdict: BaseVerdict) -> str:
    """Summarise a verdict in a few words, such as "Winner: use optuna"."""
    if verdict.recommended is None:
        return "Undecided: no recommendation"
    if verdict.outcome == "undecided":
        return f"Undecided: {verdict.recommended} leads so far"
    return f"{verdict.outcome.capitalize()}: use {verdict.recommended}"


def list_task_headlines(analysis: StudyAnalysis, verdict: Verdict) -> list[tuple[str, str]]:
    """Return each task's name and headline, with its reason. The list is empty for a study of one task."""
    if len(analysis.tasks) == 1:
        return []
    return [
        (f"{format_task_name(task_analysis.task)}. {format_headline(task_verdict)}.", task_verdict.reason)
        for task_analysis, task_verdict in zip(analysis.tasks, verdict.tasks, strict=True)
    ]


def _build_task_verdict(analysis: TaskAnalysis) -> TaskVerdict:
    task, comparison = analysis.task, analysis.comparison
    verdict = _build_base_verdict(
        comparison, [analysis], [*map(format_warning, analysis.warnings)], analysis.is_partial
    )
    return TaskVerdict(**vars(verdict), dataset=task.dataset, model=task.model, dropped=dict(comparison.dropped))


def _build_base_verdict(
    comparison: ComparisonResult, task_analyses: list[TaskAnalysis], warnings: list[str], is_partial: bool
) -> BaseVerdict:
    tasks, decision = [analysis.task for analysis in task_analyses], comparison.decision
    undecided = BaseVerdict(
        outcome="undecided",
        recommended=None,
        contenders=[] if decision is None else list(decision.contenders),
        good_enough=[],
        reason=explain_comparison(comparison, tasks),
        doubts=warnings,
        partial=is_partial,
        margin=comparison.margin,
        repeats=len(comparison.repeats),
        repeats_needed=None,
    )
    if decision is None:
        return undecided
    if all(analysis.fails_to_beat_dummy for analysis in task_analyses):
        return replace(undecided, reason=explain_dummy_result(tasks, task_analyses[0].dummy_score))
    return replace(
        undecided,
        outcome=decision.outcome,
        recommended=decision.recommended,
        good_enough=list(decision.good_enough),
        repeats_needed=decision.repeats_needed,
    )


def _merge_warnings(analysis: StudyAnalysis, task_verdicts: list[TaskVerdict]) -> list[str]:
    """List each distinct warning once, prefixed with its tasks unless it applies to all."""
    task_names_by_warning: dict[str, list[str]] = {}
    for task_analysis, verdict in zip(analysis.tasks, task_verdicts, strict=True):
        is_excluded = analysis.compared_tasks and task_analysis not in analysis.compared_tasks
        for warning in verdict.doubts + ([EXCLUDED_TASK_WARNING] if is_excluded else []):
            task_names_by_warning.setdefault(warning, []).append(format_task_name(task_analysis.task))
    return [
        warning if len(names) == len(analysis.tasks) else f"{format_list(names)}: {warning}"
        for warning, names in task_names_by_warning.items()
    ]
