"""Selection of the default split of the user's data: by copies, groups or time where a random split would leak."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.utils.multiclass import type_of_target

from tunebench.datasets.dataset import Dataset
from tunebench.datasets.dependence import Codes, Matrix, compute_drift, encode_column, find_duplicate_rows
from tunebench.datasets.identifiers import GroupColumn, find_group_column
from tunebench.exceptions import ConfigError, format_argument

type SplitMode = Literal["auto", "random"]

MIN_DATE_COUNT = 10
CONSTANT_TARGET_CORRELATION = 0.9


@dataclass(frozen=True)
class TimeColumn:
    """A column of dates. `ranks` is each row's rank in time, which is the lowest for a missing date."""

    name: Hashable
    ranks: Codes
    drift: float
    missing_count: int


def select_split(
    dataset: Dataset, mode: SplitMode, candidates: pd.DataFrame | None = None, override: str = ""
) -> tuple[Dataset, Hashable | None]:
    """Set the groups, times or copies that the splits must respect, and the `split_reason`.

    Args:
        dataset: The user's data.
        mode: "random" turns the detection off.
        candidates: The columns that may hold an identifier or a date, if the data is a table.
        override: Describes the split that the user specified, which turns the detection off too.

    Returns:
        The dataset, and the name of the column that became its groups and is no feature, if any.

    Raises:
        ConfigError: If `mode` is unknown, or is "random" although there is an `override`.
    """
    if mode not in ("auto", "random"):
        raise ConfigError(f"{format_argument('split')} cannot be {mode!r}. Expected 'auto' or 'random'.")
    random_argument = format_argument("split", "random")
    if mode == "random" and override:
        raise ConfigError(
            f"The split cannot be both random and {override}. Omit {random_argument} or the other argument."
        )
    if mode == "random" or override:
        return replace(dataset, split_reason=f"Split: {override or 'random'}, as requested."), None

    copies = find_duplicate_rows(dataset.X, dataset.y)
    group, time = _find_split_columns(dataset, candidates, copies)
    reasons = []
    if time is not None:
        dataset = replace(dataset, times=time.ranks)
        missing_clause = f" (the {time.missing_count:,} rows without a date are never scored)" * bool(
            time.missing_count
        )
        reasons.append(f"by time, because the target drifts along {time.name!r}{missing_clause}")
    if group is not None:
        dataset = replace(dataset, groups=group.codes if copies is None else _merge_groups(group.codes, copies))
        reasons.append(
            f"by group, because {group.name!r} is an identifier that repeats ({group.codes.max() + 1:,} groups)"
        )
    if copies is not None:
        dataset = replace(dataset, copies=copies)
        copy_count = len(copies) - copies.max() - 1
        reasons.append(f"copies of a row stay together, because {copy_count:,} of the {len(copies):,} rows are copies")
    if not reasons:
        criteria = "copied rows" if candidates is None else "copied rows, repeated identifier or drift over dates"
        return replace(dataset, split_reason=f"Split: random, because no {criteria} were found."), None
    split_reason = f"Split: {'; '.join(reasons)}. To split at random instead, use {random_argument}."
    identifier_name = None if group is None or group.may_be_measurement else group.name
    return replace(dataset, split_reason=split_reason), identifier_name


def encode_target(dataset: Dataset) -> Matrix | None:
    """Return the target as `encode_column` does, or None unless it is one class or number per row."""
    target_type = "" if dataset.y is None else type_of_target(dataset.y)
    if target_type not in ("binary", "multiclass", "continuous"):
        return None
    return encode_column(np.ravel(dataset.y), is_categorical=dataset.kind == "classification")


def _find_split_columns(
    dataset: Dataset, candidates: pd.DataFrame | None, copies: Codes | None
) -> tuple[GroupColumn | None, TimeColumn | None]:
    if candidates is None or (target := encode_target(dataset)) is None:
        return None, None
    distinct_indices = np.arange(len(target)) if copies is None else np.unique(copies, return_index=True)[1]
    group = find_group_column(candidates, dataset.X, target, distinct_indices)
    time_columns = [
        _evaluate_dates(values, target, distinct_indices, group)
        for _, values in candidates.items()
        if values.dtype.kind == "M"
    ]
    time = max(filter(None, time_columns), key=lambda column: column.drift, default=None)
    if group is None or time is None or not _has_overlapping_groups(group.codes, time.ranks):
        return group, time
    # Splitting by both leaves no training rows. Panel data is split by time, unless each entity has one target.
    return (group, None) if group.target_correlation >= CONSTANT_TARGET_CORRELATION else (None, time)


def _evaluate_dates(
    dates: pd.Series, target: Matrix, distinct_indices: Codes, group: GroupColumn | None
) -> TimeColumn | None:
    ranks = pd.factorize(dates, sort=True)[0]
    dated_indices = distinct_indices[ranks[distinct_indices] >= 0]
    if ranks.max() + 1 < MIN_DATE_COUNT or len(dated_indices) < max(len(distinct_indices) / 2, MIN_DATE_COUNT):
        return None
    drift = compute_drift(
        target[dated_indices], ranks[dated_indices], None if group is None else group.codes[dated_indices]
    )
    return TimeColumn(dates.name, ranks - ranks.min(), drift, int((ranks < 0).sum())) if drift else None


def _has_overlapping_groups(groups: Codes, times: Codes) -> bool:
    """Return whether, at some quartile of the times, most earlier rows belong to groups that also have later ones."""
    last_times = pd.Series(times).groupby(groups).transform("max").to_numpy()
    return any(
        (last_times[times <= cutoff] > cutoff).mean() > 0.5 for cutoff in np.array([0.25, 0.5, 0.75]) * times.max()
    )


def _merge_groups(first_codes: Codes, second_codes: Codes) -> Codes:
    """Return the finest groups in which rows that share a code of either kind are together."""
    node_count = first_codes.max() + second_codes.max() + 2
    graph = sparse.coo_array(
        (np.ones(len(first_codes)), (first_codes, first_codes.max() + 1 + second_codes)), (node_count, node_count)
    )
    return np.asarray(connected_components(graph, directed=False)[1][first_codes], dtype=np.intp)
