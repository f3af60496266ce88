"""Assembly of a study's report from its sections."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import joblib

from tunebench.analysis import StudyAnalysis
from tunebench.records import StoredStudy
from tunebench.report.blocks import Block, Gallery, Heading, Paragraph, collect_figures
from tunebench.report.files import format_csv
from tunebench.report.html import render_html_fragment, render_html_page
from tunebench.report.markdown import render_markdown_page
from tunebench.report.output_directory import TABLE_NAMES, write_files
from tunebench.report.sections.evidence import build_overview_section, build_task_section
from tunebench.report.sections.figures import build_convergence_figures
from tunebench.report.sections.method import build_method_section, build_usage_section
from tunebench.report.sections.verdict import build_verdict_section
from tunebench.report.style import PlotStyle, assign_plot_styles
from tunebench.report.verdict import Verdict, build_verdict

TITLE = "Which tuning method should I use?"
MIN_TASKS_PER_WORKER = 5
"""A worker's imports take as long as rendering the figures of several tasks."""


def write_report(study: StoredStudy, analysis: StudyAnalysis, output_directory: Path, n_jobs: int = 1) -> None:
    """Write the CSV files, `verdict.json`, both pages and the figures, and delete an earlier report's stale figures.

    Args:
        study: The stored tables.
        analysis: The analysis of `study`.
        output_directory: Directory to write to.
        n_jobs: Maximum number of processes that render figures.

    Raises:
        StorageError: If a file cannot be written, or would replace one that is not part of a report.
    """
    plan, verdict, styles = study.plan, build_verdict(analysis), assign_plot_styles(study.plan.strategies)
    verdict_json = json.dumps(asdict(verdict), indent=2, allow_nan=False) + "\n"
    tables = [*map(format_csv, (study.trials, study.runs, analysis.summary)), verdict_json]
    blocks: list[Block] = [
        Heading(TITLE, 1),
        *build_verdict_section(plan, analysis, verdict),
        *build_overview_section(plan, analysis, styles),
        *_build_task_sections(analysis, verdict, styles, n_jobs),
        *build_method_section(plan, analysis),
        *build_usage_section(plan, analysis, verdict),
    ]
    write_files(output_directory, dict(zip(TABLE_NAMES, tables, strict=True)) | _render_pages(blocks))


def write_pages(blocks: Sequence[Block], output_directory: Path) -> None:
    """Write `blocks` as `report.html` and `report.md`, with their figures in `figures/`."""
    write_files(output_directory, _render_pages(blocks))


def render_notebook_html(study: StoredStudy, analysis: StudyAnalysis) -> str:
    """Return an HTML fragment with the verdict, the tasks' notes and the convergence curves."""
    styles = assign_plot_styles(study.plan.strategies)
    figures = [
        figure
        for section_number, task_analysis in enumerate(analysis.tasks, 1)
        for figure in build_convergence_figures(section_number, task_analysis, styles)
    ]
    notes = [Paragraph(note) for task in study.plan.tasks for note in task.notes]
    verdict_blocks = build_verdict_section(study.plan, analysis, build_verdict(analysis))
    return render_html_fragment([*verdict_blocks, *notes, Gallery(figures)])


def _build_task_sections(
    analysis: StudyAnalysis, verdict: Verdict, styles: Mapping[str, PlotStyle], n_jobs: int
) -> list[Block]:
    worker_count = max(min(n_jobs, len(analysis.tasks) // MIN_TASKS_PER_WORKER), 1)
    with joblib.parallel_config("loky", idle_worker_timeout=1):
        sections = joblib.Parallel(worker_count)(
            joblib.delayed(build_task_section)(index + 1, task_analysis, verdict.tasks[index], styles)
            for index, task_analysis in enumerate(analysis.tasks)
        )
    return [block for section in sections for block in section]


def _render_pages(blocks: Sequence[Block]) -> dict[str, str]:
    figures = {figure.path: figure.svg for figure in collect_figures(blocks)}
    return figures | {"report.md": render_markdown_page(blocks), "report.html": render_html_page(blocks)}
