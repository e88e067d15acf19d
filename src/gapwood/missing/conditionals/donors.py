"""Observed cells in the order of their predictions, for the methods that borrow from them."""

import numpy as np

from gapwood.compiled import inlined, kernel

MOST_KEPT = 1000


def thinned(count: int) -> np.ndarray | slice:
    """At most MOST_KEPT evenly spread positions among `count` ordered items."""
    if count <= MOST_KEPT:
        return slice(None)
    return ((np.arange(MOST_KEPT) + 0.5) * (count / MOST_KEPT)).astype(np.intp)


@inlined
def first_above(ordered: np.ndarray, value: float, low: int, high: int) -> int:
    """The first position in [low, high) whose item exceeds `value`, or `high`."""
    while low < high:
        middle = (low + high) >> 1
        above = ordered[middle] > value
        low, high = (low if above else middle + 1), (middle if above else high)
    return low


@inlined
def tied_with(ordered: np.ndarray, at: int) -> tuple[int, int]:
    """The run of items equal to the one `at`. All of a run must be equally likely to donate."""
    value, low, high = ordered[at], at, at + 1
    if low > 0 and ordered[low - 1] == value:
        low = first_above(ordered, np.nextafter(value, -np.inf), 0, low)
    if high < len(ordered) and ordered[high] == value:
        high = first_above(ordered, value, high, len(ordered))
    return low, high


@kernel
def places(ordered: np.ndarray, targets: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Where each target falls in `ordered`, in the middle of any ties. `order` sorts them."""
    out = np.empty(len(targets), np.int64)
    below = through = 0
    for i in order:
        while below < len(ordered) and ordered[below] < targets[i]:
            below += 1
        through = max(through, below)
        while through < len(ordered) and ordered[through] <= targets[i]:
            through += 1
        out[i] = (below + through) // 2
    return out
