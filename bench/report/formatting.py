"""Formatting of lists, counts, durations and task names."""

from collections.abc import Iterable

from tunebench.records import TaskInfo

MAX_LIST_LENGTH = 7
DURATION_UNITS = (
    ("days", 86_400, 172_800),
    ("h", 3600, 7200),
    ("min", 60, 120),
    ("s", 1, 0.9995),
    ("ms", 1e-3, 0.9995e-3),
)
"""Each unit's name, its length in seconds, and the shortest duration that uses it."""


def format_list(items: Iterable[object]) -> str:
    """Join items as "a, b and c". A list longer than `MAX_LIST_LENGTH` ends with the number of omitted items."""
    texts = [str(item) for item in items]
    if len(texts) > MAX_LIST_LENGTH:
        shown_count = MAX_LIST_LENGTH - 1
        texts[shown_count:] = [f"{len(texts) - shown_count} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def format_count(count: float, noun: str) -> str:
    """Format a count with its noun: "1 repeat" or "2 repeats"."""
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"


def format_duration(seconds: float, *, approximate: bool = False) -> str:
    """Format a duration to three significant digits, or if `approximate` in whole seconds, minutes, hours or days."""
    for unit, unit_seconds, min_seconds in DURATION_UNITS:
        if seconds >= min_seconds or (approximate and unit == "s"):
            return f"{seconds / unit_seconds:{'.0f' if approximate else '.3g'}} {unit}"
    return f"{seconds * 1e6:.0f} µs"


def format_task_name(task: TaskInfo) -> str:
    """Return "dataset with model", or the name alone for a task without a dataset."""
    return f"{task.dataset} with {task.model}" if task.has_dataset else task.dataset
