"""Validating a study, running or resuming it, and writing its report."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from tunebench.analysis import list_pending_runs
from tunebench.exceptions import ExecutionError
from tunebench.executors.machine import compute_worker_count
from tunebench.executors.process import ProcessExecutor
from tunebench.executors.protocol import Executor
from tunebench.executors.serial import SerialExecutor
from tunebench.records import UNTUNED, RunKey
from tunebench.report.output_directory import check_report_directory
from tunebench.storage import Store, read_identity
from tunebench.study.definition import Study
from tunebench.study.dispatcher import Dispatcher, StudyCallback
from tunebench.study.plan import build_plan
from tunebench.study.result import Result
from tunebench.study.strategy_options import validate_strategy_options
from tunebench.tasks.protocol import ValidatedTask, validate_task
lazy from tunebench.executors.dask import DaskExecutor

NULL_CALLBACK = StudyCallback()


def validate_study(study: Study) -> list[ValidatedTask]:
    """Check a study's strategies and tasks before any run starts.

    Returns:
        The tasks for `run_study`, in the order of `study.tasks`.

    Raises:
        ConfigError: If a strategy's options, an estimator, a search space or the budget is invalid.
        DataError: If a dataset cannot be split.
    """
    settings = study.settings
    for strategy in study.strategies:
        validate_strategy_options(strategy, settings.trial_timeout)
    return [validate_task(task, settings.budget, settings.seed, settings.allows_fast_engine) for task in study.tasks]


def run_study(
    study: Study,
    tasks: Sequence[ValidatedTask],
    output_directory: Path | None,
    scheduler: Any = None,
    callback: StudyCallback = NULL_CALLBACK,
) -> Result:
    """Execute the runs that are not stored yet, and write the report.

    Args:
        study: The study to run or resume.
        tasks: The result of `validate_study`.
        output_directory: Directory of the database and the report. With None, nothing is written.
        scheduler: A Dask client or a scheduler's address. With None, the runs execute on this machine.
        callback: Receives the progress.

    Returns:
        The whole stored study, including the runs of earlier calls.

    Raises:
        StorageError: If `output_directory` is not writable, is locked, or holds a different study.
        ExecutionError: If every trial failed, or the workers cannot execute the study.
    """
    identity = {}
    if output_directory is not None:
        has_study = bool(read_identity(output_directory))
        check_report_directory(output_directory, [task.info for task in tasks], has_study=has_study)
        identity = study.identity
    with closing(_create_executor(study, tasks, scheduler)) as executor, Store(output_directory) as store:
        stored_plan = store.read_matching_plan(identity)
        store.begin_study(build_plan(study, tasks, stored_plan, store.get_finished_runs()), identity)
        dispatcher = Dispatcher(study, tasks, store, executor, callback)
        while missing_runs := _list_missing_runs(study, tasks, store):
            dispatcher.execute_runs(missing_runs)
        executor.close()  # Frees the workers' memory for the processes that render the report.
        _raise_if_all_trials_failed(store, tasks)
        result = Result(store.read_study(), output_directory)
        if output_directory is not None:
            result.write_report(compute_worker_count(study.settings.jobs, 0))
    return result


def _create_executor(study: Study, tasks: Sequence[ValidatedTask], scheduler: Any) -> Executor:
    settings, task_bytes = study.settings, max(task.memory_bytes for task in tasks)
    if scheduler is not None:
        return DaskExecutor(scheduler, study.versions, task_bytes)
    if settings.jobs == 1 and settings.trial_timeout is None:
        return SerialExecutor()
    return ProcessExecutor(compute_worker_count(settings.jobs, task_bytes))


def _list_missing_runs(study: Study, tasks: Sequence[ValidatedTask], store: Store) -> list[RunKey]:
    # Reading the whole study is slow, and is needed only if its results determine which runs remain.
    depends_on_results = study.settings.until_decided or any(_summarize_failures(store, tasks))
    pending_runs = set(list_pending_runs(store.read_study())) if depends_on_results else None
    finished_runs = store.get_finished_runs()
    return [key for key in _iter_runs(study, tasks, pending_runs) if key not in finished_runs]


def _iter_runs(study: Study, tasks: Sequence[ValidatedTask], pending_runs: set[RunKey] | None) -> Iterator[RunKey]:
    # Ordered by repeat, so that an interrupted study covers every task. Large tasks come first, for load balancing.
    tasks_by_size = sorted(tasks, key=lambda task: -task.memory_bytes)
    for repeat in range(study.settings.repeats):
        for task in tasks_by_size:
            keys = [RunKey(*task.task.key, strategy.name, repeat) for strategy in study.strategies]
            keys = [key for key in keys if pending_runs is None or key in pending_runs]
            if keys and task.info.has_baseline:
                yield RunKey(*task.task.key, UNTUNED, repeat)
            yield from keys


def _summarize_failures(store: Store, tasks: Sequence[ValidatedTask]) -> list[tuple[int, str] | None]:
    """Return the trial count and the most frequent error of each task, or None unless all its trials failed."""
    return [store.summarize_failures(*task.task.key, excluded_strategy=UNTUNED) for task in tasks]


def _raise_if_all_trials_failed(store: Store, tasks: Sequence[ValidatedTask]) -> None:
    """Raise the first task's error if no task has a trial with a score, because there is then nothing to report."""
    failures = _summarize_failures(store, tasks)
    if failures[0] is not None and all(failures):
        info, (failed_count, error) = tasks[0].info, failures[0]
        task_name = f"{info.model} on {info.dataset}" if info.has_dataset else info.dataset
        suffix = " So did those of every other task." if len(tasks) > 1 else ""
        raise ExecutionError(f"Every trial of {task_name} failed ({failed_count} of {failed_count}).{suffix} {error}")
