import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import tunebench as tb
from tunebench.records import RunKey, RunResult, Trial
from tunebench.storage import Store
from tunebench.storage.connection import FORMAT_VERSION

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def study_directory(tmp_path):
    shutil.copy(FIXTURES / "format-1" / "study.db", tmp_path)
    return tmp_path


def execute_script(study_directory, script):
    with closing(sqlite3.connect(study_directory / "study.db")) as database:
        database.executescript(script)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_load_reads_every_format_without_modifying_it(version, tmp_path):
    """Each fixture includes the CSV files that its release wrote. Never regenerate the fixture of a released format."""
    fixture = FIXTURES / f"format-{version}"
    shutil.copy(fixture / "study.db", tmp_path)
    (tmp_path / "study.db").chmod(0o444)
    result = tb.load(tmp_path)
    result.write_report()
    assert (tmp_path / "study.db").read_bytes() == (fixture / "study.db").read_bytes()
    for name in ("trials.csv", "runs.csv"):
        assert (tmp_path / name).read_text() == (fixture / name).read_text()
    assert result.stored.untuned["test_score"].count() == 2
    assert len(result.stored.timings) == 6


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (f"PRAGMA user_version = {FORMAT_VERSION + 1}", "Upgrade tunebench"),
        ("PRAGMA application_id = 0", "another program's database"),
        ("CREATE TRIGGER t AFTER INSERT ON trials BEGIN DELETE FROM runs; END", "views or triggers"),
        ("UPDATE plan SET json = '{}'", "its plan cannot be read"),
        ("DROP TABLE runs", "damaged"),
        ("UPDATE trials SET score = 'high'", "damaged"),
    ],
)
def test_load_rejects_newer_foreign_or_altered_database(study_directory, script, message):
    execute_script(study_directory, script)
    with pytest.raises(tb.StorageError, match=message):
        tb.load(study_directory)


@pytest.mark.parametrize(
    "corrupt_bytes",
    [
        lambda data: data[: len(data) // 2],
        lambda data: b"not a database" * 99,
        lambda data: data[:8192] + b"\xff" * 4096 + data[12288:],
    ],
)
def test_load_and_store_reject_damaged_file_without_modifying_it(study_directory, corrupt_bytes):
    path = study_directory / "study.db"
    path.write_bytes(content := corrupt_bytes(path.read_bytes()))
    for open_study in (tb.load, Store):
        with pytest.raises(tb.StorageError, match="is damaged, or is not a tunebench study"):
            open_study(study_directory)
    assert path.read_bytes() == content


def test_load_executes_no_code_from_the_plan(study_directory):
    marker_path = study_directory / "ran"
    execute_script(
        study_directory, f"""UPDATE plan SET json = json_set(json, '$.python.optuna', 'open("{marker_path}", "w")')"""
    )
    tb.load(study_directory).write_report()
    assert (study_directory / "report.html").exists()
    assert not marker_path.exists()


def test_store_upgrades_format_1_when_it_writes(study_directory):
    expected, key = tb.load(study_directory).stored, RunKey("iris", "svm", "optuna", 99)
    trial = Trial(0, "{}", "failed", None, 1.0, 1.0, (), (0.5,), 0.1, 0.5, "KeyError", "Traceback ...", "fast")
    with Store(study_directory) as store:
        store.begin_study(expected.plan, {})
        store.set_planned_count(key, 22)
        store.add_trial(key, trial, split_seed=0, machine="laptop")
        store.finish_run(key._replace(repeat=98), RunResult(0, 1, traceback="Traceback ..."), 0, "laptop")
        store.commit()
    with Store(study_directory) as store:
        assert store.get_planned_count(key) == 22
        assert store.get_trials(key) == (trial,)
        pd.testing.assert_frame_equal(store.read_study().trials.drop(columns="traceback"), expected.trials)
    with closing(sqlite3.connect(study_directory / "study.db")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)
