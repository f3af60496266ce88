"""Construction of a `Study` from the options of a study file or the command line."""

import math
import pkgutil
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor

from tunebench.datasets import builtin
from tunebench.datasets.dataset import Dataset
from tunebench.datasets.functions import FUNCTIONS
from tunebench.datasets.subset import subsample_dataset
from tunebench.exceptions import ConfigError, TunebenchError, create_unknown_name_error, format_argument, format_error
from tunebench.strategies import Float, Int, Space
from tunebench.strategies.priors import to_space
from tunebench.study.definition import Study, resolve_strategies
from tunebench.study.options import ModelOption, Options, RangeOption, TableOptions
from tunebench.study.settings import format_option
from tunebench.tasks import classification
from tunebench.tasks.arrays import validate_estimator
from tunebench.tasks.function_task import FunctionTask
from tunebench.tasks.model_task import ModelTask
from tunebench.tasks.models import Model, get_builtin_model
from tunebench.tasks.protocol import Task
lazy from tunebench.datasets.tables import load_table

_CLASSIFICATION_SCORING = re.compile(
    r".*(accuracy|precision|recall|f1|jaccard|roc_auc|brier|matthews|likelihood|_log_loss)"
)
_TASK_KEYS = frozenset(("rows", "folds", "scoring", "positive_class", "split", "data_dir"))
"""The options that define a task on any dataset. A table also has the fields of `TableOptions`."""


def build_study(options: Options, command: str = "", study_file: Path | None = None) -> Study:
    """Load the datasets, and build the tasks and the strategies.

    Args:
        options: The result of `read_options`.
        command: The shell command that reproduces the study.
        study_file: The file that `options` was read from, if any.

    Raises:
        ConfigError: If a name is unknown, or an option does not apply to its dataset or model.
        DataError: If a dataset cannot be read.
    """
    strategies = resolve_strategies(
        option.build_strategy() if option.label or option.options else option.name for option in options.strategies
    )
    table_options = options.model_dump(include=set(TableOptions.model_fields), exclude_defaults=True)
    if table_options and not any(map(_is_table_file, options.datasets)):
        raise ConfigError(
            f"{format_option(next(iter(table_options)))} applies only to a table file. "
            f"Pass one with {format_argument('dataset', 'FILE')}."
        )
    tasks = [task for source in dict.fromkeys(options.datasets) for task in _build_tasks(source, options, study_file)]
    return Study(tuple(tasks), strategies, options, command)


def _is_table_file(source: str) -> bool:
    return (
        source not in FUNCTIONS
        and not builtin.is_builtin(source)
        and (Path(source).suffix != "" or Path(source).is_file())
    )


def _build_tasks(source: str, options: Options, study_file: Path | None) -> Iterator[Task]:
    if source in FUNCTIONS:
        benchmark = FUNCTIONS[source]
        yield FunctionTask(source, benchmark.function, to_space(benchmark.space), benchmark.minimum)
        return
    dataset, is_from_table = _load_dataset(source, options), _is_table_file(source)
    if dataset.kind == "regression" and _CLASSIFICATION_SCORING.match(options.scoring or ""):
        raise ConfigError(f"The scoring {options.scoring!r} is for classification, and {dataset.name} is regression.")
    imbalance = classification.describe_imbalance(dataset) if is_from_table else ""
    scoring = options.scoring or ("balanced_accuracy" if imbalance else None)
    scorer, positive_class_note = classification.create_scorer(scoring, dataset, options.positive_class)
    scoring_notes = [positive_class_note] if positive_class_note else []
    if imbalance and options.scoring is None:
        override = format_argument("scoring", "accuracy")
        scoring_notes.append(f"{imbalance}, so the score is balanced accuracy; {override} overrides that.")
    for option in options.models:
        model, name, notes = _build_model(option, dataset), option.name_in_study, [*dataset.notes, *scoring_notes]
        if option.estimator is None:
            if imbalance and scoring and classification.benefits_from_class_weights(scoring):
                model = classification.balance_class_weights(model)
            model = classification.calibrate_if_needed(model, scoring, dataset)
            if getattr(model.estimator, "class_weight", None) == "balanced":
                notes.append(f"{name} has balanced class weights.")
            if model.calibration_folds:
                notes.append(f"{name} gets its probabilities from CalibratedClassifierCV.")
        # The default spaces assume a target with a standard deviation near 1, as in the built-in datasets.
        scale_target = is_from_table and dataset.kind == "regression" and option.estimator is None
        estimator, prefix = model.build_pipeline(dataset.preprocessor, scale_target)
        yield ModelTask(
            replace(dataset, notes=tuple(notes)),
            estimator,
            model.space,
            prefix,
            scorer,
            model=name,
            cv=options.folds,
            usage=tuple(_iter_tune_arguments(source, name, options, study_file)),
            scoring_name=scoring,
            has_builtin_model=study_file is None,
            is_from_table=is_from_table,
        )


