"""The analysis of each task and of a whole study. Each part is computed on first access."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from tunebench.analysis import curves
from tunebench.analysis.comparison import (
    ComparisonResult,
    compare_across_tasks,
    compare_on_task,
    compare_validation_scores,
)
from tunebench.analysis.diagnostics import TaskWarning, TotalFailure, collect_warnings, find_total_failures
from tunebench.analysis.landscape import Landscape, TrialHistogram, compute_trial_histograms, estimate_landscape
from tunebench.analysis.pending_runs import list_pending_task_runs
from tunebench.analysis.results import TaskResults, split_results_by_task
from tunebench.analysis.summary import (
    Estimate,
    estimate_mean,
    fails_to_beat_dummy,
    get_dummy_scores,
    get_untuned_scores,
    summarise_task,
)
from tunebench.records import StoredStudy, TaskInfo


@dataclass(frozen=True, eq=False)
class TaskAnalysis:
    """The analysis of one task. Except in `comparison`, scores come from the repeats that every strategy finished."""

    results: TaskResults

    @property
    def task(self) -> TaskInfo:
        """The description of the task."""
        return self.results.task

    @cached_property
    def comparison(self) -> ComparisonResult:
        """The comparison that the verdict is based on."""
        return compare_on_task(self.results)

    @cached_property
    def validation_comparison(self) -> ComparisonResult:
        """The comparison of validation scores."""
        return compare_validation_scores(self.results)

    @cached_property
    def warnings(self) -> list[TaskWarning]:
        """The conditions that make the comparison unreliable."""
        return collect_warnings(self.results)

    @cached_property
    def is_partial(self) -> bool:
        """Whether the task has pending runs."""
        return bool(list_pending_task_runs(self.results))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """This task's rows of `summary.csv`."""
        return summarise_task(self.results)

    @cached_property
    def untuned_scores(self) -> pd.Series[float]:
        """The mean `best_score` and `test_score` of the default parameters, or NaN."""
        return get_untuned_scores(self.results).mean()

    @cached_property
    def dummy_score(self) -> float:
        """The dummy predictor's mean test score, or NaN."""
        return get_dummy_scores(self.results).mean()

    @cached_property
    def fails_to_beat_dummy(self) -> bool:
        """Whether no strategy beats the dummy predictor."""
        return fails_to_beat_dummy(self.results)

    @property
    def validation_leader(self) -> str | None:
        """The strategy with the best mean validation score."""
        decision = self.validation_comparison.decision
        return None if decision is None else decision.contenders[0]

    @cached_property
    def gain_over_defaults(self) -> Estimate | None:
        """The test score of `validation_leader` minus that of the default parameters, paired by repeat.

        The recommended strategy would give a biased estimate, because it is selected by its test scores.
        """
        untuned_scores = get_untuned_scores(self.results)["test_score"].dropna()
        if self.validation_leader is None or untuned_scores.empty:
            return None
        return estimate_mean(self.results.get_scores("test_score")[self.validation_leader] - untuned_scores)

    @cached_property
    def gain_over_others(self) -> Estimate | None:
        """The test score of `validation_leader` minus the mean of the others' successful runs, paired by repeat."""
        comparison, leader = self.validation_comparison, self.validation_leader
        if leader is None or len(comparison.groups) < 2 or not self.task.has_test_score:
            return None
        test_scores = self.results.get_scores("test_score").loc[comparison.repeats]
        other_strategies = [group[0] for group in comparison.groups if leader not in group]
        other_scores = test_scores.where(self.results.is_successful)[other_strategies]
        differences = (test_scores[leader] - other_scores.mean(axis=1)).dropna()
        return None if differences.empty else estimate_mean(differences)

    @cached_property
    def curves_by_trial(self) -> dict[str, pd.DataFrame]:
        """The best score so far, against the cost in full trials."""
        return curves.compute_curves(self._traces_by_cost, self.task.optimum)

    @cached_property
    def curves_by_time(self) -> dict[str, pd.DataFrame]:
        """The best score so far, against `plain_seconds`."""
        return curves.compute_curves(self._traces_by_time, self.task.optimum)

    @cached_property
    def cost_to_match(self) -> pd.DataFrame:
        """Each strategy's cost to match random search. It is empty if random search was not compared."""
        return curves.compute_cost_to_match(self.results, self._traces_by_cost)

    @cached_property
    def leaders(self) -> dict[float, list[str]]:
        """The strategies with the best mean validation score, by fraction of the budget."""
        has_time_budget = self.results.plan.budget.unit == "seconds"
        return curves.find_leaders(self.results, self._traces_by_time if has_time_budget else self._traces_by_cost)

    @cached_property
    def landscape(self) -> Landscape | None:
        """The score surface, if two parameters were tuned."""
        return estimate_landscape(self.results)

    @cached_property
    def trial_histograms(self) -> list[TrialHistogram]:
        """The distribution of the trials along each tuned parameter."""
        return compute_trial_histograms(self.results)

    @cached_property
    def _traces_by_cost(self) -> curves.Traces:
        return curves.compute_traces(self.results, "cost")

    @cached_property
    def _traces_by_time(self) -> curves.Traces:
        return curves.compute_traces(self.results, "plain_seconds")


@dataclass(frozen=True, eq=False)
class StudyAnalysis:
    """The analysis of a study, for each task and over all tasks."""

    tasks: list[TaskAnalysis]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The table of `summary.csv`, with one row per task and strategy."""
        return pd.concat([task.summary for task in self.tasks], ignore_index=True)

    @cached_property
    def total_failures(self) -> list[TotalFailure]:
        """The tasks and strategies whose every run failed."""
        return find_total_failures([task.results for task in self.tasks])

    @cached_property
    def compared_tasks(self) -> list[TaskAnalysis]:
        """The tasks that have a compared strategy, and so are included in `comparison`."""
        return [task for task in self.tasks if task.results.compared_strategies]

    @cached_property
    def comparison(self) -> ComparisonResult:
        """The comparison over all tasks."""
        if len(self.compared_tasks) > 1:
            return compare_across_tasks([task.results for task in self.compared_tasks])
        # If no task has a result, prefer one without a complete repeat: the study is then unfinished, not failed.
        return min(self.compared_tasks or self.tasks, key=lambda task: len(task.results.complete_repeats)).comparison

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """The mean rank of each strategy (rows) on each compared task (columns)."""
        return pd.concat([task.summary.set_index("strategy")["mean_rank"] for task in self.compared_tasks], axis=1)

    @property
    def mean_ranks(self) -> pd.Series[float]:
        """Each strategy's mean rank over the compared tasks."""
        return self.ranks.mean(axis=1)


def analyse_study(study: StoredStudy) -> StudyAnalysis:
    """Return the analysis of a complete or partial study."""
    return StudyAnalysis([TaskAnalysis(results) for results in split_results_by_task(study)])
