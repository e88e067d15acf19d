"""Observed cells in the order of their predictions, for the methods that borrow from them."""

import numpy as np

from gapwood.compiled import inlined, kernel

MOST_KEPT = 1000
_CACHED_DONORS = 4000


def thinned(count: int) -> np.ndarray | slice:
    """At most MOST_KEPT evenly spread positions among `count` ordered items."""
    if count <= MOST_KEPT:
        return slice(None)
    return ((np.arange(MOST_KEPT) + 0.5) * (count / MOST_KEPT)).astype(np.intp)


def ascending(predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The donors' order, and their predictions in it."""
    if len(predictions) < _CACHED_DONORS:
        order = predictions.argsort()
        return order, predictions[order]
    # argsort reads its keys from all over memory, so here each key carries its row in its low bits.
    bits = len(predictions).bit_length()
    order = _keys(predictions, predictions.min(), predictions.max(), bits)
    order.sort()
    return order, _unpack(predictions, order, bits)


@kernel
def _keys(values: np.ndarray, low: float, high: float, bits: int) -> np.ndarray:
    keys, span, steps = np.empty(len(values), np.int64), max(high - low, 1e-300), 2.0 ** (62 - bits)
    for i in range(len(values)):
        keys[i] = np.int64((values[i] - low) / span * steps) << bits | i
    return keys


@kernel
def _unpack(values: np.ndarray, keys: np.ndarray, bits: int) -> np.ndarray:
    """Turns the keys into rows. Values too close for a key to tell apart become ties."""
    out, greatest = np.empty(len(keys)), -np.inf
    for i in range(len(keys)):
        keys[i] &= (1 << bits) - 1
        out[i] = greatest = max(greatest, values[keys[i]])
    return out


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
