"""Opens and validates `study.db`, creates its tables, and translates the errors of SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

from tunebench.exceptions import StorageError

FILE_NAME = "study.db"
FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"tune")
BUSY_TIMEOUT_SECONDS = 10

_SCHEMA = (resources.files("tunebench.storage") / "schema.sql").read_text()


@contextmanager
def translate_errors(path: Path | None) -> Iterator[None]:
    """Raise the result of `translate_error` in place of any SQLite error."""
    try:
        yield
    except sqlite3.Error as error:
        raise translate_error(error, path) from error


def translate_error(error: sqlite3.Error, path: Path | None) -> StorageError:
    """Return the error that names the cause of an SQLite error, and its remedy."""
    error_name = getattr(error, "sqlite_errorname", "")
    if error_name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return StorageError(
            f"Cannot write {path}: {error}. Is the disk full? "
            "The stored trials are intact: free some disk space, then run the study again to resume it."
        )
    if error_name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM", "SQLITE_BUSY")):
        return StorageError(f"Cannot use {path}: {error}.")
    return create_corruption_error(path, str(error))


def create_corruption_error(path: Path | None, detail: str) -> StorageError:
    """Return the error for a file that is not a valid study."""
    return StorageError(f"{path} is damaged, or is not a tunebench study ({detail}). The file was not modified.")


def open_database(path: Path | None) -> sqlite3.Connection:
    """Open an empty file or a valid study in a supported format. With `path=None`, the database is in memory."""
    connection = sqlite3.connect(path or ":memory:", timeout=BUSY_TIMEOUT_SECONDS)
    try:
        connection.execute("PRAGMA trusted_schema = OFF")
        if not is_empty(connection):
            _validate_database(connection, path)
    except BaseException:
        connection.close()
        raise
    return connection


def is_empty(connection: sqlite3.Connection) -> bool:
    """Return whether the database has no tables."""
    return not _get_object_types(connection)


def get_format_version(connection: sqlite3.Connection) -> int:
    """Return the format version of the study, which is 0 for an empty database."""
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def create_tables(connection: sqlite3.Connection) -> None:
    """Create the tables, or upgrade those of an earlier format, in a transaction that the caller commits."""
    connection.execute("BEGIN")
    if get_format_version(connection) == 1:
        for table_name in ("trials", "runs"):
            connection.execute(f"ALTER TABLE {table_name} ADD COLUMN traceback TEXT")
    for statement in _SCHEMA.split(";"):
        connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _validate_database(connection: sqlite3.Connection, path: Path | None) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise create_corruption_error(path, "it is another program's database")
    version = get_format_version(connection)
    if version > FORMAT_VERSION:
        raise StorageError(
            f"{path} has format version {version}, and this tunebench reads up to {FORMAT_VERSION}. Upgrade tunebench."
        )
    # Views and triggers are code, and opening an untrusted study must not execute any.
    if _get_object_types(connection) != {"table"}:
        raise create_corruption_error(path, "it contains views or triggers")
    if (integrity_report := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise create_corruption_error(path, " ".join(integrity_report.split()))


def _get_object_types(connection: sqlite3.Connection) -> set[str]:
    return {row[0] for row in connection.execute("SELECT type FROM sqlite_master WHERE type != 'index'")}
