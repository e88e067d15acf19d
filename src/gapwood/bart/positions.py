"""Where each bin and cut lies on the scale over which soft splits fade."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gapwood.table.binning import UNKNOWN, Binning, ColumnBins
from gapwood.trees.bitsets import empty_sets

GAP = -1.0
NEVER_SEEN = -2.0
LEVEL_SPACING = 64.0
"""Levels lie so far apart that no split between them is soft."""
WIDEST_FADE = 32.0
ROW_MULTIPLE = 64
"""Rows are padded to a multiple of this, so that vector loops have no scalar tail."""

_BEYOND = 1e6
_TAIL = 0.01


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


def place(scale: Scale, binned: np.ndarray) -> np.ndarray:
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
