"""How much the drawn trees use each column: its values, and its being missing."""

import numpy as np
import pandas as pd

from gapwood.compiled import kernel
from gapwood.parallel import map_threads, row_blocks
from gapwood.table.binning import MISSING, Binning
from gapwood.trees.dirichlet import TreePosterior, log_evidence
from gapwood.trees.flat import LEAF, FlatTrees, left_children, on_missingness, take_trees
from gapwood.trees.traversal import leaves_reached

_INSPECTED_TREES = 32
_TASK_ROWS = 2**14


def importance_table(
    posterior: TreePosterior,
    binning: Binning,
    binned: np.ndarray,
    labels: np.ndarray,
    n_jobs: int | None,
) -> pd.DataFrame:
    """Each column's share of the drawn splits and of the log likelihood that they gain."""
    trees, n_columns = posterior.trees, len(binning.columns)
    splits, _ = left_children(trees)
    repeats = np.repeat(np.bincount(posterior.tree_of_draw.ravel()), np.diff(trees.starts) // 2)
    cell = trees.column[splits] + n_columns * on_missingness(trees, splits, binning)
    used = _shares(np.bincount(cell, repeats, 2 * n_columns)).reshape(2, n_columns)
    # Chance gains and losses cancel within a column, so noise comes out near zero.
    gained = _shares(_gains(trees, posterior.counts, posterior.alpha, n_columns, repeats))
    by_values = np.ones(n_columns)
    if any(bins.has_gaps for bins in binning.columns):
        by_values = _part_gained_by_values(posterior, binned, labels, n_jobs)
    return pd.DataFrame(
        {
            "split_share": used[0],
            "gain_share": gained * by_values,
            "missingness_split_share": used[1],
            "missingness_gain_share": gained * (1 - by_values),
        },
        index=pd.Index(binning.schema.names, name="column", tupleize_cols=False),
    )


def _shares(totals: np.ndarray) -> np.ndarray:
    positive = np.maximum(totals, 0.0)
    return positive / (positive.sum() or 1)


def _gains(
    trees: FlatTrees, counts: np.ndarray, alpha: np.ndarray, n_columns: int, weight: np.ndarray
) -> np.ndarray:
    splits, lefts = left_children(trees)
    evidence = log_evidence(alpha, counts)
    gain = evidence[lefts] + evidence[lefts + 1] - evidence[splits]
    return np.bincount(trees.column[splits], weight * gain, n_columns)


def _part_gained_by_values(
    posterior: TreePosterior, binned: np.ndarray, labels: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """The part of each column's gain that is left among the rows where it is observed.

    A threshold that sends gaps with a few extreme values is mostly a split on missingness.
    """
    draws = posterior.tree_of_draw.ravel()
    chosen = np.unique(draws[np.linspace(0, len(draws) - 1, _INSPECTED_TREES).astype(int)])
    trees, nodes = take_trees(posterior.trees, chosen)
    counts, alpha = posterior.counts[nodes], posterior.alpha

    def count(rows: slice) -> np.ndarray:
        block = binned[:, rows].copy()
        return _count_gaps(trees, leaves_reached(trees, block), block, labels[rows], len(alpha))

    gaps = sum(map_threads(count, row_blocks(len(labels), _TASK_ROWS), n_jobs))
    splits, lefts = left_children(trees)
    left, right = ((counts - gaps)[lefts + side] for side in (0, 1))
    evidence = log_evidence(alpha, np.concatenate([left, right, left + right]))
    observed = np.array([1, 1, -1]) @ evidence.reshape(3, -1)
    by_values = np.bincount(trees.column[splits], observed, len(binned))
    in_all = _gains(trees, counts, alpha, len(binned), np.ones(1))
    return np.divide(by_values, in_all, out=np.ones(len(binned)), where=in_all > 0).clip(0, 1)


@kernel
def _count_gaps(
    trees: FlatTrees, reached: np.ndarray, binned: np.ndarray, labels: np.ndarray, n_classes: int
) -> np.ndarray:
    """(nodes, classes): the rows in each node that lack the column on which its parent split."""
    gaps = np.zeros((len(trees.column), n_classes), np.int64)
    parent = np.zeros(len(trees.column), np.int64)
    for tree in range(len(reached)):
        root = trees.starts[tree]
        for node in range(root, trees.starts[tree + 1]):
            if trees.column[node] != LEAF:
                parent[root + trees.left[node]] = parent[root + trees.left[node] + 1] = node
        for row in range(len(labels)):
            node = root + reached[tree, row]
            while node != root:
                gaps[node, labels[row]] += binned[trees.column[parent[node]], row] == MISSING
                node = parent[node]
    return gaps
