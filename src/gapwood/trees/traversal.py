"""Sending rows down flat trees."""

import numpy as np

from gapwood.compiled import inlined, kernel, trailing_zeros
from gapwood.parallel import map_threads, row_blocks
from gapwood.table.binning import UNKNOWN
from gapwood.trees.flat import LEAF, NO_SET, FlatTrees, has_bin

_SWEPT_NODES = 255
_WALKERS = 64


def weighted_sum(
    trees: FlatTrees,
    weights: np.ndarray,
    values: np.ndarray,
    binned: np.ndarray,
    n_jobs: int | None,
) -> np.ndarray:
    """(rows, k): the weighted sum over trees of `values` (k, nodes) at each row's leaf."""
    total = np.empty((binned.shape[1], len(values)))

    def fill(rows: slice) -> None:
        total[rows] = _weighted_sum(trees, weights, values, binned[:, rows].copy()).T

    map_threads(fill, row_blocks(binned.shape[1]), n_jobs)
    return total


@kernel
def leaves_reached(trees: FlatTrees, binned: np.ndarray) -> np.ndarray:
    """(trees, rows): each row's leaf, counted from the tree's root."""
    reached = np.empty((len(trees.starts) - 1, binned.shape[1]), np.uint16)
    for tree in range(len(reached)):
        _descend(trees, tree, binned, reached[tree])
    return reached


@kernel
def _weighted_sum(
    trees: FlatTrees, weights: np.ndarray, values: np.ndarray, binned: np.ndarray
) -> np.ndarray:
    total = np.zeros((len(values), binned.shape[1]))
    reached = np.empty(binned.shape[1], np.uint16)
    for tree in range(len(weights)):
        _descend(trees, tree, binned, reached)
        for k in range(len(values)):
            _add_leaves(values[k, trees.starts[tree] :], reached, weights[tree], total[k])
    return total


@inlined
def _add_leaves(values: np.ndarray, reached: np.ndarray, weight: float, total: np.ndarray) -> None:
    for row in range(len(reached)):
        total[row] += weight * values[reached[row]]


@inlined
def _descend(trees: FlatTrees, tree: int, binned: np.ndarray, at: np.ndarray) -> None:
    for row in range(len(at)):
        at[row] = 0
    # Near the root, many rows share each split. Below, each row is quicker on its own.
    n_nodes, n_swept = trees.starts[tree + 1] - trees.starts[tree], min(_SWEPT_NODES, 2 * len(at))
    _sweep(trees, tree, min(n_nodes, n_swept), binned, at)
    for first in range(0, len(at) * (n_nodes > n_swept), _WALKERS):
        _walk(trees, tree, binned, at, first)


@inlined
def _walk(trees: FlatTrees, tree: int, binned: np.ndarray, at: np.ndarray, first: int) -> None:
    # Rows take their steps in turn, so that the processor overlaps their waits for memory.
    root, one = np.uint64(trees.starts[tree]), np.uint64(1)
    walking = np.uint64(0)
    for place in range(np.uint64(min(len(at) - first, _WALKERS))):
        node = root + np.uint64(at[np.uint64(first) + place])
        walking |= np.uint64(trees.column[node] != LEAF) << place
    while walking:
        waiting = walking
        while waiting:
            place = trailing_zeros(waiting)
            waiting &= waiting - one
            row = np.uint64(first) + place
            node = root + np.uint64(at[row])
            value = binned[np.uint32(trees.column[node]), row]
            if value == UNKNOWN:
                goes_left = trees.unknown_left[node]
            elif trees.level_set[node] == NO_SET:
                goes_left = (trees.low[node] <= value) & (value <= trees.high[node])
            else:
                goes_left = has_bin(trees.level_sets[trees.level_set[node]], value)
            child = np.uint64(trees.left[node]) + np.uint64(not goes_left)
            at[row] = child
            walking ^= np.uint64(trees.column[root + child] == LEAF) << place


@inlined
def _sweep(trees: FlatTrees, tree: int, n_nodes: int, binned: np.ndarray, at: np.ndarray) -> None:
    # Each split looks at every row. That is more comparisons than walking each row down, but they
    # run dozens at a time and never mispredict a branch.
    root = trees.starts[tree]
    for node in range(root, root + n_nodes):
        if trees.column[node] == LEAF:
            continue
        bins = binned[trees.column[node]]
        here, left = np.uint16(node - root), trees.left[node]
        right = np.uint16(left + 1)
        unknown_to = left if trees.unknown_left[node] else right
        if trees.level_set[node] == NO_SET:
            low, high = trees.low[node], trees.high[node]
            for row in range(len(at)):
                value, now = bins[row], at[row]
                child = left if (low <= value) & (value <= high) else right
                child = unknown_to if value == UNKNOWN else child
                at[row] = child if now == here else now
            continue
        words, beyond = trees.level_sets[trees.level_set[node]], np.uint64(0)
        for word in words[1:]:
            beyond |= word
        if beyond:
            for row in range(len(at)):
                if at[row] == here:
                    value = bins[row]
                    if value == UNKNOWN:
                        at[row] = unknown_to
                    else:
                        at[row] = left if has_bin(words, value) else right
            continue
        word = words[0]  # a loop that looks nothing up is vectorised
        for row in range(len(at)):
            value, now = bins[row], at[row]
            inside = word >> np.uint64(value & 63) & np.uint64(value < 64)
            child = unknown_to if value == UNKNOWN else left if inside else right
            at[row] = child if now == here else now
