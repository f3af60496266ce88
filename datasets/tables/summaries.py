"""Finding summary rows by arithmetic: totals, subtotals, means and other statistics of the data rows."""

import math
from collections.abc import Callable, Iterator
from itertools import chain, pairwise

import numpy as np
import pandas as pd

from tunebench.datasets.tables.aggregates import (
    BoolArray,
    FloatArray,
    Moments,
    NumericRows,
    match_statistic,
    match_sum_or_mean,
    parse_numeric_rows,
)
from tunebench.datasets.tables.table import NUMBER_SHAPE, SAMPLE_ROW_COUNT, Table, collect_shapes, get_shape

MAX_FOOTER_ROW_COUNT = 10
MIN_BODY_ROWS = 5
MAX_LABEL_COLUMNS = 20
SIGNIFICANT_PROBABILITY = 1e-4
# Sufficient for a row that is adjacent to a significant one.
ADJACENT_PROBABILITY = 0.02
# The lower bound keeps an unusual label from being sufficient evidence in a long table.
MIN_NOVELTY_PROBABILITY = 0.01

# A weak match counts only as part of a sequence of subtotals that is significant as a whole.
WEAK_PROBABILITY = 0.1
MAX_SUBTOTAL_PROBABILITY = 1e-6
# Less strict, because a shared label fixes the candidate rows in advance.
LABELLED_PROBABILITY = 1e-4
# In proportional columns that count 1, 2, 3 or 0, 1, 2, 3, one early row is the sum of those before it.
MIN_SINGLE_BLOCK_ROWS = 5
MIN_CHUNK_ROWS = 64
MAX_CHUNK_ROWS = 4096


def find_summary_rows(table: Table) -> list[int]:
    """Return the lines of the rows that summarise the rows above or below them."""
    if len(table.cells) <= MIN_BODY_ROWS:
        return []
    # Empty blocks, constant columns and huge values give NaN or inf, which match nothing.
    with np.errstate(all="ignore"):
        rows = parse_numeric_rows(table)
        if rows is None:
            return []
        cells = table.cells.iloc[:, :MAX_LABEL_COLUMNS]
        rows, cells = _drop_matches(rows, cells, _find_summary_footer)
        row_count = len(rows)
        rows, cells = _drop_matches(rows, cells, _find_subtotals)
        if len(rows) < row_count:
            # A grand total equals the sum of the other rows only once the subtotals are removed.
            rows, cells = _drop_matches(rows, cells, _find_summary_footer)
    return table.cells.index.difference(cells.index).tolist()


def _drop_matches(
    rows: NumericRows, cells: pd.DataFrame, find_indices: Callable[[NumericRows, pd.DataFrame], list[int]]
) -> tuple[NumericRows, pd.DataFrame]:
    """Drop the rows that `find_indices` returns, in file order and in reverse: a summary may precede its data."""
    for _ in range(2):
        if len(rows) > MIN_BODY_ROWS and (indices := find_indices(rows, cells)):
            remaining_indices = np.delete(np.arange(len(rows)), indices)
            rows, cells = rows[remaining_indices], cells.iloc[remaining_indices]
        rows, cells = rows[::-1], cells.iloc[::-1]
    return rows, cells


def _find_summary_footer(rows: NumericRows, cells: pd.DataFrame) -> list[int]:
    """Return the indices of the longest run of last rows that all hold statistics of the rows before the run."""
    first_start = max(MIN_BODY_ROWS, len(rows) - MAX_FOOTER_ROW_COUNT)
    is_labelled = _find_novel_labels(cells, first_start)
    sums = Moments.from_block(rows.values[:first_start]).sums
    for start in range(first_start, len(rows)):
        has_label = is_labelled[start - first_start :]
        probabilities = _match_footer(rows[start:], rows[:start], Moments(sums), has_label)
        # After the first summary row, a novel label is sufficient: it may name a statistic that is not tested.
        is_summary = (probabilities <= ADJACENT_PROBABILITY) | (
            has_label & (np.minimum.accumulate(probabilities) <= SIGNIFICANT_PROBABILITY)
        )
        if is_summary.all() and probabilities.min() <= SIGNIFICANT_PROBABILITY:
            return list(range(start, len(rows)))
        sums = sums + Moments.from_rows(rows.values[start : start + 1]).sums
    return []


