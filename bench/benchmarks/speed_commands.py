"""The speed cases that time whole commands, from process start to the finished report.

Measurements are cached per process, so cases that run in one command share the default study and its baseline.
"""

import contextlib
import heapq
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

from tunebench.api import load
from tunebench.benchmarks.reporting import Table
from tunebench.exceptions import ExecutionError
from tunebench.records import RunKey
from tunebench.study.result import Result
from tunebench.study.run_queue import RunQueue

MEBIBYTE = 2**20
POLL_INTERVAL_SECONDS = 0.25
SIMULATED_WORKER_COUNT = 64
SCRIPT_HEADER = ("Study", "Plain script (s)", "tunebench (s)", "Speed-up")
QUANTITY_HEADER = ("Quantity", "Value")


class ResourceUsage(NamedTuple):
    """A command's wall time, and the peak resident memory of its largest process and of all its processes."""

    seconds: float
    max_process_mebibytes: float
    total_mebibytes: float


def measure_command(module: str, arguments: Sequence[str]) -> ResourceUsage:
    """Run `python -m module` to completion. Raise ExecutionError with its last output if it fails."""
    max_process_bytes = total_bytes = 0
    with tempfile.TemporaryFile() as log_file:
        start_time = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", module, *arguments], stdout=log_file, stderr=log_file)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                parent = psutil.Process(process.pid)
                rss_values = [member.memory_info().rss for member in (parent, *parent.children(recursive=True))]
                max_process_bytes, total_bytes = max(max_process_bytes, *rss_values), max(total_bytes, sum(rss_values))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(POLL_INTERVAL_SECONDS)
        elapsed_seconds = time.perf_counter() - start_time
        if process.returncode:
            log_file.seek(0)
            output = log_file.read().decode(errors="replace")[-2000:]
            raise ExecutionError(f"{module} {' '.join(arguments)} exited with status {process.returncode}.\n{output}")
    return ResourceUsage(elapsed_seconds, max_process_bytes / MEBIBYTE, total_bytes / MEBIBYTE)


@cache
def measure_study(arguments: str = "") -> tuple[ResourceUsage, Result]:
    """Run `tunebench run` with `arguments` in a temporary directory."""
    with tempfile.TemporaryDirectory() as directory:
        return measure_command("tunebench", ["run", *arguments.split(), "--out", directory]), load(directory)


@cache
def measure_script_seconds(arguments: str) -> float:
    """Return the wall time of the plain script with `arguments`."""
    return measure_command("tunebench.benchmarks.handwritten", arguments.split()).seconds


def format_speedup_row(label: str, baseline_seconds: float, seconds: float) -> list[str]:
    """Return a table row of `label`, both times and their ratio."""
    return [label, f"{baseline_seconds:,.1f}", f"{seconds:,.1f}", f"{baseline_seconds / seconds:.2f}"]


def measure_default_study() -> Iterator[Table]:
    """Compare the default study, and its MNIST part, with the plain script."""
    usage, _ = measure_study()
    default_row = format_speedup_row("The default study", _measure_default_script_seconds(), usage.seconds)
    yield Table(SCRIPT_HEADER, [default_row, _compare_with_script("--dataset mnist-2k")])
    yield Table(QUANTITY_HEADER, [["Largest process of the default study", f"{usage.max_process_mebibytes:,.0f} MiB"]])


def measure_larger_mnist() -> Iterator[Table]:
    """Compare larger samples with the plain script, with few runs because the script would take hours."""
    argument_strings = (
        "--dataset mnist-3k --repeats 2",
        "--dataset mnist-3k --repeats 2 --strategy random-cv --strategy optuna",
        "--dataset mnist-5k --repeats 2 --strategy optuna",
    )
    yield Table(SCRIPT_HEADER, list(map(_compare_with_script, argument_strings)))


def measure_early_stopping() -> Iterator[Table]:
    """Compare a sequential study of at most 30 repeats with three times the plain script's 10 repeats."""
    usage, result = measure_study("--until-decided --repeats 30")
    baseline_seconds = 3 * _measure_default_script_seconds()
    yield Table(SCRIPT_HEADER, [format_speedup_row("`--until-decided --repeats 30`", baseline_seconds, usage.seconds)])
    rows: list[list[object]] = []
    for task in result.verdict.tasks:
        runs = result.runs[result.runs["dataset"] == task.dataset]
        rows.append([task.dataset, task.outcome, runs["repeat"].nunique(), len(runs)])
    rows.append(["all tasks", result.verdict.outcome, "", len(result.runs)])
    yield Table(["Dataset", "Verdict", "Repeats", "Runs"], rows)


def measure_estimate_error() -> Iterator[Table]:
    """Compare each strategy's estimated scikit-learn time with its measured time on the plain engine."""
    fast_summary, plain_summary = (
        measure_study(f"--repeats 2 --engine {engine}")[1].summary.set_index(["dataset", "strategy"])
        for engine in ("auto", "plain")
    )
    relative_errors = fast_summary["plain_seconds"] / plain_summary["wall_seconds"] - 1
    rows = [
        [dataset, f"{errors.min():+.0%} to {errors.max():+.0%}"]
        for dataset, errors in relative_errors.groupby(level="dataset", sort=False)
    ]
    yield Table(["Dataset", "Relative error, over the strategies"], rows)


