"""A soft split: how much of each row goes left. Sampling and prediction both use it."""

from typing import Any

import numpy as np

from gapwood.bart.positions import GAP, LEVEL_SPACING, NEVER_SEEN
from gapwood.compiled import vectorised, wide

SHARPEST = 1e12
_ZERO, _HALF, _ONE, _THREE = (np.float32(value) for value in (0, 0.5, 1, 3))
_GAP, _NEVER_SEEN = np.float32(GAP), np.float32(NEVER_SEEN)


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
    """Share each row's `weight` between two children, fading over 1 / `sharpness` around `cut`."""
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
