"""Statistics of dependence between rows: correlation within groups, drift over time, and copies."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, stats

type Codes = NDArray[np.intp]
type Matrix = NDArray[np.float64]

MAX_INDICATOR_COUNT = 10
DRIFT_BLOCK_COUNT = 20
MIN_DRIFT_CORRELATION = 0.02
DRIFT_SIGNIFICANCE = 1e-4

type Hashes = NDArray[np.uint64]

MAX_COLUMN_BLOCKS = 64
MIN_DISTINCT_ROWS = 20
MAX_COPY_FRACTION = 0.1
"""A row that makes up more of the table than this is a common state, such as all zeros, and not a copy."""
MIN_EXCESS_RATIO = 3
COPY_SIGNIFICANCE = 1e-3


def to_hashable(values: pd.Series) -> pd.Series:
    """Replace the cells of an object column, which may be lists or dicts, by their `repr`."""
    return values.map(repr) if values.dtype == object else values


def encode_column(values: Any, *, is_categorical: bool) -> Matrix:
    """Return one row per value: its rank, or indicators of the most frequent categories. A missing rank is 0.5."""
    series = pd.Series(values)
    if not is_categorical:
        return np.asarray(series.rank(pct=True).fillna(0.5), dtype=np.float64)[:, None]
    codes = pd.factorize(series, use_na_sentinel=False)[0]
    most_frequent = np.argsort(-np.bincount(codes), kind="stable")[:MAX_INDICATOR_COUNT]
    return np.asarray(codes[:, None] == most_frequent, dtype=float)


def compute_group_means(values: Matrix, codes: Codes) -> Matrix:
    """Return the mean row of each group. `codes` must use every integer from 0 to its maximum."""
    sums = np.column_stack([np.bincount(codes, column) for column in values.T])
    return np.asarray(sums / np.bincount(codes)[:, None])


def compute_intraclass_correlation(values: Matrix, codes: Codes) -> float:
    """Return the fraction of the variance of `values` that the groups explain, adjusted so that chance gives 0."""
    total_variance = values.var(axis=0, ddof=1).sum()
    degrees_of_freedom = len(values) - codes.max() - 1
    if total_variance == 0 or degrees_of_freedom == 0:
        return 0.0
    residuals = values - compute_group_means(values, codes)[codes]
    return float(1 - np.square(residuals).sum() / degrees_of_freedom / total_variance)


def compute_drift(target: Matrix, order: NDArray[Any], groups: Codes | None = None) -> float:
    """Return the intraclass correlation of `target` in consecutive blocks of `order`, or 0 if it is not significant.

    The rows of one group in one block count as a single observation, because they are not independent.
    """
    block_count = min(DRIFT_BLOCK_COUNT, len(order) // 5)
    blocks = ((stats.rankdata(order, "min") - 1) * block_count // len(order)).astype(np.intp)
    if groups is not None:
        _, first_indices, cells = np.unique(groups * DRIFT_BLOCK_COUNT + blocks, return_index=True, return_inverse=True)
        target, blocks = compute_group_means(target, cells), blocks[first_indices]
    blocks = pd.factorize(blocks)[0]
    between_df, within_df = blocks.max(), len(blocks) - blocks.max() - 1
    if between_df == 0:
        return 0.0
    correlation = compute_intraclass_correlation(target, blocks)
    # The F statistic of a one-way analysis of variance, written in terms of the adjusted correlation.
    f_statistic = ((len(blocks) - 1) / max(1 - correlation, 1e-12) - within_df) / between_df
    is_significant = stats.f.sf(f_statistic, between_df, within_df) < DRIFT_SIGNIFICANCE
    return correlation if is_significant and correlation >= MIN_DRIFT_CORRELATION else 0.0


def find_duplicate_rows(X: Any, y: Any) -> Codes | None:
    """Return an identifier per row, shared by rows that are copies in `X` and `y`, or None if there are no copies.

    Equal rows are copies if they are significantly more frequent than the pairs of nearly equal rows predict.
    """
    columns = [*([] if y is None else [_combine_hashes(_hash_column_blocks(y))]), *_hash_column_blocks(X)]
    row_ids = pd.factorize(_combine_hashes(columns))[0]
    _, first_indices, counts = np.unique(row_ids, return_index=True, return_counts=True)
    is_common = counts > MAX_COPY_FRACTION * len(row_ids)
    weights = counts[~is_common]
    if len(weights) < MIN_DISTINCT_ROWS or weights.max() == 1:
        return None
    observed = _count_pairs(weights)
    expected = _estimate_chance_pairs(
        [pd.factorize(column[first_indices[~is_common]])[0] for column in columns], weights
    )
    if observed < MIN_EXCESS_RATIO * expected or stats.poisson.sf(observed - 1, expected) > COPY_SIGNIFICANCE:
        return None
    return pd.factorize(np.where(is_common[row_ids], -1 - np.arange(len(row_ids)), row_ids))[0]


def _estimate_chance_pairs(columns: list[Codes], weights: NDArray[np.intp]) -> float:
    """Estimate the pairs of equal rows that chance gives, from the pairs of unequal rows, which copying cannot create.

    The pairs that agree so far are narrowed column by column, so that dependent columns do not count twice. The
    pairs that only the last column separates are then multiplied by the odds that two rows agree on that column.
    """
    equal_pair_count = _count_pairs(weights)

    def count_unequal_pairs(codes: Codes) -> float:
        return _count_pairs(np.bincount(codes, weights)) - equal_pair_count

    def intersect_codes(first_codes: Codes, second_codes: Codes) -> Codes:
        return pd.factorize(first_codes * len(weights) + second_codes)[0]

    prefixes = [np.zeros(len(weights), np.intp)]
    for last_column in sorted(columns, key=np.max):
        prefix = intersect_codes(prefixes[-1], last_column)
        if prefix.max() + 1 == len(weights):
            break
        if prefix.max() > prefixes[-1].max():
            prefixes.append(prefix)
    near_match_count = count_unequal_pairs(prefixes[-1])
    # Similar rows agree more often than random ones, so the odds are taken at each depth, and the maximum is used.
    odds = [0.0]
    for prefix in prefixes[:-1]:
        agreeing_count = count_unequal_pairs(intersect_codes(prefix, last_column))
        differing_count = count_unequal_pairs(prefix) - agreeing_count - near_match_count
        odds.append(agreeing_count / max(differing_count, near_match_count))
    return near_match_count * max(odds)


def _count_pairs(group_sizes: NDArray[Any]) -> float:
    return float((group_sizes * (group_sizes - 1.0)).sum() / 2)


def _hash_column_blocks(data: Any) -> list[Hashes]:
    """Hash each column, or each of `MAX_COLUMN_BLOCKS` blocks of columns if there are more."""
    if sparse.issparse(data):
        column_count = data.shape[1]
        indices = np.arange(column_count)
        coefficients = np.random.default_rng(0).uniform(1, 2, column_count)
        projection = sparse.csr_array((coefficients, (indices, indices % MAX_COLUMN_BLOCKS)))
        data = (data.tocsr().sorted_indices() @ projection).toarray()
    if isinstance(data, np.ndarray):
        data = data.reshape(len(data), -1)
    frame = pd.DataFrame(list(data) if isinstance(data, tuple) else data)
    hashes = [_hash_values(column) for _, column in frame.items()]
    return [_combine_hashes(hashes[start::MAX_COLUMN_BLOCKS]) for start in range(min(len(hashes), MAX_COLUMN_BLOCKS))]


def _hash_values(column: pd.Series) -> Hashes:
    return np.asarray(pd.util.hash_pandas_object(to_hashable(column), index=False), dtype=np.uint64)


def _combine_hashes(hashes: list[Hashes]) -> Hashes:
    combined_hashes = hashes[0]
    for column in hashes[1:]:
        combined_hashes = pd.util.hash_array(combined_hashes) + column
    return combined_hashes
