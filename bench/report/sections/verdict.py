"""The first section of the report: the verdict and the warnings."""

from tunebench.analysis import StudyAnalysis
from tunebench.records import Plan
from tunebench.report.blocks import Block, Bullets, Callout, Heading, Paragraph
from tunebench.report.formatting import format_count, format_task_name
from tunebench.report.reasons import format_total_failures
from tunebench.report.verdict import Verdict, format_headline, list_task_headlines

PARTIAL_STUDY_TEXT = (
    "Only the repeats that every strategy has finished are compared, so the verdict may change. "
    "Run the same command to resume the study."
)


def build_verdict_section(plan: Plan, analysis: StudyAnalysis, verdict: Verdict) -> list[Block]:
    """Return the total failures, the verdict over all tasks, the verdict on each task, and the warnings."""
    blocks: list[Block] = []
    if analysis.total_failures:
        blocks.append(Callout("Failed", format_total_failures(analysis.total_failures)))
    blocks.append(Callout(format_headline(verdict), verdict.reason))
    if verdict.partial:
        blocks.append(Paragraph(PARTIAL_STUDY_TEXT, "This study is partial."))
    blocks.append(Paragraph(_describe_plan(plan)))
    if task_headlines := list_task_headlines(analysis, verdict):
        items = [Paragraph(reason, headline) for headline, reason in task_headlines]
        blocks += [Heading("For each task", 3), Bullets(items)]
    if verdict.doubts:
        blocks += [Heading("Warnings", 3), Bullets([Paragraph(warning) for warning in verdict.doubts])]
    return blocks


def _describe_plan(plan: Plan) -> str:
    strategies = "One strategy" if len(plan.strategies) == 1 else f"{len(plan.strategies)} strategies"
    tasks = format_task_name(plan.tasks[0]) if len(plan.tasks) == 1 else f"{len(plan.tasks)} tasks"
    repeats = f"{'up to ' if plan.until_decided else ''}{format_count(plan.repeats, 'repeat')}"
    return (
        f"{strategies} ran on {tasks}, with a budget of {plan.budget} per search and {repeats}. "
        "Each repeat has its own random seed. The margin is the smallest score difference of practical importance."
    )
