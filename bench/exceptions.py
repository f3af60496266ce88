"""The exceptions of tunebench, and the formatting of their messages."""

import difflib
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

MAX_LISTED_NAMES = 30

_FLAG_NAMES = {"n_jobs": "jobs", "cv": "folds"}
_is_command_line = ContextVar("is_command_line", default=False)


class TunebenchError(ValueError):
    """Base class of the errors that a user can correct. The command line prints the message without a traceback."""


class ConfigError(TunebenchError):
    """An argument, a study file, an estimator, a search space or a strategy is invalid."""


class DataError(TunebenchError):
    """A dataset cannot be read, is ambiguous, or cannot be split."""


class StorageError(TunebenchError):
    """A study, a report or a model file cannot be read or written, or belongs to something else."""


class ExecutionError(TunebenchError):
    """The work cannot finish: every trial failed, or a worker or the cluster is unusable."""


@contextmanager
def use_command_line_names() -> Iterator[None]:
    """Make `format_argument` name command line flags in this context."""
    token = _is_command_line.set(True)
    try:
        yield
    finally:
        _is_command_line.reset(token)


def format_argument(name: str, value: object = ...) -> str:
    """Spell the Python argument `name` as the caller writes it: `dates='day-first'`, or `--dates day-first`."""
    if not _is_command_line.get():
        return name if value is ... else f"{name}={value!r}"
    flag = "--" + _FLAG_NAMES.get(name, name).replace("_", "-")
    return flag if value is ... or value is True else f"{flag} {shlex.quote(str(value))}"


def format_suggestion(name: str, valid: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the valid name nearest to `name`, or nothing when none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in valid}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def format_names(names: Iterable[str]) -> str:
    """Join the first `MAX_LISTED_NAMES` of `names` with commas, on one line."""
    one_line_names = [" ".join(name.split()) for name in names]
    return ", ".join(one_line_names[:MAX_LISTED_NAMES]) + (", ..." if len(one_line_names) > MAX_LISTED_NAMES else "")


def create_unknown_name_error(what: str, name: str, valid: Iterable[str]) -> ConfigError:
    """Build the error for a wrong name: it gives the nearest right one and lists the others."""
    names = list(valid)
    return ConfigError(f"Unknown {what} {name!r}.{format_suggestion(name, names)} Choose from: {format_names(names)}.")


def create_unwritable_directory_error(directory: Path, error: OSError) -> StorageError:
    """Return the error for an output directory that cannot be created or written to."""
    return StorageError(
        f"Cannot write to the directory {directory}: {error.strerror}. Choose another {format_argument('out')}."
    )


def format_error(error: BaseException) -> str:
    """Describe any exception by its type and message, on one line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())}".removesuffix(": ")