def measure_worker_scaling() -> Iterator[Table]:
    """Compare two workers with one."""
    rows = []
    for arguments in ("--dataset digits --repeats 6", "--dataset mnist-2k --repeats 1"):
        commands = [f"{arguments} --jobs {job_count}" for job_count in (1, 2)]
        total_seconds = [measure_study(command)[0].seconds for command in commands]
        fixed_seconds = [measure_study(f"{command} --budget 1")[0].seconds for command in commands]
        search_seconds = [total - fixed for total, fixed in zip(total_seconds, fixed_seconds, strict=True)]
        rows.append(format_speedup_row(f"`{arguments}`, whole command", *total_seconds))
        rows.append(format_speedup_row(f"`{arguments}`, search time", *search_seconds))
    yield Table(["Study", "One worker (s)", "Two workers (s)", "Speed-up"], rows)


def measure_many_workers() -> Iterator[Table]:
    """Simulate the default study on a cluster, with each run's measured time."""
    runs = measure_study()[1].runs
    keys = [RunKey(*fields) for fields in runs[list(RunKey._fields)].to_numpy().tolist()]
    run_seconds = dict(zip(keys, runs["wall_seconds"], strict=True))
    machines_by_worker = {str(index): "" for index in range(SIMULATED_WORKER_COUNT)}
    queue = RunQueue({})
    queue.add_runs(sorted(keys, key=lambda key: key.repeat))
    finish_time_heap = [(0.0, worker) for worker in sorted(machines_by_worker)]
    while key := queue.take_next_run(finish_time_heap[0][1], machines_by_worker):
        start_time, worker = finish_time_heap[0]
        heapq.heapreplace(finish_time_heap, (start_time + run_seconds[key], worker))
    total_seconds, makespan = sum(run_seconds.values()), max(finish_time_heap)[0]
    rows = [
        ["Runs", f"{len(keys)}"],
        ["Sum of run times", f"{total_seconds:,.0f} s"],
        ["Longest run", f"{max(run_seconds.values()):.1f} s"],
        ["Time until the last worker finishes", f"{makespan:.1f} s"],
        ["Worker utilisation", f"{total_seconds / SIMULATED_WORKER_COUNT / makespan:.0%}"],
    ]
    yield Table(QUANTITY_HEADER, rows)


def measure_memory() -> Iterator[Table]:
    """Measure peak memory on the largest built-in MNIST sample."""
    arguments = "--dataset mnist-10k --strategy random-cv --budget 2 --repeats 2 --jobs 2"
    usage, _ = measure_study(arguments)
    row = [f"`{arguments}`", f"{usage.max_process_mebibytes:,.0f}", f"{usage.total_mebibytes:,.0f}"]
    yield Table(["Study", "Largest process (MiB)", "All processes (MiB)"], [row])


def measure_growth() -> Iterator[Table]:
    """Measure time and memory at ten times the repeats, the trials and the rows."""
    base_arguments = "--dataset california --model ridge --strategy random-cv --strategy grid-loop --rows 2000"
    base_usage, _ = measure_study(base_arguments)
    usages = {"Base study": base_usage} | {
        f"`{arguments}`": measure_study(f"{base_arguments} {arguments}")[0]
        for arguments in ("--repeats 100", "--budget 300", "--rows 20000")
    }
    rows = [
        [
            label,
            f"{usage.seconds:.1f}",
            f"{usage.seconds / base_usage.seconds:.2f}",
            f"{usage.total_mebibytes / base_usage.total_mebibytes:.2f}",
        ]
        for label, usage in usages.items()
    ]
    yield Table(["Study", "Time (s)", "Relative time", "Relative peak memory"], rows)


def measure_start_up() -> Iterator[Table]:
    """Time `--help` and the rendering of the default study's report."""
    help_seconds = min(measure_command("tunebench", ["--help"]).seconds for _ in range(5))
    stored_study = measure_study()[1].stored
    with tempfile.TemporaryDirectory() as directory:
        start_time = time.perf_counter()
        Result(stored_study, Path(directory)).write_report()
        report_seconds = time.perf_counter() - start_time
    rows = [["`tunebench --help`", f"{help_seconds:.2f} s"], ["Rendering the report", f"{report_seconds:.1f} s"]]
    yield Table(QUANTITY_HEADER, rows)


def _compare_with_script(arguments: str) -> list[str]:
    return format_speedup_row(f"`{arguments}`", measure_script_seconds(arguments), measure_study(arguments)[0].seconds)


def _measure_default_script_seconds() -> float:
    # Two commands, so that the cached MNIST time is also the baseline of the MNIST row.
    other_datasets = "--dataset iris --dataset digits --dataset california-2k"
    return measure_script_seconds("--dataset mnist-2k") + measure_script_seconds(other_datasets)
