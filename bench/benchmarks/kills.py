"""Interrupt a study with signals, resume it, and compare its trials with those of an uninterrupted study. POSIX only.

Usage: python -m tunebench.benchmarks.kills [--kills 100] [--seed 0]
"""

import argparse
import contextlib
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import psutil

from tunebench.api import load
from tunebench.exceptions import TunebenchError

STUDY_ARGUMENTS = (
    *("--dataset", "iris", "--dataset", "branin", "--budget", "12", "--repeats", "5"),
    *("--strategy", "grid-cv", "--strategy", "optuna", "--strategy", "bayes-opt", "--strategy", "halving-random"),
)
SIGNALS = (signal.SIGKILL, signal.SIGINT, signal.SIGTERM)
EXIT_TIMEOUT_SECONDS = 30
POLL_SECONDS = 0.05
MAX_PROGRESS_FRACTION = 0.2
"""An attempt is interrupted once it has stored a random number of new trials, up to this fraction of the study."""
TIMED_SIGNAL_INTERVAL = 4
"""Every fourth signal is sent after a random delay instead, which also covers the start-up and writing the report."""


def kill_studies(
    directory: Path, kill_count: int, seed: int, study_arguments: Sequence[str] = STUDY_ARGUMENTS
) -> Counter[str]:
    """Interrupt and resume studies until `kill_count` signals have arrived mid-study.

    A signal arrived mid-study if the process had stored new trials, and exited with trials still missing.

    Args:
        directory: Parent of the studies' output directories.
        kill_count: Number of signals that must arrive mid-study. They cycle through `SIGNALS`.
        seed: Seed of the interruption points and of the worker counts.
        study_arguments: Arguments of `tunebench run`.

    Returns:
        The number of mid-study signals by signal name, of "other signals", and of completed "studies".

    Raises:
        AssertionError: If a stored trial changes, a worker outlives its parent, or the final trials differ.
    """
    rng, counts = random.Random(seed), Counter[str]()
    start_time = time.monotonic()
    _start_study(study_arguments, directory / "reference", n_jobs=1).wait()
    reference_seconds = time.monotonic() - start_time
    expected_trials = _drop_time_columns(load(directory / "reference").trials)
    max_new_trial_count = max(1, int(MAX_PROGRESS_FRACTION * len(expected_trials)))
    mid_study_count = 0
    while mid_study_count < kill_count:
        output_directory, stored_trials = directory / f"study-{counts['studies']}", pd.DataFrame()
        while True:
            process = _start_study(study_arguments, output_directory, n_jobs=rng.choice((1, 2, 2)))
            if mid_study_count == kill_count:
                process.wait()
            elif (mid_study_count + counts["other signals"] + 1) % TIMED_SIGNAL_INTERVAL == 0:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(rng.uniform(0, reference_seconds))
            else:
                _wait_for_trials(process, output_directory, len(stored_trials) + rng.randint(1, max_new_trial_count))
            if process.poll() is not None:
                break
            signal_number = SIGNALS[mid_study_count % len(SIGNALS)]
            _interrupt_study(process, signal_number)
            previous_trials, stored_trials = stored_trials, _load_trials(output_directory)
            _check_condition(
                previous_trials.empty or len(previous_trials.merge(stored_trials)) == len(previous_trials),
                "A stored trial changed or was lost.",
            )
            is_mid_study = len(previous_trials) < len(stored_trials) < len(expected_trials)
            mid_study_count += is_mid_study
            counts[signal_number.name if is_mid_study else "other signals"] += 1
        _check_condition(process.returncode == 0, f"The study exited with status {process.returncode}.")
        _check_condition(
            _drop_time_columns(load(output_directory).trials).equals(expected_trials),
            "The trials differ from those of the uninterrupted study.",
        )
        counts["studies"] += 1
    return counts


def is_process_alive(process: psutil.Process) -> bool:
    """Return whether `process` exists and is not a zombie."""
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def _start_study(study_arguments: Sequence[str], output_directory: Path, n_jobs: int) -> subprocess.Popen[bytes]:
    arguments = [*study_arguments, "--jobs", str(n_jobs), "--out", str(output_directory)]
    command = [sys.executable, "-m", "tunebench", "run", *arguments]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _wait_for_trials(process: subprocess.Popen[bytes], output_directory: Path, trial_count: int) -> None:
    """Block until `trial_count` trials are stored or the process has exited."""
    while process.poll() is None and len(_load_trials(output_directory)) < trial_count:
        time.sleep(POLL_SECONDS)


def _interrupt_study(process: subprocess.Popen[bytes], signal_number: signal.Signals) -> None:
    workers = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal_number)
    process.wait(EXIT_TIMEOUT_SECONDS)
    deadline = time.monotonic() + EXIT_TIMEOUT_SECONDS
    while any(map(is_process_alive, workers)):
        _check_condition(time.monotonic() < deadline, "A worker outlived its parent.")
        time.sleep(POLL_SECONDS)


def _load_trials(output_directory: Path) -> pd.DataFrame:
    with contextlib.suppress(TunebenchError):  # The database does not exist yet.
        return load(output_directory).trials
    return pd.DataFrame()


def _drop_time_columns(trials: pd.DataFrame) -> pd.DataFrame:
    return trials[[column for column in trials if not str(column).endswith("seconds")]]


def _check_condition(condition: bool, message: str) -> None:
    if not condition:
        raise AssertionError(message)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100, help="number of signals that must arrive mid-study")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name, count in kill_studies(Path(temporary_directory), arguments.kills, arguments.seed).items():
            print(f"{name}: {count}")
