"""The runs that a study still needs."""

from tunebench.analysis.comparison import compare_on_task
from tunebench.analysis.results import TaskResults, split_results_by_task
from tunebench.records import FAILED_TRIALS_TO_ABANDON, RunKey, StoredStudy
from tunebench.stats.sequential import get_interim_sample_sizes


def list_pending_runs(study: StoredStudy) -> list[RunKey]:
    """List the unfinished runs: with `until_decided` those of the next interim analysis, and otherwise all."""
    return [key for results in split_results_by_task(study) for key in list_pending_task_runs(results)]


def list_pending_task_runs(results: TaskResults) -> list[RunKey]:
    """List the pending runs of one task. A strategy with no success by the first interim analysis gets no more."""
    plan, task, trial_scores = results.plan, results.task, results.trials["score"]
    if results.complete_repeats and len(trial_scores) >= FAILED_TRIALS_TO_ABANDON and trial_scores.isna().all():
        return []
    strategies = plan.strategies
    repeat_count = get_interim_sample_sizes(plan.repeats)[0] if plan.until_decided else plan.repeats
    if plan.until_decided and results.is_finished.iloc[:repeat_count].all(axis=None):
        comparison = compare_on_task(results)
        strategies, repeat_count = comparison.active, comparison.next_sample_size or 0
    return [
        RunKey(task.dataset, task.model, name, repeat)
        for repeat in range(repeat_count)
        for name in strategies
        if not results.is_finished.loc[repeat, name]
    ]
