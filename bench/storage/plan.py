"""Reads the plan of a study in any format."""

import json
import sqlite3
from itertools import pairwise
from pathlib import Path

from pydantic import ValidationError

from tunebench.records import Plan, StrategyInfo, TaskInfo
from tunebench.storage.connection import create_corruption_error, get_format_version


def read_plan(connection: sqlite3.Connection, path: Path | None) -> Plan:
    """Read the plan, and derive the fields that its format lacks."""
    try:
        plan = Plan.model_validate_json((connection.execute("SELECT json FROM plan").fetchone() or [""])[0])
    except ValidationError as error:
        raise create_corruption_error(path, "its plan cannot be read") from error
    if get_format_version(connection) > 1:
        return plan
    strategy_info = {label: _parse_strategy_info(expression) for label, expression in plan.python.items()}
    return plan.model_copy(update={"tasks": tuple(map(_upgrade_task_info, plan.tasks)), "strategy_info": strategy_info})


def _upgrade_task_info(task: TaskInfo) -> TaskInfo:
    """Derive the fields that format 1 lacks from `kind` and `usage`."""
    flags = dict(pairwise(task.usage))
    # Imbalanced classes select balanced accuracy without a flag.
    default_scoring = task.scoring if task.scoring == "balanced_accuracy" else None
    fields = {
        **dict.fromkeys(("has_test_score", "has_baseline", "is_deterministic"), task.kind != "function"),
        "scoring_argument": flags.get("--scoring", default_scoring),
        # A study file, which may change the model, is the first argument.
        "has_builtin_model": "--model" in flags and task.usage[0].startswith("--"),
        "is_from_table": "--target" in flags,
    }
    return task.model_copy(update=fields)


def _parse_strategy_info(expression: str) -> StrategyInfo:
    """Derive a strategy's origin from its entry in a format-1 `Plan.python`: `"name"` or `tb.strategy("name", ...)`."""
    source = expression.removeprefix("tb.strategy(")
    try:
        name = json.JSONDecoder().raw_decode(source)[0] if source.startswith('"') else None
    except ValueError:
        name = None
    return StrategyInfo(registered_name=name, has_options=source != expression)
