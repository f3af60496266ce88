"""Creating output files without replacing existing ones."""

import os
from pathlib import Path

from tunebench.exceptions import StorageError, format_argument
from tunebench.report.files import write_atomically

# File systems allow 255, and the temporary name of a file is longer than its final name.
MAX_NAME_BYTES = 230


def check_creatable(path: Path) -> None:
    """Raise `StorageError` unless the nearest existing parent of `path` is a writable directory."""
    parent = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise _create_write_error(path, f"{parent} is not a writable directory")
    if any(len(os.fsencode(part)) > MAX_NAME_BYTES for part in path.parts):
        raise _create_write_error(path, f"a name exceeds {MAX_NAME_BYTES} bytes")


def create_file(path: Path, content: bytes) -> bool:
    """Write a new file, and return False if `path` exists. Of several concurrent calls, exactly one succeeds."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            return False
    except OSError as error:
        raise _create_write_error(path, error.strerror) from error
    try:
        write_atomically(path, content)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return True


def _create_write_error(path: Path, reason: str | None) -> StorageError:
    return StorageError(f"Cannot write {path}: {reason}. Choose another {format_argument('out')}.")
