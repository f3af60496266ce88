"""The `tunebench report` command, and the console summary of a study."""

import math
from pathlib import Path

from tunebench.analysis import TaskAnalysis
from tunebench.cli.terminal import format_number, print_line, print_table
from tunebench.executors.machine import compute_worker_count
from tunebench.report.formatting import format_task_name
from tunebench.report.reasons import format_total_failures
from tunebench.report.verdict import format_headline, list_task_headlines
from tunebench.storage import read_study
from tunebench.study.result import Result


def report_study(output_directory: Path) -> None:
    """Regenerate the report of a stored study, and print its summary."""
    result = Result(read_study(output_directory), output_directory)
    result.write_report(compute_worker_count(None, 0))
    print_result(result)


def print_result(result: Result) -> None:
    """Print the total failures, each task's scores, the warnings, the verdicts and the path of the report."""
    analysis, verdict = result.analysis, result.verdict
    if analysis.total_failures:
        print_line(f"Failed: {format_total_failures(analysis.total_failures)}", style="bold red")
    for task_analysis in analysis.tasks:
        _print_task_scores(task_analysis)
    print_line()
    for warning in verdict.doubts:
        print_line(f"Warning: {warning}", style="yellow")
    for headline, reason in list_task_headlines(analysis, verdict):
        print_line(f"{headline} {reason}")
    scope = " over all tasks" if len(verdict.tasks) > 1 else ""
    status = " (partial study)" if verdict.partial else ""
    print_line(f"Verdict{scope}{status}. {format_headline(verdict)}.", style="bold")
    print_line(verdict.reason)
    print_line(f"Report: {Path(result.output_directory or '') / 'report.html'}")


def _print_task_scores(analysis: TaskAnalysis) -> None:
    task = analysis.task
    titles = {"best_score": "validation", "test_score": "test"} if task.has_test_score else {"best_score": "best"}
    rows = [
        [
            row["strategy"],
            *(format_number(task.sign * row[column]) for column in titles),
            format_number(row["wall_seconds"], 2),
        ]
        for row in analysis.summary.to_dict("records")
    ]
    print_line(f"\n{format_task_name(task)}: {task.scoring}", style="bold")
    print_table(["strategy", *titles.values(), "seconds"], rows)
    if not math.isnan(analysis.dummy_score):
        print_line(f"A dummy predictor scores {format_number(task.sign * analysis.dummy_score)} on the test set.")
