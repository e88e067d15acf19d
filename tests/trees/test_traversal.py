import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from gapwood import BayesianTreeClassifier
from gapwood.trees.dirichlet import log_evidence
from gapwood.trees.flat import LEAF, bins_sent_left
from gapwood.trees.traversal import leaves_reached


def walk(trees, root, row, n_bins):
    node = root
    while (column := trees.column[node]) != LEAF:
        goes_left = bins_sent_left(trees, node, n_bins[column])[row[column]]
        node = root + trees.left[node] + (not goes_left)
    return node


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    seed=st.integers(0, 1000),
    n_rows=st.sampled_from([12, 70, 1100]),
    n_classes=st.integers(2, 4),
    min_leaf=st.integers(1, 5),
    missing=st.sampled_from(["mia", "cont", "contcat", "ext"]),
    sweep=st.sampled_from(["always", "never"]),
)
def test_kept_trees_agree_with_walking_each_row_down(
    seed, n_rows, n_classes, min_leaf, missing, sweep
):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "number": rng.normal(size=n_rows),
            "flag": rng.random(n_rows) < 0.5,
            "shop": np.char.add("s", rng.integers(0, 70, n_rows).astype(str)),
        }
    ).mask(rng.random((n_rows, 3)) < [0.2, 0, 0.1])
    y = rng.permutation(n_rows) % n_classes
    model = BayesianTreeClassifier(
        n_chains=2,
        n_burn=500,
        n_draws=2,
        thin=300,
        gamma=-3.0,
        min_leaf=min_leaf,
        missing=missing,
        sweep=sweep,
        temperatures=(1, 2),
        random_state=seed,
    ).fit(X, y)
    kept, binned = model.posterior_, model.binning_.transform(X)
    n_bins = [bins.n_bins for bins in model.binning_.columns]
    traced = model.traces_.query("phase == 'sampling'")["log_likelihood"]
    for tree, log_likelihood in zip(kept.tree_of_draw.ravel(), traced, strict=True):
        root = kept.trees.starts[tree]
        leaves = np.array([walk(kept.trees, root, row, n_bins) for row in binned.T])
        np.testing.assert_array_equal(root + leaves_reached(kept.trees, binned)[tree], leaves)
        counts = pd.crosstab(leaves, y)
        np.testing.assert_array_equal(kept.counts[counts.index], counts)
        assert 2 * len(counts) - 1 == kept.trees.starts[tree + 1] - root
        assert counts.sum(axis=1).min() >= min_leaf
        assert np.isclose(log_evidence(kept.alpha, counts.to_numpy()).sum(), log_likelihood)
