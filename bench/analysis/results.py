"""One task's finished runs as tables of repeats by strategies, with the rules for failed runs, margins and times."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from tunebench.records import Plan, StoredStudy, TaskInfo
from tunebench.stats.sequential import get_interim_sample_sizes

RUN_KEY = ["strategy", "repeat"]
GRID_STRATEGIES = ("grid-loop", "grid-cv")
DEFAULT_MARGIN_FRACTION = 0.01


@dataclass(frozen=True, eq=False)
class TaskResults:
    """The finished runs of one task, and their trials.

    The derived tables have one row per repeat and one column per strategy. An unfinished run has no score or time.
    """

    plan: Plan
    task: TaskInfo
    runs: pd.DataFrame
    trials: pd.DataFrame
    untuned: pd.DataFrame

    @property
    def decision_column(self) -> str:
        """The score column that the verdict is based on."""
        return "test_score" if self.task.has_test_score else "best_score"

    @cached_property
    def is_finished(self) -> pd.DataFrame:
        """Whether each run has finished, successfully or not."""
        return self._pivot_runs(self.runs, "trials").notna()

    @cached_property
    def is_successful(self) -> pd.DataFrame:
        """Whether each run has finished with a finite score in `decision_column`."""
        return self._pivot_runs(self.runs[self.runs["status"] == "ok"], self.decision_column).notna()

    @property
    def is_failed(self) -> pd.DataFrame:
        """Whether each run has finished without success."""
        return self.is_finished & ~self.is_successful

    @cached_property
    def complete_repeats(self) -> list[int]:
        """The repeats that every strategy has finished."""
        return list(self.is_finished.index[self.is_finished.all(axis=1)])

    @cached_property
    def compared_trials(self) -> pd.DataFrame:
        """The trials of `complete_repeats`."""
        return self.trials[self.trials["repeat"].isin(self.complete_repeats)]

    @cached_property
    def compared_strategies(self) -> list[str]:
        """The strategies with a successful run in `complete_repeats`. The others are excluded from comparisons."""
        return list(self.is_successful.columns[self.is_successful.loc[self.complete_repeats].any()])

    @cached_property
    def mixed_machine_repeats(self) -> list[int]:
        """The repeats whose runs were timed on more than one machine type."""
        machine_counts = self.runs.groupby("repeat")["machine"].nunique()
        return list(machine_counts.index[machine_counts > 1])

    def is_grid(self, strategy: str) -> bool:
        """Return whether the strategy with this label is a built-in grid search."""
        return self.plan.get_strategy_info(strategy).registered_name in GRID_STRATEGIES

    def are_identical(self, strategy: str, other_strategy: str) -> bool:
        """Return whether two strategies have the same trials and scores in every repeat that both have finished."""
        left, right = self._run_fingerprints[strategy], self._run_fingerprints[other_strategy]
        return all(left[repeat] == right[repeat] for repeat in left.keys() & right.keys())

    def compute_margin(self, repeats: list[int]) -> float:
        """Return the plan's margin if it has one, and otherwise the default margin of `repeats`."""
        return self.compute_default_margin(repeats) if self.plan.margin is None else self.plan.margin

    def compute_default_margin(self, repeats: list[int]) -> float:
        """Return 1% of the score's scale, estimated from `repeats`.

        The scale of a loss is its median magnitude. An objective function has an arbitrary offset, so its scale is
        the range from the median trial to the best. If one scale is zero, the other is used.
        """
        if self.task.tops_out_at_one:
            return DEFAULT_MARGIN_FRACTION
        run_scores, trial_scores = (
            table.loc[table["repeat"].isin(repeats) & (table["status"] == "ok"), column]
            for table, column in ((self.runs, self.decision_column), (self.trials, "score"))
        )
        magnitude, score_range = run_scores.abs().median(), trial_scores.max() - trial_scores.median()
        scales = (magnitude, score_range) if self.task.has_dataset else (score_range, magnitude)
        return DEFAULT_MARGIN_FRACTION * float(next((scale for scale in scales if scale > 0), 1.0))

    def get_scores(self, column: str) -> pd.DataFrame:
        """Return the score `column` of every run. A failed run gets the worst observed score minus one margin."""
        observed = self._pivot_runs(self.runs, column)
        scores = observed.where(self.is_successful)
        is_failed = self.is_failed
        if not is_failed.any(axis=None):
            return scores
        # The penalty uses only the repeats of the run's first interim analysis, so later runs cannot change a decision.
        max_repeats = self.plan.repeats
        for sample_size in get_interim_sample_sizes(max_repeats) if self.plan.until_decided else [max_repeats]:
            penalty = observed.iloc[:sample_size].min().min() - self.compute_margin(list(range(sample_size)))
            scores.iloc[:sample_size] = scores.mask(is_failed & scores.isna(), penalty).iloc[:sample_size]
        return scores

    def get_seconds(self, column: str) -> pd.DataFrame:
        """Return the time `column` of every run, except in `mixed_machine_repeats`.

        Failed runs are excluded too: an early crash would lower the mean.
        """
        runs = self.runs[~self.runs["repeat"].isin(self.mixed_machine_repeats)]
        return self._pivot_runs(runs, column).where(self.is_successful)

    @cached_property
    def _run_fingerprints(self) -> dict[str, dict[int, object]]:
        """Each run's parameters, in any order, and its result, by strategy and repeat."""
        hashes = self.trials.groupby(RUN_KEY)["params"].agg(lambda params: hash(tuple(sorted(params)))).to_dict()
        fingerprints: dict[str, dict[int, object]] = {name: {} for name in self.plan.strategies}
        for name, repeat, *result in self.runs[[*RUN_KEY, "status", "best_score", "test_score"]].to_numpy().tolist():
            fingerprints[name][repeat] = (hashes.get((name, repeat)), repr(result))
        return fingerprints

    def _pivot_runs(self, runs: pd.DataFrame, column: str) -> pd.DataFrame:
        strategies = pd.Index(self.plan.strategies)
        values = np.full((self.plan.repeats, len(strategies)), np.nan)
        values[runs["repeat"].to_numpy(int), strategies.get_indexer(pd.Index(runs["strategy"]))] = runs[column]
        return pd.DataFrame(np.where(np.isfinite(values), values, np.nan), columns=strategies)


