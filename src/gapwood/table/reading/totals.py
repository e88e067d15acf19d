"""Rows that sum up other rows. The numbers decide; a word such as Total only says where to look."""

import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np

from gapwood.table.reading.columns import Column

_TOTAL = (
    r"(?i)^(.* )?((sub-?)?totals?|sum|gesamt|summe|totale|totaal|suma|razem|итого|合计|合計|总计|รวม)"
    r"([ :].*)?$"
)
_SUMMARY = r"(?i)^(mean|average|avg|median|min(imum)?|max(imum)?|count|sd|std|stdev)( \(.*\))?:?$"
_MAX_MISSES, _LAST_ROWS = 200, 12


def find_totals(columns: Sequence[Column]) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are totals or summaries, and which others are called totals but do not add up."""
    n_rows = len(columns[0].rows)
    numbers = [values for column in columns if (values := column.numbers) is not None]
    named, found = np.zeros((2, n_rows), bool)
    for column in columns:
        named[column.rows_with(_TOTAL)] = True
    # The largest total is the largest value in each column, which spares most tables the search.
    peaks = Counter(int((values == np.fmax.reduce(values)).argmax()) for values in numbers)
    if numbers and (named.any() or len(numbers) < 3 or max(peaks.values()) > 1):
        _find_sums(np.column_stack(numbers).astype(float), columns, named, found)
    if len(numbers) > 1:
        for row in np.unique([r for c in columns for r in c.rows_with(_SUMMARY, _LAST_ROWS)]):
            found[row] |= _is_summary(np.column_stack(numbers).astype(float), row, ~found)
    return found, named & ~found


def _find_sums(
    numbers: np.ndarray, columns: Sequence[Column], named: np.ndarray, found: np.ndarray
) -> None:
    """A total holds the sums of the records since the table's start, or since an earlier total."""
    numbers = np.nan_to_num(numbers, posinf=0, neginf=0)
    running = np.cumsum(numbers, 0) - numbers
    positive, sizes = (numbers >= 0).all(0), np.count_nonzero(numbers, 1)
    large = np.zeros(len(numbers), bool)
    exceeds = (numbers[3:] >= 0.999 * (running[3:] - running[:-3])) & (numbers[3:] > 0)
    large[3:] = 2 * exceeds.sum(1) >= np.maximum(sizes[3:], 1)
    large[-_LAST_ROWS:] = True
    starts, left_out, n_misses = [(0, running[0])], running[0], 0
    for row in np.flatnonzero(named | large):
        if not named[row] and n_misses > _MAX_MISSES and row < len(numbers) - _LAST_ROWS:
            continue
        so_far, own, n_misses = running[row] - left_out, numbers[row], n_misses + 1
        for start, before in starts[:1] + starts[1:][-50:]:
            agree = (abs(own - (so_far - before)) <= 1e-3 * abs(own)) & (own != 0)
            if (agree := agree & (positive | named[row])).any():
                # Sums agree by chance where few values were added, so each further one is evidence.
                records = start + np.flatnonzero(~found[start:row])
                evidence = np.count_nonzero(numbers[records][:, agree]) - agree.sum()
                if named[row]:
                    found[row] |= evidence > 0 or (start > 0 and agree.sum() == sizes[row])
                elif 2 * agree.sum() >= sizes[row] and evidence >= 5 + 3 * (
                    agree.sum() < sizes[row]
                ):
                    is_odd = any(column.lacks(row, records) for column in columns)
                    found[row] |= is_odd or (evidence >= 6 and agree.sum() > 1)
        if found[row]:
            left_out, n_misses = left_out + own, 0
        if found[row] or named[row]:
            starts.append((row + 1, so_far + own * ~found[row]))


def _is_summary(numbers: np.ndarray, row: int, is_record: np.ndarray) -> bool:
    """Whether two or more of a row's numbers, and most, are one statistic of the records."""
    above, own = numbers[:row][is_record[:row]], numbers[row]
    if len(above) < 3:
        return False
    with warnings.catch_warnings(action="ignore"):  # of columns that are empty so far
        statistics = [find(above, 0) for find in (np.nanmean, np.nanmedian, np.nanmin, np.nanmax)]
        statistics += [np.nanstd(above, 0, ddof=1), np.isfinite(above).sum(0)]
    n_agree = np.isclose(own, statistics, rtol=5e-3, atol=5e-3).sum(1).max()
    return bool(n_agree >= max(2, 0.7 * np.isfinite(own).sum()))
