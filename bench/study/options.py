"""The schema of a study file, and its combination with the command line's options."""

import contextvars
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from tunebench.datasets import builtin
from tunebench.datasets.dataset import TaskKind
from tunebench.exceptions import ConfigError, TunebenchError
from tunebench.strategies import registry
from tunebench.study.settings import ConfigModel, Settings, format_option

MAX_FOLDS = 1000


def _wrap_string(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _expand_names(value: Any) -> Any:
    """Convert a name, or each name in a list, to a table with the key `name`."""
    items = _wrap_string(value)
    return [{"name": item} if isinstance(item, str) else item for item in items] if isinstance(items, list) else items


def _wrap_dict(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


Names = Annotated[list[str], BeforeValidator(_wrap_string)]


class RangeOption(ConfigModel):
    """A range in a space: `C = {low = 0.01, high = 100, log = true}`."""

    low: float
    high: float
    log: bool = False
    integer: bool = False


class ModelOption(ConfigModel):
    """A built-in model by `name`, optionally with another `space`, or any `estimator` by its import path."""

    name: str | None = None
    estimator: str | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    space: Annotated[list[dict[str, Any]], BeforeValidator(_wrap_dict)] | None = None
    scale: bool | None = None

    @property
    def name_in_study(self) -> str:
        """The model's name, or else the last part of its import path."""
        return self.name or re.split("[.:]", self.estimator or "")[-1]


class StrategyOption(ConfigModel):
    """A strategy by name, with options for its library and an optional label."""

    name: str
    label: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)

    @property
    def name_in_study(self) -> str:
        """The strategy's label in the tables and the report."""
        return self.build_strategy().name if self.label or self.options else self.name

    def build_strategy(self) -> registry.Strategy:
        """Look up the strategy, and apply its label and options."""
        return registry.strategy(self.name, self.label, **self.options)


class TableOptions(ConfigModel):
    """The arguments of `load_table`."""

    target: str | None = None
    task: TaskKind | None = None
    drop: Names = Field(default_factory=list)
    keep: Names = Field(default_factory=list)
    groups: str | None = None
    time: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first", "year-first"] | None = None
    encoding: str | None = None
    sheet: str | None = None
    keep_all_rows: bool = False


class Options(Settings, TableOptions):
    """A study file. Each key corresponds to the flag of the same name, in the plural if the flag is repeatable."""

    datasets: Names = Field(list(builtin.DEFAULTS), min_length=1)
    models: Annotated[list[ModelOption], BeforeValidator(_expand_names)] = Field(
        [ModelOption(name="svm")], min_length=1
    )
    strategies: Annotated[list[StrategyOption], BeforeValidator(_expand_names)] = Field(
        [StrategyOption(name=name) for name in registry.DEFAULTS]
    )
    folds: int = Field(3, ge=2, le=MAX_FOLDS)
    scoring: str | None = None
    positive_class: str | int | None = None
    split: Literal["auto", "random"] = "auto"
    rows: int | None = Field(None, ge=1)
    data_dir: Path | None = None
    scheduler: str | None = None
    out: Path | None = None
    yes: bool = False


def read_options(study_file: Path | None, overrides: Mapping[str, Any]) -> Options:
    """Combine a study file with the options of the command line.

    Args:
        study_file: A TOML file, or None.
        overrides: The values from the command line, by study file key. They take precedence.

    Raises:
        ConfigError: If the file is unreadable, or a key or a value is invalid.
    """
    file_values = {} if study_file is None else _read_study_file(study_file)
    return Options.parse(
        file_values | {key: _resolve_file_names(key, value, file_values) for key, value in overrides.items()}
    )


def _resolve_file_names(key: str, override: Any, file_values: Mapping[str, Any]) -> Any:
    """Replace each model or strategy name in `override` with the study file's definition of it, if there is one."""
    if key not in ("models", "strategies") or key not in file_values:
        return override
    definitions = {option.name_in_study: option for option in getattr(Options.parse(file_values), key)}
    return [definitions.get(name, name) for name in override]


def _read_study_file(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"Cannot read the study file {path}: {error.strerror}.") from error
    except ValueError as error:
        hint = "" if path.suffix.lower() == ".toml" else f" To study a table, pass it with {format_option('datasets')}."
        raise ConfigError(f"{path} is not a TOML study file: {error}.{hint}") from error
    try:
        # In an empty context, validators that call `format_argument` do not name flags either.
        options = contextvars.Context().run(Options.parse, values, format_key=str)
    except TunebenchError as error:
        raise ConfigError(f"{path}: {error}") from None
    # Paths are relative to the file, so that it works from any working directory.
    if "datasets" in values:
        values["datasets"] = [str(path.parent / name) if Path(name).suffix else name for name in options.datasets]
    return values | {key: path.parent / values[key] for key in ("data_dir", "out") if key in values}
