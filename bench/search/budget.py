"""Parsing and limits of a run's budget."""

import re

from tunebench.exceptions import ConfigError, format_argument
from tunebench.records import Budget

MAX_TRIALS = 100_000
MAX_SECONDS = 1_000_000

_BUDGET_PATTERN = re.compile(r"(?P<amount>\d+(\.\d+)?)\s*(?P<unit>|trials?|fits?|s|seconds?)")


def parse_budget(value: object) -> Budget:
    """Parse the `budget` argument.

    Args:
        value: A number of trials (30), of model fits ("90fits") or of seconds ("20s"), or a `Budget`.

    Returns:
        The amount and its unit.

    Raises:
        ConfigError: If `value` has another form, or is out of range.
    """
    if isinstance(value, Budget):
        return value
    if match := _BUDGET_PATTERN.fullmatch(str(value).strip().lower()):
        amount = float(match["amount"])
        if match["unit"].startswith("s"):
            if 0 < amount <= MAX_SECONDS:
                return Budget(amount=amount, unit="seconds")
        elif amount.is_integer() and 1 <= amount <= MAX_TRIALS:
            return Budget(amount=amount, unit="fits" if match["unit"].startswith("f") else "trials")
    raise ConfigError(
        f"{format_argument('budget')} cannot be {value!r}. "
        f"Give 1 to {MAX_TRIALS:,} trials (30) or fits (90fits), or up to {MAX_SECONDS:,} seconds (20s)."
    )


def is_fast_engine_allowed(engine: str, budget: Budget) -> bool:
    """Return whether a fast engine may run. A budget in seconds measures the cost in plain scikit-learn."""
    return engine == "auto" and budget.unit != "seconds"
