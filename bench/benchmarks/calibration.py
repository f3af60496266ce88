"""Measure the error rates of the verdict on simulated studies whose true means are known."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from tunebench.benchmarks.reporting import Benchmark, Table, create_parser, parse_positive_int, run_benchmarks
from tunebench.benchmarks.scenarios import (
    ALL_TASKS,
    BEYOND_MARGIN,
    DEFAULT_TASKS,
    EQUAL_MEANS,
    FIXED_DESIGNS,
    LARGE_LEAD,
    MARGIN,
    MAX_REPEAT_COUNT,
    MODERATE_LEAD,
    SEQUENTIAL_DESIGN,
    Scenario,
    compute_default_work_fraction,
    compute_design_rates,
    compute_extension_decision_rate,
    compute_fixed_rates,
)

STUDY_COUNT = 4000


def _simulate_scenarios(scenarios: Mapping[str, Scenario], study_count: int, job_count: int) -> pd.DataFrame:
    """Return rates indexed by scenario and class of decision, with one column per design."""
    rates: list[pd.DataFrame] = Parallel(job_count)(
        delayed(compute_design_rates)(scenario, study_count) for scenario in scenarios.values()
    )
    return pd.concat(dict(zip(scenarios, rates, strict=True)))


def _build_table(rates: pd.DataFrame, decision_class: str, title: str, description: str) -> Table:
    rows = [
        [name, *map(_format_percentage, design_rates)]
        for name, design_rates in rates.xs(decision_class, level=1).iterrows()
    ]
    return Table(["Scenario", *rates.columns], rows, title, description)


def _format_percentage(rate: float) -> str:
    return "" if np.isnan(rate) else f"{100 * rate:.1f}"


def measure_error_rates(study_count: int, job_count: int) -> Iterator[Table]:
    """Simulate `study_count` studies of every scenario and design, and yield the tables."""
    simulate = partial(_simulate_scenarios, study_count=study_count, job_count=job_count)
    yield Table(
        ["Noise", "Scores"],
        [
            ["normal (the default)", "Normal, with equal variances"],
            ["skewed", "An exponential lower tail (skewness −2), with equal variances"],
            ["unequal variances", "Skewed, and one strategy's standard deviation is ten times that of the others"],
            ["30 rows", "Accuracy on 30 test rows, with many exact ties"],
        ],
        "Noise models",
    )
    yield _build_table(
        simulate(EQUAL_MEANS),
        "false winner",
        "False winners",
        "The best strategies have equal true means, so any winner is false.",
    )
    yield _build_table(
        simulate(BEYOND_MARGIN),
        "wrong tie",
        "Ties that recommend a strategy beyond the margin",
        "The best strategy is the most expensive, and the cheaper ones are 1.01 margins behind it.",
    )
    rates = simulate(LARGE_LEAD | MODERATE_LEAD)
    yield _build_table(
        rates,
        "correct winner",
        "Power",
        "The best strategy is named the winner. A paired difference has a standard deviation of 0.02.",
    )
    yield _build_table(
        rates,
        "best recommended",
        "Power, including ties",
        "The best strategy is recommended, as the winner or in a tie.",
    )
    yield from _build_default_study_tables(simulate(DEFAULT_TASKS), study_count)


def _build_default_study_tables(task_rates: pd.DataFrame, study_count: int) -> Iterator[Table]:
    # A study stops per task, so the mean over tasks has no sequential design.
    overall_rates = {
        design: compute_fixed_rates(ALL_TASKS, study_count, count) for design, count in FIXED_DESIGNS.items()
    }
    rates = pd.concat([task_rates, pd.concat({"all tasks": pd.DataFrame(overall_rates)})])
    yield _build_table(
        rates,
        "decided",
        "Decided verdicts in a study like the default one",
        "Six strategies are within 0.005 of each other, except for one or two that trail by 0.012 to 0.02 on "
        "california and mnist. A paired difference has a standard deviation of 0.025 on iris, 0.005 on digits, "
        "0.012 on california and 0.01 on mnist.",
    )
    yield _build_table(
        rates,
        "tie misses cheapest",
        "Ties that miss the cheapest strategy",
        "The study ends in a tie that does not recommend the cheapest strategy whose true mean is within the margin.",
    )
    work_fractions = task_rates.xs("work", level=1)[SEQUENTIAL_DESIGN]
    work_fractions["all tasks"] = compute_default_work_fraction(work_fractions)
    yield Table(
        ["Scenario", "Work"],
        [[name, _format_percentage(fraction)] for name, fraction in work_fractions.items()],
        "Work of a sequential study",
        f"Run time as a percentage of that of {MAX_REPEAT_COUNT} fixed repeats, with assumed times per strategy.",
    )
    yield Table(
        ["Scenario", "Decided"],
        [
            [name, _format_percentage(compute_extension_decision_rate(DEFAULT_TASKS[name], study_count))]
            for name in ("iris", "california", "mnist")
        ],
        "Extending an undecided study",
        "Studies that are undecided at 10 repeats are extended to the number of repeats that their verdict estimates.",
    )


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables and write `calibration.md`."""
    parser = create_parser(__doc__)
    parser.add_argument("--studies", type=parse_positive_int, default=STUDY_COUNT, help="studies per rate")
    parser.add_argument("--jobs", type=parse_positive_int, default=2, help="worker processes")
    arguments = parser.parse_args(argv)
    standard_error = 100 * np.sqrt(0.05 * 0.95 / arguments.studies)
    benchmark = Benchmark(
        "calibration",
        "Error rates of the verdict",
        f"Each value is a percentage of {arguments.studies:,} seeded, simulated studies with known true means and a "
        f"margin of {MARGIN}; a rate near 5% has a standard error of {standard_error:.1f}. "
        f'"{SEQUENTIAL_DESIGN}" is `--until-decided` with at most {MAX_REPEAT_COUNT} repeats.',
        f"calibration --studies {arguments.studies}",
        partial(measure_error_rates, arguments.studies, arguments.jobs),
    )
    run_benchmarks([benchmark], arguments.out)


if __name__ == "__main__":
    main()
