"""Many trees in flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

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


def join_trees(parts: Sequence[FlatTrees]) -> FlatTrees:
    sizes = np.concatenate([np.diff(part.starts) for part in parts])
    joined = FlatTrees(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
    has_set = joined.level_set != NO_SET
    joined.level_set[has_set] = np.arange(has_set.sum())
    return joined._replace(starts=np.append(0, sizes.cumsum()))
