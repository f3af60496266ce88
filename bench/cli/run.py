"""The console output of `tunebench run`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tunebench.cli.preflight import run_preflight_checks
from tunebench.cli.progress import ProgressCallback
from tunebench.cli.report import print_result
from tunebench.cli.terminal import print_line
from tunebench.runtime.isolation import suppress_diagnostics
from tunebench.study.build import build_study
from tunebench.study.execution import run_study, validate_study
from tunebench.study.options import read_options
from tunebench.study.output_directory import choose_output_directory

EXIT_FAILED_RUNS = 1


def run_study_command(study_file: Path | None, overrides: Mapping[str, Any], command: str) -> int:
    """Run the study that `study_file` and `overrides` configure, print its result, and return the exit status."""
    with suppress_diagnostics():
        options = read_options(study_file, overrides)
        study = build_study(options, command, study_file)
        tasks = validate_study(study)
        run_preflight_checks(study, tasks, is_confirmed=options.yes or options.scheduler is not None)
        output_directory, notice = (options.out, "") if options.out else choose_output_directory(study)
        if notice:
            print_line(notice, stderr=True)
        with ProgressCallback() as progress:
            result = run_study(study, tasks, output_directory, options.scheduler, progress)
        print_result(result)
        return EXIT_FAILED_RUNS if result.analysis.total_failures else 0
