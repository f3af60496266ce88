"""The result of a study."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from tunebench.analysis import StudyAnalysis, analyse_study
from tunebench.exceptions import ConfigError, StorageError
from tunebench.records import StoredStudy
from tunebench.report.reasons import format_total_failures
from tunebench.report.verdict import Verdict, build_verdict
lazy from tunebench.report import render_notebook_html, write_report


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The tables and the verdict of a study, as returned by `compare`, `compare_function` and `load`.

    Scores are greater-is-better, so a loss is negated. In a notebook, a result displays its verdict and figures.

    Attributes:
        stored: The plan and the tables of the study.
        output_directory: The directory where the study is stored, or None if it is only in memory.
    """

    stored: StoredStudy
    output_directory: Path | None = None

    @property
    def trials(self) -> pd.DataFrame:
        """One row per trial, as in `trials.csv`. It includes the trials of unfinished runs."""
        return self.stored.trials

    @property
    def runs(self) -> pd.DataFrame:
        """One row per finished run, as in `runs.csv`."""
        return self.stored.runs

    @property
    def summary(self) -> pd.DataFrame:
        """One row per task and strategy, with confidence intervals, as in `summary.csv`."""
        return self.analysis.summary

    @cached_property
    def verdict(self) -> Verdict:
        """The recommendation, with the keys of `verdict.json` as attributes. `verdict.tasks` has one per task."""
        return build_verdict(self.analysis)

    @cached_property
    def analysis(self) -> StudyAnalysis:
        """The full analysis that the report is rendered from. It is computed on first access."""
        return analyse_study(self.stored)

    def write_report(self, n_jobs: int = 1) -> None:
        """Write the CSV files, `verdict.json` and both reports to `output_directory`.

        Args:
            n_jobs: Maximum number of processes that render figures.

        Raises:
            ConfigError: If the study has no output directory.
            StorageError: If the directory is not writable, or a file would be overwritten that tunebench did not write.
        """
        if self.output_directory is None:
            raise ConfigError("This study has no output directory. Pass `out` to `compare` or `compare_function`.")
        try:
            write_report(self.stored, self.analysis, self.output_directory, n_jobs)
        except OSError as error:
            raise StorageError(
                f"Cannot write the report in {self.output_directory}: {error.strerror}. "
                "The trials are stored, and `tunebench report` writes the report from them."
            ) from error

    def __repr__(self) -> str:
        failures = format_total_failures(self.analysis.total_failures)
        sentences: tuple[str, ...] = (failures, f"{self.verdict.outcome}.", self.verdict.reason)
        sentences += tuple(dict.fromkeys(note for task in self.stored.plan.tasks for note in task.notes))
        return f"<tunebench result: {' '.join(filter(None, sentences))}>"

    def _repr_html_(self) -> str:
        return render_notebook_html(self.stored, self.analysis)