def _match_footer(footer: NumericRows, body: NumericRows, moments: Moments, is_labelled: BoolArray) -> FloatArray:
    """Return each footer row's probability of holding a statistic of `body` by coincidence."""
    novelty_probability = max(1 / len(body), MIN_NOVELTY_PROBABILITY)
    probabilities = match_sum_or_mean(footer, moments, body.values[-1], is_labelled)
    for index in np.flatnonzero(probabilities < 1):
        probabilities[index] *= _estimate_outlier_probability(footer[index : index + 1], body, novelty_probability)
    probabilities[is_labelled] *= novelty_probability
    has_significant_row = probabilities.min() <= SIGNIFICANT_PROBABILITY
    if has_significant_row or is_labelled[0]:
        # Data rows tie with a minimum or a median too often for these to count without a label or a total.
        for expected in _iter_statistics(body.values, moments):
            matches = match_statistic(footer, expected, moments.std, np.zeros(1))
            joint_probabilities = np.where(np.isnan(footer.values), 1.0, matches).prod(axis=1)
            weights = np.where(is_labelled, novelty_probability, 1.0 if has_significant_row else np.inf)
            probabilities = np.fmin(
                probabilities, np.where(joint_probabilities < 1, joint_probabilities * weights, np.inf)
            )
    return probabilities


def _estimate_outlier_probability(row: NumericRows, body: NumericRows, novelty_probability: float) -> float:
    """Return the probability that a data row is as far outside the range of `body`, or has more decimals."""
    low, high = np.fmin.reduce(body.values), np.fmax.reduce(body.values)
    excess = np.fmax.reduce(np.maximum(row.values[0] - high, low - row.values[0]) / (high - low))
    if excess > 1:
        return float(novelty_probability / min(excess, 1 / MIN_NOVELTY_PROBABILITY))
    min_resolutions = np.fmin.reduce(body.resolutions)
    return novelty_probability if (row.resolutions[0] < np.minimum(min_resolutions, 1.0) / 2).any() else 1.0


def _iter_statistics(values: FloatArray, moments: Moments) -> Iterator[FloatArray]:
    """Yield the count, the variances, the standard deviations, the extremes and the quartiles of each column."""
    yield moments.count
    for std in (moments.std, moments.std * np.sqrt(moments.count / (moments.count - 1))):
        yield from (std, std**2)
    yield from pd.DataFrame(values).quantile([0, 0.25, 0.5, 0.75, 1]).to_numpy()


