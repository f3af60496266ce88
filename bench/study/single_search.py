"""The configuration of `tunebench tune`: a study of one task, one strategy and one repeat."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tunebench.datasets.subset import MIN_ROWS, subsample_dataset
from tunebench.exceptions import ConfigError, create_unknown_name_error, format_argument
from tunebench.storage import read_study
from tunebench.strategies import Strategy, registry
from tunebench.study.build import build_study
from tunebench.study.definition import Study
from tunebench.study.execution import validate_study
from tunebench.study.options import Options, StrategyOption, read_options
from tunebench.study.result import Result
from tunebench.tasks.model_task import ModelTask
from tunebench.tasks.protocol import ValidatedTask, validate_task

DEFAULT_STRATEGY = "optuna"


@dataclass(frozen=True)
class SingleSearch:
    """One search that is ready to run.

    Attributes:
        study: A study of one task, one strategy and one repeat.
        options: The options that `study` was built from.
        task: The task, with all its rows.
        search_task: The validated task with the rows that the search uses.
        verdict_outcome: The outcome of the verdict that recommended the strategy, if one did.
    """

    study: Study
    options: Options
    task: ModelTask
    search_task: ValidatedTask
    verdict_outcome: str | None

    @property
    def strategy(self) -> Strategy:
        """The strategy of the search."""
        return self.study.strategies[0]


def build_single_search(
    study_file: Path | None, overrides: Mapping[str, Any], study_directory: Path | None, search_rows: int | None
) -> SingleSearch:
    """Load the data, select the strategy and validate the task of one search.

    Args:
        study_file: A TOML study file, or None.
        overrides: Options that override those of `study_file`, keyed as in the file.
        study_directory: A stored study whose recommended strategy to use, or None.
        search_rows: The number of rows to search on, or None for all.

    Returns:
        The validated search.

    Raises:
        ConfigError: If the options are invalid or do not select exactly one model task and one strategy.
        DataError: If the data cannot be read or split.
        StorageError: If `study_directory` has no readable study.
    """
    if study_directory is not None and "strategies" in overrides:
        raise ConfigError(f"Give {format_argument('strategy')} or {format_argument('from_study')}, not both.")
    if search_rows is not None and search_rows < MIN_ROWS:
        raise ConfigError(f"{format_argument('search_rows')} cannot be {search_rows}. Give at least {MIN_ROWS}.")
    options = read_options(study_file, overrides)
    # A recommendation is looked up by task, so the default strategy is a placeholder until the data is loaded.
    uses_default_strategy = study_directory is not None or "strategies" not in options.model_fields_set
    study, verdict_outcome = _build_one_task_study(options, uses_default_strategy), None
    (task,) = study.tasks
    if study_directory is not None:
        strategy, verdict_outcome = _load_recommendation(study_directory, task.key, options)
        study = replace(study, strategies=(strategy,))
    (search_task,) = validate_study(study)
    if not isinstance(task, ModelTask):
        raise ConfigError(f"{task.key[0]} is a test function, with no model to fit. Give a dataset.")
    if search_rows is not None:
        subset = replace(subsample_dataset(task.dataset, search_rows), notes=task.dataset.notes)
        search_task = validate_task(
            replace(task, dataset=subset), options.budget, options.seed, options.allows_fast_engine
        )
    return SingleSearch(study, options, task, search_task, verdict_outcome)


def _build_one_task_study(options: Options, uses_default_strategy: bool) -> Study:
    if "datasets" not in options.model_fields_set:
        raise ConfigError(f"Give the data to tune on with {format_argument('dataset')}: a built-in name or a file.")
    strategies = [StrategyOption(name=DEFAULT_STRATEGY)] if uses_default_strategy else options.strategies
    study = build_study(options.model_copy(update={"repeats": 1, "strategies": strategies}))
    if len(study.tasks) > 1 or len(study.strategies) > 1:
        dataset, model, strategy = map(format_argument, ("dataset", "model", "strategy"))
        raise ConfigError(f"tune takes one {dataset}, one {model} and one {strategy}. To compare, use tunebench run.")
    return study


def _load_recommendation(study_directory: Path, task_key: tuple[str, str], options: Options) -> tuple[Strategy, str]:
    """Return a study's recommended strategy and outcome for `task_key`, or over all tasks if it lacks that task."""
    study_verdict = Result(read_study(study_directory)).verdict
    task_verdicts = {(verdict.dataset, verdict.model): verdict for verdict in study_verdict.tasks}
    verdict = task_verdicts.get(task_key, study_verdict)
    name = verdict.recommended
    if name is None:
        raise ConfigError(f"The study in {study_directory} recommends no strategy. {verdict.reason}")
    for option in options.strategies:
        if option.name_in_study == name:
            return option.build_strategy(), verdict.outcome
    if name not in registry.list_names():
        raise ConfigError(
            f"The study in {study_directory} recommends {name}. "
            f"{create_unknown_name_error('strategy', name, registry.list_names())} "
            "It had options or was a function: give the study's TOML file too, or use SearchCV."
        )
    return registry.strategy(name), verdict.outcome
