"""A search space: a list of branches, usually one, each of which maps parameter names to dimensions."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tunebench.strategies.dimensions import Choice, Dimension, Draw
from tunebench.strategies.values import build_draw_label, is_same_value, reserve_label, to_python_value

Params = dict[str, Any]
Branch = Mapping[str, Dimension]

BRANCH = "(branch)"
"""The name of the axis that selects a branch."""


@dataclass(frozen=True)
class Space:
    """The search space that a strategy receives.

    A strategy that supports conditional spaces reads `branches`. Any other searches `axes`, and converts each point
    to parameters with `from_unit` or `to_params`.

    Attributes:
        branches: The alternatives of a conditional space, each a mapping from parameter name to `Float`, `Int` or
            `Choice`. An unconditional space has one branch. A trial has the parameters of exactly one branch.
    """

    branches: tuple[Branch, ...]

    def __post_init__(self) -> None:
        if len(self.branches) > 1:
            object.__setattr__(self, "branches", _disambiguate_labels(self.branches))

    @cached_property
    def branch_axes(self) -> tuple[dict[str, str], ...]:
        """For each branch, the axis of each parameter that is not fixed. Equal dimensions share one axis."""
        axes_by_name: dict[str, list[tuple[Dimension, str]]] = defaultdict(list)
        branch_axes = []
        for branch_index, branch in enumerate(self.branches):
            axes = {}
            for name, dimension in branch.items():
                if dimension.size > 1:
                    known_axes = axes_by_name[name]
                    known_axes.append((dimension, f"{name}@{branch_index}" if known_axes else name))
                    axes[name] = next(axis for known_dimension, axis in known_axes if known_dimension == dimension)
            branch_axes.append(axes)
        return tuple(branch_axes)

    @cached_property
    def axes(self) -> dict[str, Dimension]:
        """The flattened space: the choice of branch, if there are several, then every dimension that is not fixed.

        A space of one point keeps its single branch as an axis, because no library accepts an empty space.
        """
        free_axes = {
            axis: branch[name]
            for branch, axes in zip(self.branches, self.branch_axes, strict=True)
            for name, axis in axes.items()
        }
        if len(self.branches) == 1 and free_axes:
            return free_axes
        return {BRANCH: Choice(tuple(range(len(self.branches)))), **free_axes}

    def to_params(self, point: Mapping[str, Any]) -> Params:
        """Convert a point of the flattened space to parameters.

        Args:
            point: A value for each of `axes`, with choices given by index. Axes of other branches may be omitted.

        Returns:
            The parameters of the point's branch, including fixed ones. Numbers are rounded and clipped to their range.
        """
        branch_index = int(point.get(BRANCH, 0))
        axes = self.branch_axes[branch_index]
        params: Params = {}
        for name, dimension in self.branches[branch_index].items():
            if isinstance(draw := point.get(axes.get(name, name)), Draw):
                params[name] = draw
            elif isinstance(dimension, Choice):
                params[name] = dimension.values[int(point[axes[name]]) if name in axes else 0]
            else:
                params[name] = dimension.get_nearest_value(point[axes[name]] if name in axes else dimension.low)
        return params

    def from_unit(self, positions: Sequence[float]) -> Params:
        """Convert a point of the unit cube to parameters.

        Args:
            positions: One number in [0, 1] for each of `axes`, in order. It is mapped uniformly on the axis's scale.

        Returns:
            The parameters of the point's branch, ready to pass to the objective.

        Raises:
            ValueError: If `positions` and `axes` differ in length.
        """
        point = {}
        for (axis, dimension), position in zip(self.axes.items(), positions, strict=True):
            value = dimension.from_unit(position)
            point[axis] = dimension.get_index(value) if isinstance(dimension, Choice) else value
        return self.to_params(point)

    def sample(self, rng: np.random.Generator) -> Params:
        """Draw parameters uniformly on each dimension's scale, ignoring priors.

        Args:
            rng: The source of randomness, such as `np.random.default_rng(seed)`.

        Returns:
            The parameters of one branch, ready to pass to the objective.
        """
        return self.from_unit(rng.random(len(self.axes)).tolist())

    def validate_params(self, params: Mapping[str, Any]) -> tuple[Params, str]:
        """Check that `params` is in the space, and normalise it.

        Args:
            params: A value for every parameter of one branch.

        Returns:
            The parameters as Python values, and the JSON text that identifies them in stored trials.

        Raises:
            ValueError: If no branch contains `params`.
        """
        matches = []
        for branch in self.branches:
            if branch.keys() == params.keys():
                with contextlib.suppress(LookupError):
                    matches.append((branch, {name: _to_native(branch[name], params[name]) for name in branch}))
        if not matches:
            raise ValueError(f"The parameters {dict(params)} are not in the search space.")
        # max_features=1 and max_features=1.0 are different models, so prefer the branch that preserves the types.
        branch, native_params = max(
            matches, key=lambda match: sum(type(match[1][key]) is type(params[key]) for key in params)
        )
        labels = {
            name: build_draw_label(value) if isinstance(params[name], Draw) else branch[name].get_label(value)
            for name, value in native_params.items()
        }
        return native_params, json.dumps({name: labels[name] for name in sorted(labels)})


def _to_native(dimension: Dimension, value: Any) -> Any:
    if isinstance(value, Draw) and dimension.prior is not None:
        return to_python_value(value.value)
    return dimension.to_native(value)


def _disambiguate_labels(branches: Sequence[Branch]) -> tuple[Branch, ...]:
    """Add a suffix to each label that could give different parameters of two branches the same JSON text.

    That text is a trial's cache key and its stored parameters.
    """
    used_texts: dict[str, set[str]] = defaultdict(set)
    for branch in branches:
        for name, dimension in branch.items():
            used_texts[name].update(_get_values_by_text(dimension))

    # For each parameter name and label text: the distinct values, each with the earlier branches that have it.
    label_usages: dict[tuple[str, str], list[tuple[Any, list[Branch]]]] = defaultdict(list)
    relabelled_branches = []
    for branch in branches:
        relabelled_branch = dict(branch)
        for name, dimension in branch.items():
            if isinstance(dimension, Choice):
                labels = tuple(
                    reserve_label(label, used_texts[name])
                    if _is_ambiguous(value, branch, label_usages[name, json.dumps(label)])
                    else label
                    for value, label in zip(dimension.values, dimension.labels, strict=True)
                )
                if labels != dimension.labels:
                    relabelled_branch[name] = replace(dimension, custom_labels=labels)
        for name, dimension in relabelled_branch.items():
            for text, value in _get_values_by_text(dimension).items():
                entries = label_usages[name, text]
                if not entries or not is_same_value(entries[-1][0], value):
                    entries.append((value, []))
                entries[-1][1].append(relabelled_branch)
        relabelled_branches.append(relabelled_branch)
    return tuple(relabelled_branches)


def _is_ambiguous(value: Any, branch: Branch, label_usages: Sequence[tuple[Any, list[Branch]]]) -> bool:
    return any(
        _can_labels_collide(branch, other_branch)
        for other_value, other_branches in label_usages
        if not is_same_value(value, other_value)
        for other_branch in other_branches
    )


def _can_labels_collide(first: Branch, second: Branch) -> bool:
    return first.keys() == second.keys() and all(_has_overlap(first[name], second[name]) for name in first)


def _has_overlap(first: Dimension, second: Dimension) -> bool:
    if isinstance(first, Choice):
        if isinstance(second, Choice):
            return not _get_values_by_text(first).keys().isdisjoint(_get_values_by_text(second))
        return any(isinstance(label, int | float) and second.low <= label <= second.high for label in first.labels)
    if isinstance(second, Choice):
        return _has_overlap(second, first)
    return first.low <= second.high and second.low <= first.high


def _get_values_by_text(dimension: Dimension) -> dict[str, Any]:
    if not isinstance(dimension, Choice):
        return {}
    return dict(zip(map(json.dumps, dimension.labels), dimension.values, strict=True))
