"""The console output of `tunebench reproduce`."""

from collections.abc import Iterable
from pathlib import Path

from tunebench.cli.terminal import print_line, print_table
from tunebench.report.blocks import Paragraph
from tunebench.reproduce import pages
from tunebench.reproduce.records import ExperimentConfig, ExperimentResult
from tunebench.reproduce.runner import run_experiments
from tunebench.study.settings import Settings


def reproduce_experiments(
    name: str | None, full: bool, data_dir: Path | None, n_jobs: int | None, output_directory: Path, command: str
) -> None:
    """Run the experiment `name`, or all if it is None, and print the results and the paths of the pages."""

    def print_start(experiment_name: str) -> None:
        print_line(f"Running {experiment_name} ...", stderr=True)

    def print_result(experiment_name: str, result: ExperimentResult) -> None:
        _print_experiment(result)
        print_line(f"Page: {output_directory / experiment_name / 'report.html'}\n")

    config = ExperimentConfig(full, data_dir, Settings.parse({"jobs": n_jobs}).jobs)
    index_path = run_experiments(name, config, output_directory, command, on_start=print_start, on_result=print_result)
    if index_path is not None:
        print_line(f"Index: {index_path}")


def _print_experiment(result: ExperimentResult) -> None:
    print_line(result.title, style="bold")
    print_line(f"{result.description}\n")
    table = pages.build_measurement_table(result.measurements)
    print_table(table.header, table.rows)
    print_line(f"\n{pages.summarise_agreement(result.measurements)}.")
    _print_paragraphs([*pages.build_notes(result), *pages.build_caveats(result)])
    print_line(pages.CLAIM_HEADING, style="bold")
    print_line(result.claim_method)
    _print_paragraphs(pages.build_claim_paragraphs(result))


def _print_paragraphs(paragraphs: Iterable[Paragraph]) -> None:
    for paragraph in paragraphs:
        print_line(f"{paragraph.lead} {paragraph.text}")
    print_line()
