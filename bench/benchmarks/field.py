"""Compare all installed strategies on three spaces and two budgets. An interrupted measurement resumes."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tunebench.benchmarks.reporting import Benchmark, Table, create_parser, run_benchmarks
from tunebench.exceptions import ExecutionError
from tunebench.stats.intervals import compute_mean_interval
from tunebench.strategies import registry
from tunebench.study.build import build_study
from tunebench.study.execution import run_study, validate_study
from tunebench.study.options import Options
from tunebench.study.result import Result

BUDGETS = (12, 40)
ROW_COUNT = 600
TASK_OPTIONS: dict[str, dict[str, Any]] = {
    "svm": {"datasets": ["iris", "digits", "california-2k", "mnist-2k"], "models": "svm"},
    "kernels": {"datasets": ["digits", "california-2k"], "models": "svm-kernels"},
    "boosting": {
        "datasets": ["iris", "california-2k"],
        "models": [{"name": "gradient-boosting", "params": {"max_iter": 25}}],
    },
}
SCORE_NAMES = {"best_score": "validation", "test_score": "test"}

Results = Mapping[tuple[int, str], Result]
"""Studies by budget and space name."""


def run_studies(strategy_names: Sequence[str], repeat_count: int, study_directory: Path) -> Results:
    """Run or resume one study per budget and space, each in a subdirectory of `study_directory`."""
    results = {}
    for budget in BUDGETS:
        for space_name, task_options in TASK_OPTIONS.items():
            print(f"Running {space_name} with {budget} trials", file=sys.stderr, flush=True)
            options = {"strategies": list(strategy_names), "budget": budget, "repeats": repeat_count, "rows": ROW_COUNT}
            study = build_study(Options.parse(task_options | options))
            output_directory = study_directory / f"{space_name}-{budget}"
            results[budget, space_name] = run_study(study, validate_study(study), output_directory)
    return results


def compute_leads(runs: pd.DataFrame, score_column: str) -> pd.DataFrame:
    """Return 100 times each strategy's lead over the mean of all, averaged over tasks, with one row per repeat."""
    scores = runs.pivot_table(score_column, "repeat", "strategy", sort=False)
    return 100 * scores.sub(scores.mean(axis=1), axis=0)


def build_tables(results: Results, strategy_names: Sequence[str], repeat_count: int) -> Iterator[Table]:
    """Yield the leads over all tasks, each study's best strategies and verdict, and any failed runs."""
    runs = pd.concat(result.runs.assign(budget=budget, space=name) for (budget, name), result in results.items())
    # A resumed study also holds the strategies and repeats of earlier commands.
    runs = runs[runs["strategy"].isin(strategy_names) & (runs["repeat"] < repeat_count)]
    failed_runs = runs[runs["status"] != "ok"]
    runs = runs[~runs["strategy"].isin(failed_runs["strategy"])]
    if runs.empty:
        raise ExecutionError(f"Every strategy has a failed run. The first error: {failed_runs['error'].iloc[0]}")
    yield _build_lead_table(runs)
    yield _build_study_table(runs, results)
    if not failed_runs.empty:
        yield Table(
            ["Strategy", "Failed runs"],
            [[f"`{name}`", count] for name, count in failed_runs["strategy"].value_counts().items()],
            "Excluded strategies",
            "These are omitted above, because a mean over only their successful runs would be biased.",
        )


def _build_lead_table(runs: pd.DataFrame) -> Table:
    columns = {
        f"{budget} trials: {score_name}": _format_intervals(compute_leads(runs[runs["budget"] == budget], score_column))
        for budget in BUDGETS
        for score_column, score_name in SCORE_NAMES.items()
    }
    optimizer_seconds = runs[runs["budget"] == BUDGETS[-1]].groupby("strategy")["optimizer_seconds"].mean()
    columns[f"Optimiser overhead (s), {BUDGETS[-1]} trials"] = optimizer_seconds.map("{:.2f}".format)
    return Table(
        ["Strategy", *columns],
        [[f"`{name}`", *(column[name] for column in columns.values())] for name in runs["strategy"].unique()],
        "Lead over the mean of all strategies",
        "Leads are in hundredths of accuracy or R², averaged over the tasks, with a 95% confidence interval over the "
        "repeats. The intervals are not corrected for multiple comparisons.",
    )


def _build_study_table(runs: pd.DataFrame, results: Results) -> Table:
    rows = []
    for (budget, space_name), result in results.items():
        leads = compute_leads(runs[(runs["budget"] == budget) & (runs["space"] == space_name)], "best_score")
        largest_leads = ", ".join(f"`{name}` {lead:+.1f}" for name, lead in leads.mean().nlargest(3).items())
        rows.append([space_name, budget, largest_leads, result.verdict.outcome])
    return Table(["Space", "Trials", "Largest leads in validation score", "Verdict"], rows, "Results per study")


def _format_intervals(leads: pd.DataFrame) -> pd.Series[str]:
    intervals = zip(*compute_mean_interval(leads.to_numpy()), strict=True)
    return pd.Series([f"{mean:+z.1f} ± {high - mean:.1f}" for mean, _, high in intervals], leads.columns)


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables and write `field.md`."""
    parser = create_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="repeats of each study, at least 2")
    parser.add_argument(
        "--study-dir", type=Path, default=Path("reports/field"), help="where studies are stored (default: %(default)s)"
    )
    arguments = parser.parse_args(argv)
    if arguments.repeats < 2:
        parser.error(f"--repeats must be at least 2 for a confidence interval, not {arguments.repeats}")
    strategy_names = registry.list_installed()

    def measure_strategies() -> Iterable[Table]:
        results = run_studies(strategy_names, arguments.repeats, arguments.study_dir)
        return build_tables(results, strategy_names, arguments.repeats)

    benchmark = Benchmark(
        "field",
        "All strategies compared",
        f"The {len(strategy_names)} installed strategies run with budgets of {' and '.join(map(str, BUDGETS))} trials "
        f"and {arguments.repeats} repeats, on datasets subsampled to at most {ROW_COUNT} rows. The eight tasks are "
        "`svm` on iris, digits, California and MNIST, `svm-kernels` on digits and California, and `gradient-boosting` "
        "with 25 trees on iris and California.",
        f"field --repeats {arguments.repeats}",
        measure_strategies,
        strategy_names,
    )
    run_benchmarks([benchmark], arguments.out)


if __name__ == "__main__":
    main()