def _find_novel_labels(cells: pd.DataFrame, start: int) -> BoolArray:
    """Return, for each row from `start` on, whether one of its cells is unlike all others in a regular column."""
    texts = cells.iloc[start:].to_numpy()
    is_labelled = np.zeros(len(texts), dtype=bool)
    sample = cells.iloc[: start : -(-start // SAMPLE_ROW_COUNT)].to_numpy()
    for column, (sample_texts, footer_texts) in enumerate(zip(sample.T, texts.T, strict=True)):
        shapes = collect_shapes(sample_texts)
        for index, text in enumerate(footer_texts):
            shape = get_shape(text)
            if shapes is None:
                is_novel = text == ""
            else:
                is_novel = shape not in shapes and (text == "" or list(footer_texts).count(text) == 1)
            is_labelled[index] |= is_novel and not (cells.iloc[:start, column] == text).any()
    return is_labelled


def _find_subtotals(rows: NumericRows, cells: pd.DataFrame) -> list[int]:
    """Return the indices of the subtotal rows, and of the higher-level totals that directly follow them."""
    indices = _find_subtotal_sequence(rows, cells)
    # A grand total in the first row belongs to no block.
    if _find_block_end(rows[:MAX_CHUNK_ROWS], 1, WEAK_PROBABILITY) or _match_single_row(rows, cells, 1):
        indices = max(indices, [index + 1 for index in _find_subtotal_sequence(rows[1:], cells.iloc[1:])], key=len)
    for labelled_indices in _iter_label_groups(cells):
        if len(labelled_indices) > max(1, len(indices)) and _are_subtotals(rows, labelled_indices):
            indices = labelled_indices
    return indices


def _iter_label_groups(cells: pd.DataFrame) -> Iterator[list[int]]:
    """Yield the indices of the rows that share a label, or its first or last word, with one of the last two rows."""
    for _, column in cells.items():
        for label in column.iloc[-2:].unique():
            if get_shape(label) == NUMBER_SHAPE:
                continue
            words = label.split()
            masks = (
                [column.str.startswith(words[0]), column.str.endswith(words[-1])] if words[1:] else [column == label]
            )
            for mask in masks:
                indices = np.flatnonzero(mask)
                # The last row may be a grand total with the same label.
                yield (indices[:-1] if len(cells) - 2 in indices[-2:-1] else indices).tolist()


def _are_subtotals(rows: NumericRows, indices: list[int]) -> bool:
    """Return whether each row in `indices` summarises the rows since the previous one, beyond coincidence."""
    log_probability = 0.0
    for previous_index, index in pairwise(chain([-1], indices)):
        block = Moments.from_block(rows.values[previous_index + 1 : index])
        probability = match_sum_or_mean(rows[index : index + 1], block, rows.values[index - 1])[0]
        if np.isinf(probability):
            return False
        log_probability += np.log(probability)
    return log_probability <= math.log(LABELLED_PROBABILITY)


def _find_subtotal_sequence(rows: NumericRows, cells: pd.DataFrame) -> list[int]:
    matches = _scan_blocks(rows, cells, WEAK_PROBABILITY)
    indices = _select_significant_matches(matches, len(rows))
    if matches and len(rows) - 1 not in indices:
        # One coincidence misaligns every later block, so repeat the scan without weak matches.
        indices = max(
            indices,
            _select_significant_matches(_scan_blocks(rows, cells, MAX_SUBTOTAL_PROBABILITY), len(rows)),
            key=len,
        )
    return indices


def _select_significant_matches(matches: dict[int, float], row_count: int) -> list[int]:
    """Return the matches up to the last that is significant, or all if they partition the table significantly."""
    indices = list(matches)
    if row_count - 1 not in matches or math.prod(matches.values()) > MAX_SUBTOTAL_PROBABILITY:
        while indices and matches[indices[-1]] > MAX_SUBTOTAL_PROBABILITY:
            indices.pop()
    return indices if indices and indices[-1] >= MIN_SINGLE_BLOCK_ROWS else []


def _scan_blocks(rows: NumericRows, cells: pd.DataFrame, max_probability: float) -> dict[int, float]:
    """Map the index of each row that ends a block to the probability that its match is a coincidence."""
    matches: dict[int, float] = {}
    start = 0
    table_sums = section_sums = Moments.from_block(rows.values[:0]).sums
    while match := _match_single_row(rows, cells, start) or _find_block_end(rows, start, max_probability):
        index, probability, block = match
        matches[index] = probability
        table_sums, section_sums = table_sums + block.sums, section_sums + block.sums
        start = index + 1
        while start < len(rows):
            candidate, previous_values = rows[start : start + 1], np.full(1, np.nan)
            probability = min(
                match_sum_or_mean(candidate, Moments(sums), previous_values)[0] for sums in (table_sums, section_sums)
            )
            if probability > max(max_probability**2, MAX_SUBTOTAL_PROBABILITY):
                break
            matches[start] = probability
            section_sums = np.zeros_like(section_sums)
            start += 1
    return matches


def _match_single_row(rows: NumericRows, cells: pd.DataFrame, start: int) -> tuple[int, float, Moments] | None:
    """Match a block of one row, whose subtotal repeats its numbers under another label. This is no evidence."""
    if start + 1 >= len(rows):
        return None
    values, subtotals = rows.values[start : start + 2]
    is_present = ~np.isnan(subtotals)
    if not is_present.any() or (values != subtotals)[is_present].any():
        return None
    is_duplicate = cells.iloc[start].equals(cells.iloc[start + 1])
    return None if is_duplicate else (start + 1, 1.0, Moments.from_rows(values[None]))


def _find_block_end(rows: NumericRows, start: int, max_probability: float) -> tuple[int, float, Moments] | None:
    """Return the first row that summarises the rows from `start` on: its index, probability and block."""
    sums = Moments.from_block(rows.values[:0]).sums
    offset, chunk_size = start, MIN_CHUNK_ROWS
    while offset + 1 < len(rows):
        candidates = rows[offset + 1 : offset + 1 + chunk_size]
        previous_values = rows.values[offset : offset + len(candidates)]
        sums = sums[:, -1:] + Moments.from_rows(previous_values).sums.cumsum(axis=1)
        block_sizes = np.arange(len(candidates)) + offset - start + 1
        # Every row of a block was an opportunity for a coincidence.
        probabilities = match_sum_or_mean(candidates, Moments(sums), previous_values) * block_sizes
        if (match_indices := np.flatnonzero(probabilities <= max_probability)).size:
            match_index = int(match_indices[0])
            return (
                offset + 1 + match_index,
                float(probabilities[match_index]),
                Moments(sums[:, match_index : match_index + 1]),
            )
        offset += len(candidates)
        chunk_size = min(2 * chunk_size, MAX_CHUNK_ROWS)
    return None
