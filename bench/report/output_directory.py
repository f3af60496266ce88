"""Writing report files without replacing or deleting a file that tunebench did not write."""

import hashlib
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import unescape
from pathlib import Path
from typing import get_args

from tunebench.exceptions import StorageError, create_unwritable_directory_error
from tunebench.records import TaskInfo
from tunebench.report.blocks import FIGURE_DIRECTORY
from tunebench.report.files import ALL_TASKS, FigureTopic, format_figure_name, write_atomically
from tunebench.report.formatting import format_task_name

MANIFEST_NAME = ".tunebench-files"
PAGE_NAMES = ("report.html", "report.md")
TABLE_PREFIXES = {
    "trials.csv": "dataset,model,strategy,repeat,split_seed,trial,",
    "runs.csv": "dataset,model,strategy,repeat,split_seed,status,",
    "summary.csv": "dataset,model,strategy,runs,failed_runs,",
    "verdict.json": '{\n  "outcome": ',
}
"""The text that each table of a report starts with."""
TABLE_NAMES = tuple(TABLE_PREFIXES)


def check_report_directory(directory: Path, tasks: Sequence[TaskInfo], *, has_study: bool) -> None:
    """Check, before a study runs, that its report can be written without replacing an unrelated file.

    Args:
        directory: The output directory of the study.
        tasks: The tasks of the study, which determine the file names of the figures.
        has_study: Whether `directory` already contains the study's database.

    Raises:
        StorageError: If the report would replace a file that is not part of this study's report.
    """
    subjects = [ALL_TASKS, *map(format_task_name, tasks)]
    figure_paths = [
        f"{FIGURE_DIRECTORY}/{format_figure_name(index, subject, topic)}.svg"
        for index, subject in enumerate(subjects)
        for topic in get_args(FigureTopic)
    ]
    # Without its study, a report cannot be regenerated, and its tables may be this command's input.
    check_replaceable(directory, [*TABLE_NAMES, *PAGE_NAMES, *figure_paths], trust_manifest=has_study)


def check_replaceable(directory: Path, patterns: Iterable[str], *, trust_manifest: bool = True) -> None:
    """Raise a `StorageError` if a path that matches one of `patterns` is not an unedited file of the manifest."""
    entries = _read_manifest(directory) if trust_manifest else set()
    paths = {path for pattern in patterns for path in directory.glob(pattern)}
    conflicts = sorted(path for path in paths if _compute_entry(directory, path) not in entries)
    if (figure_directory := directory / FIGURE_DIRECTORY).exists() and not figure_directory.is_dir():
        conflicts.append(figure_directory)
    if conflicts:
        raise StorageError(
            f"The report would replace {', '.join(map(str, conflicts))}, which is not an unedited part of an earlier "
            "report of this study. Move it, or choose another output directory."
        )


def create_writable_directory(directory: Path) -> None:
    """Create `directory` if it is missing, and raise a `StorageError` if no file can be created in it."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        raise create_unwritable_directory_error(directory, error) from error


def write_files(directory: Path, contents: Mapping[str, str], *, delete_stale_figures: bool = True) -> None:
    """Write files and record their checksums in the manifest.

    Args:
        directory: The output directory, which is created if it is missing.
        contents: The text of each file, keyed by its path relative to `directory`.
        delete_stale_figures: Whether to delete the unedited figures of an earlier call that are not in `contents`.

    Raises:
        StorageError: If an edited or unrelated file would be replaced, or a file cannot be written.
    """
    check_replaceable(directory, contents)
    encoded_contents = {name: text.encode(errors="replace") for name, text in contents.items()}
    entries = _read_manifest(directory)
    manifest = directory / MANIFEST_NAME
    # The manifest is written first and only grows, so that neither a kill nor a second writer orphans a file.
    new_entries = {_format_entry(name, content) for name, content in encoded_contents.items()}
    directory.mkdir(parents=True, exist_ok=True)
    missing_entries = new_entries - entries if manifest.exists() else new_entries | entries
    with manifest.open("a", encoding="utf-8") as file:
        file.write("".join(f"{entry}\n" for entry in sorted(missing_entries)))
    for name, content in encoded_contents.items():
        write_atomically(directory / name, content)
    if not delete_stale_figures:
        return
    for path in set(directory.glob(f"{FIGURE_DIRECTORY}/*.svg")) - {directory / name for name in contents}:
        if _compute_entry(directory, path) in entries:
            path.unlink(missing_ok=True)


def _read_manifest(directory: Path) -> set[str]:
    manifest = directory / MANIFEST_NAME
    if manifest.exists():
        return set(manifest.read_text(encoding="utf-8", errors="replace").splitlines())
    return {entry for path in _recognise_report_files(directory) if (entry := _compute_entry(directory, path))}


def _recognise_report_files(directory: Path) -> Iterator[Path]:
    """Identify the files of a report by their content, for a directory without a manifest (`cp *` omits it)."""

    def read_text(name: str) -> str:
        path = directory / name
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""

    html, markdown = map(read_text, PAGE_NAMES)
    if '<div class="tunebench">' in html:
        yield directory / "report.html"
        title_match = re.search("<title>(.*)</title>", html)
        if title_match and _split_words(markdown.partition("\n")[0]) == _split_words(unescape(title_match[1])):
            yield directory / "report.md"
            yield from (directory / name for name in re.findall(rf"\]\(({FIGURE_DIRECTORY}/[\w-]+\.svg)\)", markdown))
    for name, prefix in TABLE_PREFIXES.items():
        if read_text(name).startswith(prefix):
            yield directory / name


def _split_words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def _compute_entry(directory: Path, path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    return _format_entry(path.relative_to(directory).as_posix(), path.read_bytes())


def _format_entry(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {name}"
