"""Greedy growth of trees on weighted rows, each split the best among randomly drawn columns.

Splits minimise weighted squared error. For class indicators, that is the Gini impurity.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from gapwood.compiled import inlined, lean_kernel, trailing_zeros, wide
from gapwood.table.binning import MISSING
from gapwood.trees.flat import LEAF, has_bin
from gapwood.trees.rule_draws import flip_bin, random_below

NO_COLUMN = -1
NODE = np.dtype(
    [
        ("weight", "f8"),
        ("error", "f8"),  # the weighted sum of squares about the node's mean
        ("gain", "f8"),
        ("first", "i4"),
        ("stop", "i4"),
        ("column", "i4"),
        ("left", "u2"),
        ("low", "u2"),
        ("high", "u2"),
        ("unknown_left", "?"),
        ("has_set", "?"),
    ],
    align=True,
)
_PURE = 1e-12  # a node's error, as a share of its sum of squares, below which only rounding is left
_LEAST_GAIN = 1e-9  # as a share of the node's error
_SPARE_DRAWS = 32
_LEVEL_PRIOR = 2.0  # keeps the rarest levels away from the ends of the order

ROWS, WEIGHT, SUMS = 0, 1, 2
"""A histogram's line holds a bin's rows, its weight, and its weighted sum of each output."""


class GrowthData(NamedTuple):
    """Row i adds `value[i]` to the output `output[i]`, and 0 to the others."""

    binned: np.ndarray  # (columns, rows)
    n_bins: np.ndarray  # (columns,)
    unordered: np.ndarray  # (columns,)
    value: np.ndarray
    output: np.ndarray
    n_outputs: int


class SplitSearch(NamedTuple):
    """How a node finds its split."""

    column_pool: np.ndarray  # columns, each repeated in proportion to its chance of being drawn
    n_draws: int  # a node draws this often,
    n_columns: int  # or until it has this many different columns
    min_leaf: int
    companion: np.ndarray  # (columns,): the column whose gaps are tried with each, or NO_COLUMN
    penalty: np.ndarray  # (columns,): a factor on the error that a split leaves
    random_cuts: bool = False  # whether a column offers one random cut, not its best


class Workspace(NamedTuple):
    """The rows of the tree that is growing, each node's together, and room for one search."""

    rows: np.ndarray  # (rows,) uint32
    weight: np.ndarray  # (rows,)
    weighted_value: np.ndarray  # (rows,): weight x value
    output: np.ndarray  # (rows,) uint16: the sum that the row adds to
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


@lean_kernel
def grow_trees(
    data: GrowthData,
    search: SplitSearch,
    rows: np.ndarray,
    weights: np.ndarray,
    space: Workspace,
    out: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    rng: np.random.Generator,
) -> None:
    """A tree for each line of `rows` and `weights`, into (starts, nodes, means, level sets)."""
    starts, nodes, means, levels = out
    for tree in range(len(rows)):
        n_rows = 0
        for i in range(rows.shape[1]):
            row, weight = rows[tree, i], weights[tree, i]
            if weight > 0:
                space.rows[n_rows], space.weight[n_rows] = row, weight
                space.weighted_value[n_rows] = weight * data.value[row]
                space.output[n_rows] = data.output[row]
                n_rows += 1
        root = at = starts[tree]
        nodes[root].first, nodes[root].stop, end = 0, n_rows, root + 1
        while at < end:
            record = nodes[at]
            node = _summarise_node(data, search, space, record, means[at], rng)
            if record.error > 0 and node.stop - node.first >= 2 * search.min_leaf:
                _find_split(data, search, space, node, record, levels[at], at + 1, rng)
            if record.column != LEAF:
                middle = _partition(data, space, record, levels[at])
                _place_unseen(data, record, levels[at], middle, rng)
                record.left = end - root
                nodes[end].first, nodes[end].stop = node.first, middle
                nodes[end + 1].first, nodes[end + 1].stop = middle, node.stop
                end += 2
            at += 1
        starts[tree + 1] = end