def split_results_by_task(study: StoredStudy) -> list[TaskResults]:
    """Split a study into its tasks, keeping only the finished runs that are in its plan."""
    return [_build_task_results(study, task) for task in study.plan.tasks]


def _build_task_results(study: StoredStudy, task: TaskInfo) -> TaskResults:
    plan = study.plan

    def select_task_rows(table: pd.DataFrame) -> pd.DataFrame:
        return table[(table["dataset"] == task.dataset) & (table["model"] == task.model)]

    runs = select_task_rows(study.runs).astype({"best_score": float, "test_score": float})
    runs = runs[runs["strategy"].isin(plan.strategies) & (runs["repeat"] < plan.repeats)]
    trials = select_task_rows(study.trials).merge(runs[RUN_KEY], on=RUN_KEY)
    trials = trials.sort_values([*RUN_KEY, "trial"], ignore_index=True)
    plain_evaluation_seconds = _estimate_plain_seconds(trials, select_task_rows(study.timings))
    trials = trials.assign(
        wall_seconds=trials["optimizer_seconds"] + trials["evaluation_seconds"],
        plain_seconds=trials["optimizer_seconds"] + plain_evaluation_seconds,
        saved_seconds=plain_evaluation_seconds - trials["evaluation_seconds"],
    )
    saved_seconds = runs.join(trials.groupby(RUN_KEY)["saved_seconds"].sum(), on=RUN_KEY)["saved_seconds"].fillna(0)
    runs = runs.assign(plain_seconds=runs["wall_seconds"] + saved_seconds)
    return TaskResults(plan, task, runs, trials, select_task_rows(study.untuned))


def _estimate_plain_seconds(trials: pd.DataFrame, timings: pd.DataFrame) -> pd.Series[float]:
    """Estimate each trial's evaluation time with plain scikit-learn, from the folds timed on both engines.

    A fold's plain time is modelled as linear in its fast time; the intercept is the work that the fast engine shares
    between trials. Trials of the plain engine, and trials that finished no fold, keep their measured time.
    """
    measured_seconds = trials["evaluation_seconds"].astype(float)
    if timings.empty or trials.empty:
        return measured_seconds
    fast_seconds = timings["fast_seconds"].to_numpy(float)
    design_matrix = np.column_stack([np.ones_like(fast_seconds), fast_seconds])
    (intercept, slope), _ = nnls(design_matrix, timings["plain_seconds"].to_numpy(float))
    fold_seconds = map(json.loads, trials["fold_seconds"])
    estimates = pd.Series([intercept * len(times) + slope * sum(times) for times in fold_seconds], trials.index, float)
    return measured_seconds.where((trials["engine"] != "fast") | (estimates == 0), estimates)
