"""Drawn sums of soft trees, and their values for new rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gapwood.bart.soft_splits import (
    Scale,
    add_scaled,
    aligned_zeros,
    dot,
    sharpness_of,
    split_at,
    split_by_levels,
)
from gapwood.bart.state import MAX_NODES
from gapwood.compiled import lean_kernel
from gapwood.table.binning import MISSING
from gapwood.trees.flat import LEAF, NO_SET, FlatTrees, join_trees


class TreeSums(NamedTuple):
    """Each draw is `offset` plus `n_trees` consecutive trees."""

    trees: FlatTrees
    values: np.ndarray  # (nodes,)
    fade: np.ndarray  # (trees,): the bandwidths, under the name that model files hold
    n_trees: int
    offset: float

    @property
    def n_draws(self) -> int:
        return len(self.fade) // self.n_trees


def join_sums(parts: Sequence[TreeSums]) -> TreeSums:
    return parts[0]._replace(
        trees=join_trees([part.trees for part in parts]),
        values=np.concatenate([part.values for part in parts]),
        fade=np.concatenate([part.fade for part in parts]),
    )


def evaluate(sums: TreeSums, scale: Scale, positions: np.ndarray) -> np.ndarray:
    """(draws, padded rows): each drawn sum at each row."""
    return _walk(sums, scale, positions, np.empty(0)) + np.float64(sums.offset)


def rows_reaching(sums: TreeSums, scale: Scale, positions: np.ndarray) -> np.ndarray:
    """(nodes,): how many of these rows, which have no padding, reach each."""
    reached = np.zeros(len(sums.values))
    _walk(sums, scale, positions, reached)
    return reached


def _walk(sums: TreeSums, scale: Scale, positions: np.ndarray, reached: np.ndarray) -> np.ndarray:
    totals = aligned_zeros(sums.n_draws, positions.shape[1])
    weights = aligned_zeros(MAX_NODES, positions.shape[1])
    weights[0] = 1
    _add_trees(sums, scale, positions, weights, totals, reached)
    return totals


@lean_kernel
def _add_trees(
    sums: TreeSums,
    scale: Scale,
    positions: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    reached: np.ndarray,
) -> None:
    trees = sums.trees
    for tree in range(len(sums.fade)):
        root, total = trees.starts[tree], totals[tree // sums.n_trees]
        sharpness = sharpness_of(sums.fade[tree])
        for node in range(root, trees.starts[tree + 1]):
            column, weight = trees.column[node], weights[node - root]
            if len(reached):
                reached[node] = dot(weight, weights[0])
            if column == LEAF:
                add_scaled(total, sums.values[node], weight)
                continue
            cells, unknown_left = positions[column], trees.unknown_left[node]
            left, right = weights[trees.left[node]], weights[trees.left[node] + 1]
            if trees.level_set[node] == NO_SET:
                cut = scale.of_cut[scale.starts[column] + trees.high[node]]
                gaps_left = trees.low[node] == MISSING
                split_at(cells, cut, sharpness, gaps_left, unknown_left, weight, left, right)
            else:
                levels = trees.level_sets[trees.level_set[node]]
                split_by_levels(cells, levels, unknown_left, weight, left, right)