@inlined
def _summarise_node(
    data: GrowthData,
    search: SplitSearch,
    space: Workspace,
    record: np.record,
    mean: np.ndarray,
    rng: np.random.Generator,
) -> Node:
    first, stop = wide(record.first), wide(record.stop)
    weight = squares = 0.0
    for i in range(uint64(first), uint64(stop)):
        weight += space.weight[i]
        squares += space.weighted_value[i] * data.value[space.rows[i]]
        mean[space.output[i]] += space.weighted_value[i]
    error = squares
    for output in range(len(mean)):
        space.mean[output] = mean[output] = mean[output] / weight
        error -= weight * mean[output] ** 2
    record.weight, record.column = weight, LEAF
    record.error = error if error > _PURE * squares else 0.0
    ranking = space.output[first + random_below(rng, stop - first)] if len(mean) > 1 else 0
    return Node(first, stop, weight, search.min_leaf, search.random_cuts, wide(ranking))


@inlined
def _find_split(
    data: GrowthData,
    search: SplitSearch,
    space: Workspace,
    node: Node,
    record: np.record,
    levels: np.ndarray,
    stamp: int,
    rng: np.random.Generator,
) -> None:
    cost, n_tried = np.inf, 0
    # A node whose columns all proved useless draws on, lest it become a leaf by bad luck.
    for draw in range(search.n_draws + _SPARE_DRAWS):
        if record.column != LEAF and (draw >= search.n_draws or n_tried >= search.n_columns):
            break
        drawn = wide(search.column_pool[uint64(random_below(rng, len(search.column_pool)))])
        if space.tried[drawn] == stamp:
            continue
        space.tried[drawn] = stamp
        n_tried += 1
        penalty = search.penalty[drawn]
        for gaps_only in range(1 + (search.companion[drawn] != NO_COLUMN)):
            column = wide(search.companion[drawn]) if gaps_only else drawn
            to_beat = max(record.error - cost / penalty, 0.0) + _LEAST_GAIN * record.error
            k, trial = data.n_outputs, (column, gaps_only, to_beat)
            if k == 1:  # the constant lets the compiler drop the loops over outputs
                won = _try_column(data, space, node, record, levels, trial, rng, 1)
            else:
                won = _try_column(data, space, node, record, levels, trial, rng, k)
            if won:
                cost = penalty * max(record.error - record.gain, 0.0)


@inlined
def _try_column(
    data: GrowthData,
    space: Workspace,
    node: Node,
    record: np.record,
    levels: np.ndarray,
    trial: tuple[int, int, float],
    rng: np.random.Generator,
    k: int,
) -> bool:
    """Write the column's best split into the record, if it gains more than `to_beat`."""
    column, gaps_only, to_beat = trial
    n_seen = _fill_histogram(space, node, data.binned[column], data.n_bins[column], k)
    by_set = data.unordered[column] and not gaps_only
    gaps = not by_set and space.seen[0] == MISSING
    if by_set:
        _order_levels(space, node, n_seen, k)
    ends = 0, min(n_seen - 1, wide(gaps)) if gaps_only else n_seen - 1
    if node.random_cuts and ends[1] > 1:
        cut = random_below(rng, ends[1])
        ends = cut, cut + 1
    won = False
    # Gaps have the first bin, so they go left; a second pass without them sends them right.
    for start in range(1 + (gaps and not gaps_only)):
        gain, end = _best_run(space, node, start, ends, to_beat, k)
        if end < 0:
            continue
        won, to_beat = True, gain
        record.column, record.gain, record.has_set = column, gain, by_set
        last, following = wide(space.seen[end]), wide(space.seen[end + 1])
        record.low = 1 if start or not gaps else MISSING
        record.high = MISSING if last == MISSING else (last + following - 1) >> 1
        half = len(levels) >> 1
        for word in range(len(levels)):
            levels[word] = 0
        # The second half of `levels` notes the bins that the node holds.
        for i in range(n_seen if by_set else wide(gaps)):
            flip_bin(levels, wide(space.seen[i]) + 64 * half)
            if i <= end:
                flip_bin(levels, wide(space.seen[i]))
    _clear_histogram(space, n_seen, k)
    return won


