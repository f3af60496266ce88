"""Running experiments and writing their pages."""

from collections.abc import Callable
from pathlib import Path

from tunebench.exceptions import create_unknown_name_error
from tunebench.report import write_pages
from tunebench.report.blocks import FIGURE_DIRECTORY
from tunebench.report.markdown import render_markdown_page
from tunebench.report.output_directory import PAGE_NAMES, check_replaceable, create_writable_directory, write_files
from tunebench.reproduce import EXPERIMENTS
from tunebench.reproduce.pages import build_experiment_page, build_index_page
from tunebench.reproduce.records import ExperimentConfig, ExperimentResult
from tunebench.runtime.isolation import limit_threads, suppress_diagnostics

INDEX_NAME = "README.md"


def run_experiments(
    selected_name: str | None,
    config: ExperimentConfig,
    output_directory: Path,
    command: str,
    *,
    on_start: Callable[[str], None],
    on_result: Callable[[str, ExperimentResult], None],
) -> Path | None:
    """Run one experiment or all of them, and write the pages of each to a subdirectory with its name.

    Args:
        selected_name: The experiment to run, or None to run all and write the index page.
        config: The settings of the experiments.
        output_directory: The directory of the index page and the subdirectories.
        command: The command line that the index page quotes.
        on_start: Called with the name of each experiment before it runs.
        on_result: Called with the name and the result of each experiment, before its pages are written.

    Returns:
        The path of the index page, or None if `selected_name` is given.

    Raises:
        ConfigError: If `selected_name` is unknown.
        StorageError: If a directory is not writable, or a page would replace an edited or unrelated file. Both are
            checked before the first experiment runs.
    """
    if selected_name is None:
        check_replaceable(output_directory, [INDEX_NAME])
        create_writable_directory(output_directory)
    elif selected_name not in EXPERIMENTS:
        raise create_unknown_name_error("experiment", selected_name, EXPERIMENTS)
    names = list(EXPERIMENTS) if selected_name is None else [selected_name]
    for name in names:
        check_replaceable(output_directory / name, [*PAGE_NAMES, f"{FIGURE_DIRECTORY}/*.svg"])
        create_writable_directory(output_directory / name)

    results = {}
    for name in names:
        on_start(name)
        with suppress_diagnostics(), limit_threads():
            results[name] = EXPERIMENTS[name](config)
        on_result(name, results[name])
        write_pages(build_experiment_page(results[name]), output_directory / name)
    if selected_name is not None:
        return None
    index_page = render_markdown_page(build_index_page(results, command, config.repeat_count))
    # Any figures directly in `output_directory` belong to a study that shares it.
    write_files(output_directory, {INDEX_NAME: index_page}, delete_stale_figures=False)
    return output_directory / INDEX_NAME
