"""Positions of parameter values in their search space, from 0 at the lower bound to 1 at the upper."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tunebench.records import Axis, TaskInfo
from tunebench.stats.intervals import FloatArray


def get_tuned_axes(task: TaskInfo) -> list[Axis]:
    """Return one axis for each parameter that varies. A parameter in several branches gets the union of its axes."""
    axes: dict[str, Axis] = {}
    for axis in (axis for branch in task.space for axis in branch):
        axes[axis.name] = _merge_axes(axes.get(axis.name, axis), axis)
    return [axis for axis in axes.values() if len(axis.choices) > 1 or axis.low != axis.high]


def normalize_values(axis: Axis, values: Iterable[Any]) -> FloatArray:
    """Map values to [0, 1] on the scale of `axis`. A choice maps to the centre of its bin, an invalid value to NaN."""
    if axis.low is None or axis.high is None:
        centres = {json.dumps(choice): (index + 0.5) / len(axis.choices) for index, choice in enumerate(axis.choices)}
        return np.array([centres.get(json.dumps(value), np.nan) for value in values], dtype=float)
    numbers = np.array([value if isinstance(value, int | float) else np.nan for value in values], dtype=float)
    numbers[(numbers < axis.low) | (numbers > axis.high)] = np.nan
    low, high, scaled = (np.log(x) if axis.log else np.asarray(x) for x in (axis.low, axis.high, numbers))
    return np.asarray((scaled - low) / (high - low))


def normalize_params(axes: Iterable[Axis], params: pd.Series[str]) -> pd.DataFrame:
    """Normalise JSON parameter sets, with one column per axis. A parameter that a set lacks is NaN."""
    points: list[Mapping[str, Any]] = [json.loads(text) for text in params]
    columns = {axis.name: normalize_values(axis, (point.get(axis.name, np.nan) for point in points)) for axis in axes}
    return pd.DataFrame(columns, index=params.index)


def _merge_axes(left: Axis, right: Axis) -> Axis:
    """Return the union of two axes. A range takes precedence over choices."""
    if left.low is None or left.high is None:
        choices = {json.dumps(choice): choice for choice in (*left.choices, *right.choices)}
        return right if right.kind != "choice" else left.model_copy(update={"choices": tuple(choices.values())})
    if right.low is None or right.high is None:
        return left
    bounds = {"low": min(left.low, right.low), "high": max(left.high, right.high), "log": left.log and right.log}
    return left.model_copy(update=bounds)
