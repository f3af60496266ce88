"""The command as a real process: signals, a full disk, concurrent writers, and scripts without a main guard."""

import resource
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest

import tunebench as tb
from tunebench.benchmarks.kills import is_process_alive, kill_studies

BASE_COMMAND = [sys.executable, "-m", "tunebench"]
STUDY_ARGUMENTS = ["--dataset", "iris", "--strategy", "optuna", "--strategy", "grid-cv"]
RUN_COMMAND = [*BASE_COMMAND, "run", *STUDY_ARGUMENTS]
CAPTURE_TEXT = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.mark.timeout(900)  # It starts the command at least five times, which is slow on a loaded machine.
def test_study_resumes_to_the_same_trials_after_signals_mid_study(tmp_path):
    arguments = [*STUDY_ARGUMENTS, "--budget", "12", "--repeats", "10"]
    counts = kill_studies(tmp_path, kill_count=3, seed=0, study_arguments=arguments)
    # A signal is counted by name only if new trials were stored before it, and others were missing after it.
    assert counts["SIGKILL"] == counts["SIGINT"] == counts["SIGTERM"] == 1


def has_finished_runs(output_directory):
    try:
        return len(tb.load(output_directory).runs) > 3
    except tb.TunebenchError:
        return False


def test_running_study_allows_a_report_rejects_a_second_writer_and_handles_sigint(tmp_path):
    command = [*RUN_COMMAND, "--repeats", "300", "--out", tmp_path]
    with subprocess.Popen(command, **CAPTURE_TEXT) as first_process:
        try:
            while not has_finished_runs(tmp_path) and first_process.poll() is None:
                time.sleep(0.2)
            second_process = subprocess.run(command, **CAPTURE_TEXT)
            report_process = subprocess.run([*BASE_COMMAND, "report", tmp_path], **CAPTURE_TEXT)
        finally:
            first_process.send_signal(signal.SIGINT)
        _, stderr = first_process.communicate(timeout=20)
    assert (second_process.returncode, second_process.stderr.count("\n")) == (2, 1)
    assert "Another tunebench is working" in second_process.stderr
    assert "partial" in report_process.stdout
    assert first_process.returncode == 130
    assert "run the same command to resume" in stderr
    assert "Traceback" not in stderr


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_run_reports_a_full_disk_and_resumes_afterwards(tmp_path, jobs):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    command = [*RUN_COMMAND, "--repeats", "2", "--jobs", jobs, "--out", tmp_path]
    failed_process = subprocess.run(command, preexec_fn=limit_file_size, **CAPTURE_TEXT)
    assert failed_process.returncode == 2
    assert "Is the disk full?" in failed_process.stderr.splitlines()[-1]
    assert "Traceback" not in failed_process.stderr
    stored_trials = tb.load(tmp_path).trials
    subprocess.run(command, check=True, **CAPTURE_TEXT)
    assert set(pd.read_csv(tmp_path / "trials.csv")["status"]) == {"ok"}
    assert 0 < len(stored_trials) == len(stored_trials.merge(tb.load(tmp_path).trials))


def test_script_needs_no_main_guard_and_resumes_in_another_process(tmp_path):
    (tmp_path / "script.py").write_text(
        "import tunebench as tb\n"
        "tb.Result.write_report = lambda self, n_jobs: None\n"
        "def evaluate_midpoint(objective, space, budget, seed):\n"
        "    objective({'x': 0.5})\n"
        "result = tb.compare_function(lambda x: x, {'x': tb.Float(0, 1)}, [evaluate_midpoint], "
        "repeats=2, n_jobs=2, out='study')\n"
        "print(result.runs['wall_seconds'].tolist())\n"
    )
    first_process, second_process = (
        subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True, **CAPTURE_TEXT) for _ in range(2)
    )
    assert (first_process.stdout, first_process.stderr) == (second_process.stdout, "")
    assert first_process.stdout.count("\n") == 1


def test_help_imports_no_heavy_library():
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tunebench", "--help"], check=True, **CAPTURE_TEXT
    )
    assert "reproduce" in process.stdout
    assert not [name for name in ("numpy", "pandas", "pydantic") if f" {name}\n" in process.stderr]


@pytest.mark.parametrize(
    "blocking_call",
    [
        pytest.param("ctypes.PyDLL(None).sleep(600)", id="holding-the-gil"),
        # PR_SET_PDEATHSIG with 0 leaves only the mechanism that the other platforms have.
        pytest.param("ctypes.CDLL(None).prctl(1, 0); time.sleep(600)", id="without-pdeathsig"),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="uses the C library of Linux")
def test_worker_exits_when_its_parent_is_killed(tmp_path, blocking_call):
    script = (
        "import ctypes, pathlib, time, tunebench as tb\n"
        f"def block_forever(x): pathlib.Path('started').touch(); {blocking_call}\n"
        "tb.compare_function(block_forever, {'x': tb.Float(0, 1)}, ['grid-loop'], repeats=1, n_jobs=2)\n"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as parent:
        while not (tmp_path / "started").exists() and parent.poll() is None:
            time.sleep(0.05)
        (worker,) = psutil.Process(parent.pid).children()
        parent.kill()
        # The parent is not reaped yet, and pytest's timeout bounds this loop.
        while is_process_alive(worker):
            time.sleep(0.05)
