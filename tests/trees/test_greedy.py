from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gapwood.table.binning import MISSING, UNKNOWN
from gapwood.trees.flat import LEAF, bins_sent_left, left_children
from gapwood.trees.greedy import (
    Sampling,
    class_response,
    grow,
    growth_data,
    numeric_response,
    uniform_search,
    weighted_search,
)
from gapwood.trees.traversal import leaves_reached

N_BINS, UNORDERED = np.array([90, 4, 5]), np.array([False, False, True])


class Given(Sampling):
    """Row weights that a test knows."""

    def draw(self, n_trees, rng):
        weights = 1.0 + self.rows % 7 / 3
        return np.tile(self.rows.astype(np.uint32), (n_trees, 1)), np.tile(weights, (n_trees, 1))


def table(rng, n_rows, n_classes):
    binned = rng.integers([[1], [0], [0]], N_BINS[:, None] + 1, (3, n_rows)).astype(np.uint16)
    y = rng.integers(n_classes, size=n_rows) if n_classes else rng.normal(size=n_rows)
    outputs = np.eye(n_classes)[y] if n_classes > 2 else y[:, None]
    response = class_response(y, n_classes) if n_classes else numeric_response(y)
    return growth_data(binned, N_BINS, UNORDERED, response), outputs


def error(outputs, weights):
    return weights @ np.square(outputs - np.average(outputs, 0, weights)).sum(axis=1)


def ordered_splits(bins):
    for cut in np.unique(bins):
        yield bins <= cut
        yield (bins <= cut) & (bins != MISSING)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.integers(0, 999),
    st.sampled_from([8, 40, 150]),
    st.sampled_from([0, 2, 4]),
    st.integers(1, 4),
)
def test_each_node_holds_its_rows_and_beats_every_threshold(seed, n_rows, n_classes, min_leaf):
    rng = np.random.default_rng(seed)
    data, outputs = table(rng, n_rows, n_classes)
    sampling = Given(np.arange(n_rows), n_rows)
    grown = grow(data, uniform_search(3, 3, min_leaf), sampling, 1, rng)
    trees, weights = grown.trees, sampling.draw(1, rng)[1][0]
    members, gains = {0: np.arange(n_rows)}, np.zeros(3)
    for node, column in enumerate(trees.column):
        rows = members[node]

        def left_over(left, rows=rows):
            return sum(error(outputs[r], weights[r]) for r in (rows[left], rows[~left]))

        assert grown.n_rows[node] == len(rows) >= min_leaf
        np.testing.assert_allclose(
            grown.means[:, node], np.average(outputs[rows], 0, weights[rows])
        )
        splits = [left for j in (0, 1) for left in ordered_splits(data.binned[j, rows])]
        whole = error(outputs[rows], weights[rows])
        allowed = [left for left in splits if min_leaf <= left.sum() <= len(rows) - min_leaf]
        best = min(map(left_over, allowed), default=whole)
        if column == LEAF:
            assert best == pytest.approx(whole, abs=1e-7)
            assert (leaves_reached(trees, data.binned)[0, rows] == node).all()
            continue
        left = bins_sent_left(trees, node, N_BINS[column])[data.binned[column, rows]]
        assert left_over(left) <= best + 1e-7
        gains[column] += whole - left_over(left)
        members[trees.left[node]], members[trees.left[node] + 1] = rows[left], rows[~left]
    np.testing.assert_allclose(grown.gains, gains, atol=1e-7)


def test_a_category_splits_into_its_best_sets():
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 6, 600).astype(np.uint16)
    y = np.array([3, 0, 4, 1, 3.5, 0.2])[levels] + rng.normal(size=600)
    data = growth_data(levels[None], np.array([5]), np.array([True]), numeric_response(y))
    trees = grow(data, uniform_search(1, 1, 1), Given(np.arange(600), 600), 1, rng).trees
    sets = [np.isin(np.arange(6), c) for k in range(1, 6) for c in combinations(range(6), k)]
    best = min(sets, key=lambda s: sum(y[r].var() * r.sum() for r in (s[levels], ~s[levels])))
    assert len(set(bins_sent_left(trees, 0, 5) == best)) == 1


def test_columns_are_drawn_by_their_weights():
    rng = np.random.default_rng(0)
    search = weighted_search(np.array([0.7, 0.0, 0.3]), 1, 20)
    trees = grow(table(rng, 100, 0)[0], search, Sampling(np.arange(100), 100), 2000, rng).trees
    roots = np.bincount(trees.column[trees.starts[:-1]]) / 2000
    np.testing.assert_allclose(roots, [0.7, 0, 0.3], atol=0.03)


def test_a_tree_takes_only_its_share_of_the_rows_and_unknown_cells_follow_them():
    rng = np.random.default_rng(0)
    data, _ = table(rng, 3000, 0)
    grown = grow(data, uniform_search(3, 2, 1), Sampling(np.arange(3000), 1000), 20, rng)
    assert (grown.n_rows[grown.trees.starts[:-1]] == 1000).all()
    splits, lefts = left_children(grown.trees)
    larger = grown.n_rows[lefts] > 0.9 * grown.n_rows[splits]
    assert grown.trees.unknown_left[splits[larger]].mean() > 0.88


@pytest.mark.parametrize("min_leaf", [1, 30], ids=["deep", "shallow"])
def test_a_row_reaches_one_leaf_alone_or_in_a_block(min_leaf):
    rng = np.random.default_rng(0)
    data, _ = table(rng, 1000, 0)
    trees = grow(
        data, uniform_search(3, 2, min_leaf), Sampling(np.arange(1000), 1000), 3, rng
    ).trees
    new = np.where(rng.random((3, 200)) < 0.2, UNKNOWN, data.binned[:, :200]).astype(np.uint16)
    alone = np.hstack([leaves_reached(trees, new[:, [i]]) for i in range(200)])
    np.testing.assert_array_equal(leaves_reached(trees, new), alone)
    assert (trees.column[trees.starts[:-1, None] + alone] == LEAF).all()
