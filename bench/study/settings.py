"""The settings of a study, validated in one way for the command line, the study file and Python."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

import joblib
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from tunebench.exceptions import ConfigError, TunebenchError, create_unknown_name_error, format_argument
from tunebench.records import Budget
from tunebench.search.budget import MAX_SECONDS, is_fast_engine_allowed, parse_budget

MAX_REPEATS = 10_000

_ARGUMENT_NAMES = {"jobs": "n_jobs", "folds": "cv", "datasets": "dataset", "models": "model", "strategies": "strategy"}
"""The study file keys that `format_argument` knows by another name."""


def resolve_n_jobs(n_jobs: int | None) -> int | None:
    """Convert a negative `n_jobs` to a count, as scikit-learn does: -1 is all cores, and -2 all but one."""
    return max(1, joblib.cpu_count() + 1 + n_jobs) if isinstance(n_jobs, int) and n_jobs < 0 else n_jobs


def format_option(key: str) -> str:
    """Return the Python argument, or under the command line the flag, that sets a study file key."""
    return format_argument(_ARGUMENT_NAMES.get(key, key))


class ConfigModel(BaseModel):
    """A pydantic model of user input, whose validation errors become one-line messages."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any], format_key: Callable[[str], str] = format_option) -> Self:
        """Validate user input.

        Args:
            values: The input, by field name.
            format_key: Converts a field name to the name that the user wrote. Pass `str` for a study file.

        Raises:
            ConfigError: For the first key that is unknown, missing or invalid.
        """
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            details = error.errors()[0]
        if isinstance(cause := details.get("ctx", {}).get("error"), TunebenchError):
            raise cause
        key = ".".join(part for part in details["loc"] if isinstance(part, str) and part.isidentifier())
        if details["type"] == "missing":
            raise ConfigError(f"The key {key!r} is missing.")
        reason = details["msg"].replace("Input", "it", 1)
        raise ConfigError(f"{format_key(key)} cannot be {details['input']!r}: {reason}.")

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise create_unknown_name_error("key", key, cls.model_fields)
        return values


class Settings(ConfigModel):
    """The settings that apply to every task of a study. The field names are study file keys."""

    budget: Annotated[Budget, BeforeValidator(parse_budget)] = Budget(amount=30, unit="trials")
    repeats: int = Field(10, ge=1, le=MAX_REPEATS)
    seed: int = Field(0, ge=0)
    engine: Literal["auto", "plain"] = "auto"
    margin: float | None = Field(None, ge=0)
    until_decided: bool = False
    trial_timeout: float | None = Field(None, gt=0, le=MAX_SECONDS)
    jobs: int | None = Field(None, ge=1)

    @property
    def allows_fast_engine(self) -> bool:
        """Whether a task may use the fast engine."""
        return is_fast_engine_allowed(self.engine, self.budget)