def _load_dataset(source: str, options: Options) -> Dataset:
    if _is_table_file(source):
        keywords = options.model_dump(include={*TableOptions.model_fields, "rows", "split"}, exclude_defaults=True)
        return load_table(source, **keywords)
    if not builtin.is_builtin(source):
        raise create_unknown_name_error(
            "dataset", source, [*dict.fromkeys([*builtin.DEFAULTS, *builtin.SUMMARIES]), *FUNCTIONS, "a file"]
        )
    dataset = builtin.load_builtin(source, options.data_dir)
    return dataset if options.rows is None else subsample_dataset(dataset, options.rows)


def _iter_tune_arguments(source: str, model_name: str, options: Options, study_file: Path | None) -> Iterator[str]:
    """Yield the arguments of `tunebench tune` that select one task."""
    if study_file is not None:
        yield str(study_file)
    yield from ("--dataset", source, "--model", model_name)
    keys = {*_TASK_KEYS, *(TableOptions.model_fields if _is_table_file(source) else ())}
    for key, value in options.model_dump(include=keys, exclude_defaults=True).items():
        for item in value if isinstance(value, list) else [value]:
            yield f"--{key.replace('_', '-')}"
            if item is not True:
                yield str(item)


def _build_model(option: ModelOption, dataset: Dataset) -> Model:
    if option.estimator is not None:
        if option.space is None:
            raise ConfigError(f"The model {option.estimator} needs a space to search: set the key 'space'.")
        estimator = _create_estimator(option.estimator, option.params, dataset)
        return Model(estimator, _build_space(option.space), bool(option.scale))
    if option.name is None:
        raise ConfigError("Each model needs the key 'name' (a built-in model) or 'estimator' (an import path).")
    model = get_builtin_model(option.name, dataset.kind)
    if unknown_names := option.params.keys() - model.estimator.get_params().keys():
        raise create_unknown_name_error("parameter", min(unknown_names), model.estimator.get_params())
    return replace(
        model,
        estimator=clone(model.estimator).set_params(**option.params),
        space=model.space if option.space is None else _build_space(option.space),
        scale=model.scale if option.scale is None else option.scale,
    )


def _create_estimator(import_path: str, params: dict[str, Any], dataset: Dataset) -> Any:
    try:
        estimator = pkgutil.resolve_name(import_path)(**params)
    except Exception as error:
        raise ConfigError(f"Cannot make the estimator {import_path}. {format_error(error)}") from error
    validate_estimator(estimator)
    is_wrong_kind = is_regressor if dataset.kind == "classification" else is_classifier
    if hasattr(estimator, "__sklearn_tags__") and is_wrong_kind(estimator):
        raise ConfigError(
            f"{import_path} does not support {dataset.kind}, which is the task type of {dataset.name}. "
            f"For a table, {format_argument('task')} sets the task type."
        )
    return estimator


def _build_space(branches: list[dict[str, Any]]) -> Space:
    return to_space([{name: _build_dimension(name, value) for name, value in branch.items()} for branch in branches])


def _build_dimension(name: str, value: Any) -> Any:
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    try:
        option = RangeOption.parse(value, format_key=str)
        if option.integer:
            return Int(math.ceil(option.low), math.floor(option.high), option.log)
        return Float(option.low, option.high, option.log)
    except TunebenchError as error:
        raise ConfigError(f"Parameter {name!r}: {error}") from None
