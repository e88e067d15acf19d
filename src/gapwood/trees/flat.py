"""Many trees in flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gapwood.compiled import inlined
from gapwood.table.binning import Binning
from gapwood.trees.candidates import Candidates

LEAF = -1
NO_SET = -1


class FlatTrees(NamedTuple):
    """Each tree's nodes lie together, parents before children.

    A split sends a row left if its bin is in the node's level set or, where it has none, from
    `low` to `high`.
    """

    starts: np.ndarray  # (trees + 1,): each tree's first node
    column: np.ndarray  # (nodes,): LEAF at a leaf
    left: np.ndarray  # (nodes,): the left child, counted from the tree's root; the right follows
    low: np.ndarray  # (nodes,)
    high: np.ndarray  # (nodes,)
    unknown_left: np.ndarray  # (nodes,): where the UNKNOWN bin goes
    level_set: np.ndarray  # (nodes,): a row of `level_sets`, or NO_SET
    level_sets: np.ndarray  # (sets, words): bit b is set if bin b goes left


@inlined
def has_bin(levels: np.ndarray, value: int) -> bool:
    return bool(levels[value >> 6] >> np.uint64(value & 63) & np.uint64(1))


def flatten(
    candidates: Candidates,
    starts: np.ndarray,
    nodes: np.ndarray,
    levels: np.ndarray,
    n_rows: np.ndarray,
    rng: np.random.Generator,
) -> FlatTrees:
    """From a sampler's records: `feature` (or LEAF), `rule` (-1 for `levels`) and `left`."""
    feature, rule = nodes["feature"], nodes["rule"]
    is_split = feature != LEAF
    set_nodes = np.flatnonzero(is_split & (rule < 0))
    low, high = (np.append(candidates.rules[end], np.uint16(0)) for end in ("low", "high"))
    trees = FlatTrees(
        starts=starts,
        column=np.append(candidates.features["column"], np.int32(LEAF)).take(feature),
        left=nodes["left"].astype(np.uint16),
        low=low.take(rule),
        high=high.take(rule),
        unknown_left=np.zeros(len(rule), bool),
        level_set=np.full(len(rule), NO_SET, np.int32),
        level_sets=levels[set_nodes],
    )
    trees.level_set[set_nodes] = np.arange(len(set_nodes))
    splits, lefts = left_children(trees)
    # What training never showed takes a side at random, as often as training rows do. Over the
    # draws that averages the column out, and widens the interval.
    trees.unknown_left[splits] = rng.random(len(splits)) * n_rows[splits] < n_rows[lefts]
    return trees


def left_children(trees: FlatTrees) -> tuple[np.ndarray, np.ndarray]:
    """All splits and their left children, as positions in the flat arrays."""
    splits = np.flatnonzero(trees.column != LEAF)
    roots = np.repeat(trees.starts[:-1], np.diff(trees.starts))
    return splits, roots[splits] + trees.left[splits]


def bins_sent_left(trees: FlatTrees, node: int, n_bins: int) -> np.ndarray:
    """For the missing bin and the `n_bins` observed ones, whether this split sends it left."""
    bins = np.arange(n_bins + 1)
    if trees.level_set[node] == NO_SET:
        return (trees.low[node] <= bins) & (bins <= trees.high[node])
    words = trees.level_sets[trees.level_set[node]]
    return (words[bins >> 6] >> (bins & 63).astype(np.uint64)) & np.uint64(1) == 1


def on_missingness(trees: FlatTrees, splits: np.ndarray, binning: Binning) -> np.ndarray:
    """Whether each split has the gaps on one side and every observed value on the other."""
    n_bins = np.array([bins.n_bins for bins in binning.columns])[trees.column[splits]]
    result = (trees.low[splits] == 1) & (trees.high[splits] == n_bins)
    has_set = trees.level_set[splits] != NO_SET
    sets = trees.level_sets[trees.level_set[splits[has_set]]]
    observed_left = np.bitwise_count(sets).sum(axis=1) - (sets[:, 0] & np.uint64(1))
    result[has_set] = (observed_left == 0) | (observed_left == n_bins[has_set])
    return result


def nodes_of(trees: FlatTrees, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chosen trees laid end to end: their `starts`, and where each node came from."""
    sizes = np.diff(trees.starts)[chosen]
    starts = np.append(0, sizes.cumsum())
    return starts, np.arange(starts[-1]) + np.repeat(trees.starts[chosen] - starts[:-1], sizes)


def take_trees(trees: FlatTrees, chosen: np.ndarray) -> tuple[FlatTrees, np.ndarray]:
    """The chosen trees, and where each of their nodes came from."""
    starts, nodes = nodes_of(trees, chosen)
    by_node = {name: getattr(trees, name)[nodes] for name in FlatTrees._fields[1:-1]}
    return trees._replace(starts=starts, **by_node), nodes


def join_trees(parts: Sequence[FlatTrees]) -> FlatTrees:
    sizes = np.concatenate([np.diff(part.starts) for part in parts])
    joined = FlatTrees(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
    has_set = joined.level_set != NO_SET
    joined.level_set[has_set] = np.arange(has_set.sum())
    return joined._replace(starts=np.append(0, sizes.cumsum()))
