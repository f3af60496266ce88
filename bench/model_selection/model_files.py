"""Saving and loading tuned models."""

import io
import os
import re
import unicodedata
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import joblib

from tunebench.datasets.tables.preprocessing import get_parser_step
from tunebench.exceptions import StorageError, format_argument, format_error
from tunebench.model_selection.output_files import check_creatable, create_file
from tunebench.report.files import write_atomically

# Unpickling stops before this trailer, so it identifies a saved model without running the file.
MODEL_TRAILER = b"\nSaved by tunebench tune.\n"
MAX_NAME_PART_LENGTH = 40
MAX_NAME_PART_BYTES = 100

FileVersion = tuple[int, int]


@dataclass(frozen=True)
class ModelDestination:
    """Where to save a model. `replaced_version` identifies the earlier model at `path` that may be replaced."""

    path: Path
    replaced_version: FileVersion | None = None


def choose_destination(out: Path | None, dataset_name: str, model_name: str) -> ModelDestination:
    """Select and validate the path of a model before the search starts.

    Args:
        out: A file, a directory, or None for the working directory.
        dataset_name: The first part of the file name, if `out` is not a file.
        model_name: The second part of the file name.

    Returns:
        The argument for `save_model`.

    Raises:
        StorageError: If `out` is not writable, or is a file that `save_model` did not write.
    """
    if out is None or out.is_dir() or not out.suffix:
        path = (out or Path()) / f"{_sanitize_name(dataset_name)}-{_sanitize_name(model_name)}.joblib"
        check_creatable(path)
        return ModelDestination(path)
    check_creatable(out)
    version = _get_model_version(out)
    if version is None and os.path.lexists(out):
        raise StorageError(
            f"{out} exists and is not a saved model from this version of tunebench. "
            f"Choose another {format_argument('out')}, or delete it."
        )
    return ModelDestination(out, version)


def save_model(pipeline: Any, destination: ModelDestination) -> Path:
    """Save a fitted pipeline and return its path, which gets a numeric suffix if the destination exists."""
    if (parser_step := get_parser_step(pipeline)) is not None:
        # From here on, the pipeline gets its floats from pandas and not from the reader.
        parser_step.set_params(kw_args={"strict": True})
    buffer = io.BytesIO()
    joblib.dump(pipeline, buffer)
    content, path = buffer.getvalue() + MODEL_TRAILER, destination.path
    if destination.replaced_version is not None and destination.replaced_version == _get_model_version(path):
        write_atomically(path, content)
        return path
    candidates = (path if suffix == 1 else path.with_stem(f"{path.stem}-{suffix}") for suffix in count(1))
    return next(candidate for candidate in candidates if create_file(candidate, content))


def load_model(path: Path) -> Any:
    """Unpickle a fitted model.

    Raises:
        StorageError: If the file is unreadable or holds anything else.
    """
    hint = "Give a file that tunebench tune saved."
    try:
        model = joblib.load(path)
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror or error}. {hint}") from error
    except Exception as error:  # Unpickling arbitrary bytes can raise any exception.
        raise StorageError(f"{path} is not a model that can be loaded ({format_error(error)}). {hint}") from error
    if not (hasattr(model, "predict") and hasattr(model, "n_features_in_")):
        raise StorageError(f"{path} is not a model that can predict: it holds a {type(model).__name__}. {hint}")
    return model


def _get_model_version(path: Path) -> FileVersion | None:
    """Return the inode and modification time of a file that `save_model` wrote, or None for any other path."""
    if path.is_symlink() or not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            file_stat = os.fstat(file.fileno())
            file.seek(max(0, file_stat.st_size - len(MODEL_TRAILER)))
            return (file_stat.st_ino, file_stat.st_mtime_ns) if file.read() == MODEL_TRAILER else None
    except OSError:
        return None


def _sanitize_name(name: str) -> str:
    """Keep the letters, combining marks and digits of any script, and join them with hyphens."""
    characters = unicodedata.normalize("NFC", name.lower())
    words = "".join(character if unicodedata.category(character)[0] in "LMN" else " " for character in characters)
    truncated = re.sub(" +", "-", words)[:MAX_NAME_PART_LENGTH].encode()[:MAX_NAME_PART_BYTES]
    return truncated.decode(errors="ignore").strip("-") or "task"
