"""The notes and time estimates that are printed before a study or a search starts."""

from collections.abc import Sequence

from tunebench.cli.terminal import print_line
from tunebench.exceptions import ConfigError
from tunebench.report.formatting import format_duration
from tunebench.study.definition import Study
from tunebench.study.time_estimate import estimate_task_seconds
from tunebench.tasks.protocol import ValidatedTask

NOTICE_THRESHOLD_SECONDS = 120
CONFIRMATION_THRESHOLD_SECONDS = 2 * 3600


def run_preflight_checks(
    study: Study, tasks: Sequence[ValidatedTask], *, is_confirmed: bool, rows_flag: str = "--rows"
) -> None:
    """Print the notes on each dataset, and the time estimate of each slow task.

    Args:
        study: The study that is about to start.
        tasks: Its validated tasks.
        is_confirmed: Whether a task may exceed `CONFIRMATION_THRESHOLD_SECONDS`.
        rows_flag: The option that the messages suggest for reducing the number of rows.

    Raises:
        ConfigError: If a task exceeds the threshold and `is_confirmed` is false.
    """
    for dataset_name, note in dict.fromkeys((task.info.dataset, note) for task in tasks for note in task.info.notes):
        print_line(f"{dataset_name}: {note}")
    remedy = f"Use fewer rows ({rows_flag} 2000) or a faster model (--model gradient-boosting, ridge)"
    for task, seconds in estimate_task_seconds(study, tasks):
        estimate = (
            f"Time estimate: {task.model} on the {task.row_count:,} rows of {task.dataset.name} will take roughly "
            f"{format_duration(seconds, approximate=True)} on this machine."
        )
        if seconds > CONFIRMATION_THRESHOLD_SECONDS and not is_confirmed:
            raise ConfigError(f"{estimate} {remedy}, or add --yes to start anyway.")
        if seconds > NOTICE_THRESHOLD_SECONDS:
            print_line(f"{estimate} {remedy} to shorten it.")
