"""From a study's tables to comparisons and summary tables. This package does no I/O and writes no prose."""

from tunebench.analysis.pending_runs import list_pending_runs
from tunebench.analysis.study_analysis import StudyAnalysis, TaskAnalysis, analyse_study

__all__ = ["StudyAnalysis", "TaskAnalysis", "analyse_study", "list_pending_runs"]