@inlined
def _partition(data: GrowthData, space: Workspace, record: np.record, levels: np.ndarray) -> int:
    """Put the rows that go left first, and return where the others start."""
    bins, spare = data.binned[record.column], space.spare
    low, high, has_set = record.low, record.high, record.has_set
    first, stop = uint64(record.first), uint64(record.stop)
    middle, back = first, stop
    for i in range(first, stop):  # list the rows that go left from the front, the rest from behind
        value = bins[space.rows[i]]
        goes_left = has_bin(levels, value) if has_set else (low <= value) & (value <= high)
        spare[middle] = spare[back - uint64(1)] = i
        middle += uint64(goes_left)
        back -= uint64(not goes_left)
    # The first listed rows of the right side lie too early, and the last of the left too late.
    early, late = stop - uint64(1), middle - uint64(1)
    while early >= middle and spare[early] < middle:
        a, b = spare[early], spare[late]
        space.rows[a], space.rows[b] = space.rows[b], space.rows[a]
        space.weight[a], space.weight[b] = space.weight[b], space.weight[a]
        space.weighted_value[a], space.weighted_value[b] = (
            space.weighted_value[b],
            space.weighted_value[a],
        )
        space.output[a], space.output[b] = space.output[b], space.output[a]
        early -= uint64(1)
        late -= uint64(1)
    return wide(middle)


@inlined
def _place_unseen(
    data: GrowthData,
    record: np.record,
    levels: np.ndarray,
    middle: int,
    rng: np.random.Generator,
) -> None:
    """What the node never saw takes a side at random, as often as its rows do."""
    share, held = (middle - record.first) / (record.stop - record.first), 32 * len(levels)
    record.unknown_left = rng.random() < share
    if record.has_set:
        for value in range(data.n_bins[record.column] + 1):
            if not has_bin(levels, held + value) and rng.random() < share:
                flip_bin(levels, value)
    elif record.unknown_left and not has_bin(levels, held + MISSING):
        record.low = MISSING


@inlined
def _fill_histogram(space: Workspace, node: Node, bins: np.ndarray, n_bins: int, k: int) -> int:
    """Returns how many bins are occupied; `space.seen` lists them in order."""
    histogram, width = space.histogram, uint64(SUMS + k)
    sparse = node.stop - node.first < n_bins
    for i in range(uint64(node.first), uint64(node.stop)):
        value = uint64(bins[space.rows[i]])
        line = value * width
        histogram[line] += 1.0
        histogram[line + uint64(WEIGHT)] += space.weight[i]
        histogram[line + uint64(SUMS + (space.output[i] if k > 1 else 0))] += space.weighted_value[
            i
        ]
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
def _clear_histogram(space: Workspace, n_seen: int, k: int) -> None:
    for i in range(uint64(n_seen)):
        line = uint64(space.seen[i]) * uint64(SUMS + k)
        for field in range(uint64(SUMS + k)):
            space.histogram[line + field] = 0.0


@inlined
def _order_levels(space: Workspace, node: Node, n_seen: int, k: int) -> None:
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
def _best_run(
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


def workspace(data: GrowthData, n_rows: int) -> Workspace:
    n_bins, k = int(data.n_bins.max(initial=0)) + 2, data.n_outputs
    return Workspace(
        rows=np.empty(n_rows, np.uint32),
        weight=np.empty(n_rows),
        weighted_value=np.empty(n_rows),
        output=np.empty(n_rows, np.uint16),
        spare=np.empty(n_rows, np.uint32),
        histogram=np.zeros(n_bins * (SUMS + k)),
        marks=np.zeros(n_bins // 64 + 1, np.uint64),
        seen=np.zeros(n_bins, np.uint16),
        keys=np.empty(n_bins),
        mean=np.empty(k),
        excess=np.empty(k),
        tried=np.zeros(len(data.binned), np.int64),
    )
