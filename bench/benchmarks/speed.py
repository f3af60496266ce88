"""Measure the speed of tunebench, with one report per case. All cases together take about an hour on two cores."""

from collections.abc import Sequence

from tunebench.benchmarks import speed_calls, speed_commands
from tunebench.benchmarks.reporting import Benchmark, create_parser, run_benchmarks
from tunebench.runtime.isolation import limit_threads, suppress_diagnostics
from tunebench.strategies import registry

SCRIPT_METHOD = (
    "The baseline is `bench/benchmarks/handwritten.py`, which calls each library directly on `cross_val_score`, on all "
    "cores. Whole commands are timed once, and tunebench's includes the untuned model, the estimate of scikit-learn's "
    "time and the report."
)

CASES = {
    "default-study": (speed_commands.measure_default_study, "Speed of the default study", SCRIPT_METHOD),
    "start-up": (
        speed_commands.measure_start_up,
        "Start-up and report time",
        "`tunebench --help` is the fastest of five calls. The default study's report is rendered once, in one process, "
        "including the imports of the plotting libraries.",
    ),
    "many-workers": (
        speed_commands.measure_many_workers,
        "Scheduling on many workers",
        f"The run queue assigns the default study's runs to {speed_commands.SIMULATED_WORKER_COUNT} simulated workers. "
        "Each run takes the time that was measured for it on this machine.",
    ),
    "until-decided": (
        speed_commands.measure_early_stopping,
        "Speed with early stopping",
        "The default study runs once with `--until-decided --repeats 30`. The baseline is three times the measured "
        "time of `bench/benchmarks/handwritten.py` for 10 repeats.",
    ),
    "plain-time": (
        speed_commands.measure_estimate_error,
        "Accuracy of the estimated scikit-learn time",
        "The default study runs with 2 repeats on each engine, and each strategy's estimated scikit-learn time is "
        "compared with its measured time on the plain engine. The errors include timing noise.",
    ),
    "larger-mnist": (speed_commands.measure_larger_mnist, "Speed on larger MNIST samples", SCRIPT_METHOD),
    "workers": (
        speed_commands.measure_worker_scaling,
        "Speed-up from a second worker",
        "Each command is timed once with one worker and once with two. The search time excludes fixed costs, by "
        "subtracting the time of the same command with `--budget 1`.",
    ),
    "memory": (
        speed_commands.measure_memory,
        "Peak memory",
        "A study runs on the largest built-in MNIST sample with two workers. The resident memory of its processes is "
        f"sampled every {speed_commands.POLL_INTERVAL_SECONDS} s.",
    ),
    "growth": (
        speed_commands.measure_growth,
        "Scaling with repeats, trials and rows",
        "The base study runs two strategies on ridge regression, with 10 repeats, 30 trials and 2,000 rows of "
        "California. Each other command multiplies one of these by ten, and is timed once.",
    ),
    "search-cv": (
        speed_calls.measure_search_cv,
        "Speed of SearchCV",
        "`SearchCV` and `RandomizedSearchCV` each tune an SVM once, with the same 30 trials, 3 folds and a refit. "
        "Both first run untimed on iris, to start the workers, and their scores are checked to agree.",
    ),
    "pipelines": (
        speed_calls.measure_pipelines,
        "Speed on pipelines and trees",
        "A `compare` call with random search runs once on one core, stored on disk, without a report. The baseline is "
        "`cross_val_score` in a loop over the same trials and refits, and the scores are checked to agree.",
    ),
    "overhead": (
        speed_calls.measure_trial_overhead,
        "Harness overhead per trial",
        "Two stored studies evaluate the identity function, and their budgets differ by "
        f"{speed_calls.OVERHEAD_TRIAL_COUNT:,} trials. The overhead is the difference in time per trial.",
    ),
    "iris-grid": (
        speed_calls.measure_iris_grid,
        "Speed on a large grid",
        "The 10,000-point grid of `tunebench reproduce iris-rbf` runs once on all cores. The baseline is a serial loop "
        "over `SVC.fit`, and the scores are checked to agree.",
    ),
}
"""The measurement, the title and the method of each case."""


def main(argv: Sequence[str] | None = None) -> None:
    """Print the tables of the selected cases, and write `speed-CASE.md` for each."""
    parser = create_parser(__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", choices=CASES, help="%(choices)s (default: all)")
    arguments = parser.parse_args(argv)
    benchmarks = []
    for name in dict.fromkeys(arguments.cases or CASES):
        measure, title, method = CASES[name]
        benchmarks.append(Benchmark(f"speed-{name}", title, method, f"speed {name}", measure, registry.DEFAULTS))
    with suppress_diagnostics(), limit_threads():
        run_benchmarks(benchmarks, arguments.out)


if __name__ == "__main__":
    main()
