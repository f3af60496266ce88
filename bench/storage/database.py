"""Writes a study while it runs, and reads it back."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from tunebench.exceptions import StorageError, create_unwritable_directory_error, format_argument
from tunebench.records import Plan, RunKey, RunResult, StoredStudy, Trial
from tunebench.storage.connection import (
    FILE_NAME,
    create_corruption_error,
    create_tables,
    is_empty,
    open_database,
    translate_error,
    translate_errors,
)
from tunebench.storage.plan import read_plan
from tunebench.storage.tables import read_tables

MAX_LISTED_DIFFERENCES = 4

_RUN_CONDITION = "dataset = ? AND model = ? AND strategy = ? AND repeat = ?"
# In the order of the fields of `Trial`.
_TRIAL_COLUMNS = (
    "trial, params, status, score, rows, cost, fold_scores, fold_seconds, optimizer_seconds, evaluation_seconds, "
    "error, traceback, engine"
)
_INSERT_TRIAL = (
    f"INSERT OR REPLACE INTO trials (dataset, model, strategy, repeat, {_TRIAL_COLUMNS}, split_seed, machine) "
    f"VALUES ({'?, ' * 18}?)"
)
_SELECT_IDENTITY = "SELECT name, value FROM identity"


def read_study(directory: Path) -> StoredStudy:
    """Read a study without modifying it. Another process may be writing it.

    Args:
        directory: The study's output directory.

    Returns:
        The plan and the tables.

    Raises:
        StorageError: If `study.db` is missing, damaged, or in a newer format.
    """
    path = directory / FILE_NAME
    if not path.is_file():
        raise StorageError(f"There is no {FILE_NAME} in {directory}. Give the output directory of a study.")
    with translate_errors(path), contextlib.closing(open_database(path)) as connection:
        if is_empty(connection):
            raise create_corruption_error(path, "it is empty")
        # One transaction gives a consistent snapshot of all tables.
        connection.execute("BEGIN")
        return read_tables(connection, path)


def read_identity(directory: Path) -> dict[str, str]:
    """Return the identity of the study in `directory`. It is empty if there is no readable study."""
    path = directory / FILE_NAME
    if path.is_file():
        with contextlib.suppress(StorageError, sqlite3.Error), contextlib.closing(open_database(path)) as connection:
            return dict(connection.execute(_SELECT_IDENTITY).fetchall())
    return {}


class Store:
    """Exclusive write access to one study, as a context manager. Writes are durable from the next `commit`.

    Args:
        directory: The study's output directory, or None for a study in memory.

    Raises:
        StorageError: If the directory is locked or not writable, or its `study.db` is invalid.
    """

    def __init__(self, directory: Path | None) -> None:
        self.path = None if directory is None else directory / FILE_NAME
        self._is_writing = False
        with contextlib.ExitStack() as resources, translate_errors(self.path):
            if directory is not None:
                resources.enter_context(_lock_directory(directory))
            self._connection = resources.enter_context(contextlib.closing(open_database(self.path)))
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        with self._resources, contextlib.suppress(sqlite3.Error):
            self._connection.rollback()
            if self._is_writing:
                # This merges the write-ahead log into study.db. A concurrent reader may prevent it, which is harmless.
                self._connection.execute("PRAGMA busy_timeout = 0")
                self._connection.execute("PRAGMA journal_mode = DELETE")

    def read_matching_plan(self, identity: Mapping[str, str]) -> Plan | None:
        """Return the stored plan, or None for a new study. Raise `StorageError` if `identity` differs from its own."""
        with translate_errors(self.path):
            if is_empty(self._connection):
                return None
            stored_identity = dict(self._connection.execute(_SELECT_IDENTITY).fetchall())
            plan = read_plan(self._connection, self.path)
        # The keys of an identity are part of the format, and "folds" is the only one that misnames a Python argument.
        labels = {"folds": format_argument("cv")}
        differences = [
            f"the {labels.get(name, name)} changed"
            if "checksum" in value + stored_identity[name]
            else f"{labels.get(name, name)}: {stored_identity[name]} there, {value} here"
            # Versions come last in an identity. They are listed first, since an upgrade also changes checksums.
            for name, value in reversed(list(identity.items()))
            if stored_identity.get(name, value) != value
        ]
        if differences:
            suffix = "; and more" if len(differences) > MAX_LISTED_DIFFERENCES else ""
            raise StorageError(
                f"{self.path} holds a different study ({'; '.join(differences[:MAX_LISTED_DIFFERENCES])}{suffix}). "
                f"Choose another directory with {format_argument('out')}."
            )
        return plan

    def begin_study(self, plan: Plan, identity: Mapping[str, str]) -> None:
        """Create or upgrade the tables, replace the plan, add the new keys of `identity`, and commit."""
        with translate_errors(self.path):
            # A write-ahead log makes one commit per trial cheap, and allows concurrent readers.
            self._connection.execute("PRAGMA journal_mode = WAL")
            self._connection.execute("PRAGMA synchronous = NORMAL")
            self._is_writing = True
            with self._connection:
                create_tables(self._connection)
                self._connection.execute("DELETE FROM plan")
                self._connection.execute("INSERT INTO plan VALUES (?)", (plan.model_dump_json(),))
                self._connection.executemany("INSERT OR IGNORE INTO identity VALUES (?, ?)", identity.items())

    def set_planned_count(self, key: RunKey, planned_count: int) -> None:
        """Record the number of trials that an unfinished run plans for."""
        self._execute_sql("INSERT OR REPLACE INTO unfinished_runs VALUES (?, ?, ?, ?, ?)", (*key, planned_count))

    def get_planned_count(self, key: RunKey) -> int | None:
        """Return the number of trials that an unfinished run plans for, or None if it has not started."""
        rows = self._execute_sql(f"SELECT planned FROM unfinished_runs WHERE {_RUN_CONDITION}", key)
        return rows[0][0] if rows else None

    def add_trial(self, key: RunKey, trial: Trial, split_seed: int, machine: str) -> None:
        """Add a trial, or replace the run's trial with the same index."""
        values = (*trial[:6], json.dumps(trial.fold_scores), json.dumps(trial.fold_seconds), *trial[8:])
        self._execute_sql(_INSERT_TRIAL, (*key, *values, split_seed, machine))

    def finish_run(self, key: RunKey, result: RunResult, split_seed: int, machine: str) -> None:
        """Record the result of a run, and delete any trials of an earlier attempt beyond `result.trial_count`."""
        self._execute_sql(f"DELETE FROM trials WHERE {_RUN_CONDITION} AND trial >= ?", (*key, result.trial_count))
        self._execute_sql(f"DELETE FROM unfinished_runs WHERE {_RUN_CONDITION}", key)
        row = (*key, split_seed, result.planned_count, result.test_score, result.error, machine, result.traceback)
        self._execute_sql(f"INSERT INTO runs VALUES ({'?, ' * 9}?)", row)
        if result.dummy_score is not None:
            dummy_row = (key.dataset, key.model, key.repeat, result.dummy_score)
            self._execute_sql("INSERT INTO dummy_scores VALUES (?, ?, ?, ?)", dummy_row)
        for timing in result.timings:
            self._execute_sql("INSERT INTO timings VALUES (?, ?, ?, ?)", (key.dataset, key.model, *timing))

    def commit(self) -> None:
        """Commit the pending writes."""
        try:
            self._connection.commit()
        except sqlite3.Error as error:
            raise translate_error(error, self.path) from error

    def get_finished_runs(self) -> dict[RunKey, str]:
        """Return the finished runs, each with the type of machine that ran it."""
        with translate_errors(self.path):
            if is_empty(self._connection):
                return {}
        rows = self._execute_sql("SELECT dataset, model, strategy, repeat, machine FROM runs", ())
        return {RunKey(*key): machine for *key, machine in rows}

    def get_trials(self, key: RunKey) -> tuple[Trial, ...]:
        """Return the stored trials of a run, in order."""
        return tuple(self._select_trials(f"{_RUN_CONDITION} ORDER BY trial", key))

    def get_successful_trials(self, dataset: str, model: str, repeat: int) -> dict[str, Trial]:
        """Return the successful full trials of one repeat of a task, keyed by their parameters."""
        condition = "dataset = ? AND model = ? AND repeat = ? AND status = 'ok'"
        return {trial.params: trial for trial in self._select_trials(condition, (dataset, model, repeat))}

    def summarize_failures(self, dataset: str, model: str, excluded_strategy: str) -> tuple[int, str] | None:
        """Return the count and the most frequent error of a task's trials if all of them failed, or else None."""
        source = "FROM trials WHERE dataset = ? AND model = ? AND strategy != ?"
        values = (dataset, model, excluded_strategy)
        if self._execute_sql(f"SELECT 1 {source} AND score IS NOT NULL LIMIT 1", values):
            return None
        error_counts = self._execute_sql(f"SELECT COUNT(*), error {source} GROUP BY error ORDER BY 1 DESC", values)
        return (sum(count for count, _ in error_counts), error_counts[0][1]) if error_counts else None

    def read_study(self) -> StoredStudy:
        """Read the plan and all tables."""
        with translate_errors(self.path):
            return read_tables(self._connection, self.path)

    def _select_trials(self, condition: str, values: tuple[Any, ...]) -> Iterator[Trial]:
        for row in self._execute_sql(f"SELECT {_TRIAL_COLUMNS} FROM trials WHERE {condition}", values):
            yield Trial._make((*row[:6], tuple(json.loads(row[6])), tuple(json.loads(row[7])), *row[8:]))

    def _execute_sql(self, statement: str, values: tuple[Any, ...]) -> list[Any]:
        # This runs once per trial, so it avoids the overhead of the context manager `translate_errors`.
        try:
            return self._connection.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise translate_error(error, self.path) from error


@contextlib.contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    lock = FileLock(directory / ".tunebench-lock", timeout=0)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise StorageError(
            f"Another tunebench is working in {directory}. Wait for it, or choose another {format_argument('out')}."
        ) from None
    except OSError as error:
        raise create_unwritable_directory_error(directory, error) from error
    try:
        yield
    finally:
        lock.release()
