"""The best split of one column at one node, by weighted squared error.

For classes the error is that of their indicators, which is the Gini impurity.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from gapwood.compiled import inlined, trailing_zeros, wide
from gapwood.table.binning import MISSING

ROWS, WEIGHT, SUMS = 0, 1, 2
"""A histogram's line holds a bin's rows, its weight, and its weighted sum of each output."""

_LEVEL_PRIOR = 2.0  # keeps the rarest levels away from the ends of the order


class Workspace(NamedTuple):
    """The rows of the tree that is growing, each node's together, and room for one search."""

    rows: np.ndarray  # (rows,) uint32
    weight: np.ndarray  # (rows,)
    amount: np.ndarray  # (rows,): weight times value
    output: np.ndarray  # (rows,) uint16: which sum the amount joins
    spare: np.ndarray  # (rows,) uint32
    histogram: np.ndarray  # (bins * (SUMS + outputs),), all zero between searches
    marks: np.ndarray  # (words,): the occupied bins as bits, all zero between searches
    seen: np.ndarray  # (bins,) uint16: the occupied bins
    keys: np.ndarray  # (bins,)
    mean: np.ndarray  # (outputs,): of the node
    excess: np.ndarray  # (outputs,)
    tried: np.ndarray  # (columns,): the last search that drew each column


class Node(NamedTuple):
    first: int
    stop: int
    weight: float
    min_leaf: int
    random_cuts: bool
    ranking_output: int  # whose mean puts the levels of a category in order


@inlined
def fill_histogram(space: Workspace, node: Node, bins: np.ndarray, n_bins: int, k: int) -> int:
    """Returns how many bins are occupied; `space.seen` lists them in order."""
    histogram, width = space.histogram, uint64(SUMS + k)
    sparse = node.stop - node.first < n_bins
    for i in range(uint64(node.first), uint64(node.stop)):
        value = uint64(bins[space.rows[i]])
        line = value * width
        histogram[line] += 1.0
        histogram[line + uint64(WEIGHT)] += space.weight[i]
        histogram[line + uint64(SUMS + (space.output[i] if k > 1 else 0))] += space.amount[i]
        if sparse:
            space.marks[value >> uint64(6)] |= uint64(1) << (value & uint64(63))
    n_seen = 0
    if sparse:
        for word in range((n_bins >> 6) + 1):
            bits = space.marks[word]
            space.marks[word] = 0
            while bits:
                space.seen[uint64(n_seen)] = word * 64 + wide(trailing_zeros(bits))
                n_seen += 1
                bits &= bits - uint64(1)
    else:
        for value in range(uint64(n_bins + 1)):
            space.seen[uint64(n_seen)] = value
            n_seen += histogram[value * width] > 0
    return n_seen


@inlined
def clear_histogram(space: Workspace, n_seen: int, k: int) -> None:
    for i in range(uint64(n_seen)):
        line = uint64(space.seen[i]) * uint64(SUMS + k)
        for field in range(uint64(SUMS + k)):
            space.histogram[line + field] = 0.0


@inlined
def order_levels(space: Workspace, node: Node, n_seen: int, k: int) -> None:
    """Sort the occupied bins by their mean: the best set of levels is then a run of them."""
    seen, keys, output = space.seen, space.keys, node.ranking_output
    for i in range(n_seen):
        line = wide(seen[i]) * (SUMS + k)
        weight = space.histogram[line + WEIGHT]
        excess = space.histogram[line + SUMS + output] - weight * space.mean[output]
        keys[seen[i]] = excess / (weight + _LEVEL_PRIOR)
    step = n_seen
    while step > 1:  # Shell's sort, which needs no memory
        step = (step + 1) // 3
        for i in range(step, n_seen):
            moved, j = seen[i], i
            while j >= step and keys[seen[j - step]] > keys[moved]:
                seen[j] = seen[j - step]
                j -= step
            seen[j] = moved


@inlined
def best_run(
    space: Workspace, node: Node, start: int, ends: tuple[int, int], to_beat: float, k: int
) -> tuple[float, int]:
    """The gain and the end of the best run seen[start:end + 1] to send left, in range(*ends).

    The end is -1 if no run gains more than `to_beat`.
    """
    histogram, best, end = space.histogram, to_beat / node.weight, -1
    least, most = float(node.min_leaf), float(node.stop - node.first - node.min_leaf)
    rows = weight = first_excess = 0.0
    first_mean = space.mean[0]
    for output in range(1, k):
        space.excess[output] = 0.0
    for i in range(uint64(start), uint64(ends[1])):
        line = uint64(space.seen[i]) * uint64(SUMS + k)
        added = histogram[line + uint64(WEIGHT)]
        rows += histogram[line]
        weight += added
        first_excess += histogram[line + uint64(SUMS)] - added * first_mean
        squares = first_excess * first_excess
        for output in range(1, k):
            space.excess[output] += (
                histogram[line + uint64(SUMS + output)] - added * space.mean[output]
            )
            squares += space.excess[output] * space.excess[output]
        balance = weight * (node.weight - weight)
        allowed = (wide(i) >= ends[0]) & (least <= rows) & (rows <= most) & (balance > 0)
        if allowed & (squares > best * balance):
            best, end = squares / balance, wide(i)
    return best * node.weight, end


@inlined
def holds_gaps(space: Workspace) -> bool:
    """Whether the node has gaps in an ordered column whose histogram is filled."""
    return space.seen[0] == MISSING
