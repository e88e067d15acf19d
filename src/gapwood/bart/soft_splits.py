"""Soft splits: where each bin and cut lies on its column's scale, and how much of a row goes left.

Sampling and prediction both use them.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gapwood.compiled import inlined, reordered, vectorised, wide
from gapwood.table.binning import UNKNOWN, Binning, ColumnBins
from gapwood.trees.bitsets import empty_sets

GAP = -1.0
NEVER_SEEN = -2.0
LEVEL_SPACING = 64.0
"""Levels lie so far apart that no split between them is soft."""
MAX_BANDWIDTH = 32.0
ROW_MULTIPLE = 64
"""Rows are padded to a multiple of this, so that vector loops have no scalar tail."""

_BEYOND = 1e6
_TAIL = 0.01
_SHARPEST = 1e12
_ZERO, _HALF, _ONE, _THREE = (np.float32(value) for value in (0, 0.5, 1, 3))
_GAP, _NEVER_SEEN = np.float32(GAP), np.float32(NEVER_SEEN)


class Scale(NamedTuple):
    """Column j's bin b, or the cut above it, is at `starts[j] + b`."""

    starts: np.ndarray
    of_bin: np.ndarray
    of_cut: np.ndarray


def learn_scale(binning: Binning, binned: np.ndarray) -> Scale:
    of_bin: list[ArrayLike] = []
    of_cut: list[ArrayLike] = []
    for bins, cells in zip(binning.columns, binned, strict=True):
        if bins.level_bins is None and bins.n_bins > 2:
            inner = _ordered_positions(bins, np.bincount(cells, minlength=bins.n_bins + 1)[1:])
        else:
            inner = LEVEL_SPACING * np.arange(1, bins.n_bins + 1)
        of_bin += [[GAP], inner]
        of_cut += [[GAP], (inner[1:] + inner[:-1]) / 2, [_BEYOND] * (bins.n_bins > 0)]
    starts = np.cumsum([0] + [bins.n_bins + 1 for bins in binning.columns[:-1]])
    return Scale(starts, *(np.concatenate(parts, dtype=np.float32) for parts in (of_bin, of_cut)))


def cell_positions(scale: Scale, binned: np.ndarray) -> np.ndarray:
    """(columns, padded rows): the position of each cell."""
    n_rows = binned.shape[1]
    positions = aligned_zeros(len(binned), padded(n_rows))
    step = max(2**20 // n_rows, 1)  # columns at a time, to bound the temporary arrays
    for first in range(0, len(binned), step):
        part = slice(first, first + step)
        found = scale.of_bin.take(scale.starts[part, None] + binned[part], mode="clip")
        positions[part, :n_rows] = np.where(binned[part] == UNKNOWN, NEVER_SEEN, found)
    return positions


def padded(n_rows: int) -> int:
    return -(-n_rows // ROW_MULTIPLE) * ROW_MULTIPLE


def aligned_zeros(n_lines: int, length: int) -> np.ndarray:
    lines = empty_sets(n_lines, length // 2).view(np.float32)
    lines[:] = 0
    return lines


def _ordered_positions(bins: ColumnBins, counts: np.ndarray) -> np.ndarray:
    """Halfway between rank and value: ranks resist skew, and values keep a line straight."""
    assert bins.cuts is not None
    rank = (counts.cumsum() - counts / 2) / counts.sum()
    cuts = bins.cuts.clip(*bins.span) / 4  # so that no sum or difference overflows
    edges = np.concatenate([[2 * cuts[0] - cuts[1]], cuts, [2 * cuts[-1] - cuts[-2]]])
    value = edges[1:] / 2 + edges[:-1] / 2
    low, high = np.interp([_TAIL, 1 - _TAIL], rank, value)
    return (rank + ((value - low) / (high - low)).clip(0, 1)) / 2 if high > low else rank


@inlined
def sharpness_of(bandwidth: float) -> np.float32:
    return np.float32(min(1 / bandwidth, _SHARPEST))


@vectorised
def split_at(
    cells: np.ndarray,
    cut: np.float32,
    sharpness: np.float32,
    gaps_left: bool,
    unknown_left: bool,
    weight: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
) -> None:
    """Share each row's `weight` between two children, by a step of width 1 / `sharpness`."""
    of_gap, of_unknown = np.float32(gaps_left), np.float32(unknown_left)
    for row in range(len(cells)):
        cell = cells[row]
        depth = min(max((cut - cell) * sharpness + _HALF, _ZERO), _ONE)
        share = depth * depth * (_THREE - depth - depth)
        share = of_gap if cell == _GAP else share
        share = of_unknown if cell == _NEVER_SEEN else share
        _send(row, share, weight, left, right)


@vectorised
def split_by_levels(
    cells: np.ndarray,
    levels: np.ndarray,
    unknown_left: bool,
    weight: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
) -> None:
    # Up to 64 levels are one number, and a loop that looks nothing up is vectorised.
    few, word = len(levels) == 1, levels[0]
    for row in range(len(cells) * few):
        inside = word >> np.uint64(_level(cells[row])) & np.uint64(1) != 0
        _send(row, unknown_left if cells[row] == _NEVER_SEEN else inside, weight, left, right)
    if few:
        return
    # Only the look-up cannot be, so it gets a loop of its own. `left` holds its results meanwhile.
    found, words = left.view(np.uint32), levels.view(np.uint32)
    for row in range(len(cells)):
        found[row] = _level(cells[row])
    for row in range(len(cells)):
        found[row] = words[found[row] >> np.uint32(5)] >> (found[row] & np.uint32(31))
    for row in range(len(cells)):
        inside = found[row] & np.uint32(1) != 0
        _send(row, unknown_left if cells[row] == _NEVER_SEEN else inside, weight, left, right)


@vectorised
def _level(cell: np.float32) -> int:
    return wide(np.int32(max(cell, _ZERO) * np.float32(1 / LEVEL_SPACING)))


@vectorised
def _send(row: int, share: Any, weight: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    sent = weight[row] * np.float32(share)
    right[row] = weight[row] - sent
    left[row] = sent


@vectorised
def add_scaled(total: np.ndarray, factor: np.float32, values: np.ndarray) -> None:
    for row in range(len(total)):
        total[row] += factor * values[row]


@reordered
def dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for row in range(len(first)):
        total += first[row] * second[row]
    return total
