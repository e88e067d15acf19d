"""Paper 2's gaps, arms and statistics, against what is known to be true."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from gapwood.forest.estimators import BayesianForestRegressor
from gapwood.pipeline.crossfit import Records
from gapwood.studies.forest import grid
from gapwood.studies.forest.designs import paper_masks, simulate
from gapwood.studies.forest.tables import theory_tables
from gapwood.studies.forest.theory import split_counts
from gapwood.studies.forest.traces import gelman_rubin


def run(monkeypatch, make, data, masked):
    """The grid's predictions, with `make` as its only method."""
    monkeypatch.setattr(grid, "contenders", lambda *_: {"only": make})
    records, conditions = Records(), [("mcar", 0.5, data._replace(X=masked))]
    grid.run_grid(records, data, conditions, name="", models={}, n_folds=3, seed=0)
    return records["predictions"]


def ridge(random_state):
    return make_pipeline(SimpleImputer(), Ridge())


def test_a_rate_is_a_share_of_rows_and_each_mechanism_follows_its_own_columns():
    X = simulate("unit", 4000, 10, 0).X
    masks = paper_masks(X, seed=0, rates=[0.25, 0.75], per="row", within_row=1, strength=1)
    for (mechanism, rate), mask in masks.groupby(level=["mechanism", "rate"]):
        lost = mask.any(axis=1).to_numpy()
        assert lost.mean() == pytest.approx(rate, abs=0.025)
        losing = ["x1", "x2"] if mechanism == "mar" else ["x1", "x2", "x3", "x4", "x5"]
        assert list(X.columns[mask.any()]) == losing
        followed = X.columns[X[lost].mean() - X[~lost].mean() > 0.05]
        assert list(followed) == {"mcar": [], "mar": ["x3", "x4", "x5"], "mnar": losing}[mechanism]


def test_no_prediction_depends_on_the_targets_of_its_own_fold(monkeypatch):
    data = simulate("unit", 90, 10, 0)
    masked = data.X.mask(data.X > 0.95)
    before = run(monkeypatch, ridge, data, masked)
    first = before["fold"] == 0
    y = data.y.copy()
    y[before.loc[first, "row"].unique()] += 100
    after = run(monkeypatch, ridge, data._replace(y=y), masked)
    assert set(before["cases"]) == {"imputed", "deleted", "test gaps"}
    np.testing.assert_array_equal(after.loc[first, "mean"], before.loc[first, "mean"])
    assert (after.loc[~first, "mean"] != before.loc[~first, "mean"]).all()


def test_only_the_arm_with_test_gaps_sees_them(monkeypatch):
    data = simulate("unit", 90, 10, 0)
    masked = data.X.mask(data.X > 0.95)
    means = run(monkeypatch, ridge, data, masked).pivot(index="row", columns="cases", values="mean")
    changed = ~np.isclose(means["imputed"], means["test gaps"])
    np.testing.assert_array_equal(changed, masked.isna().any(axis=1))


def test_deletion_may_lose_a_class_and_is_left_out_without_rows(monkeypatch):
    data = simulate("multiclass", 90, 10, 0)
    masked = data.X.assign(x1=data.X["x1"].where(data.y != 1))
    deleted = run(monkeypatch, DummyClassifier, data, masked).query("cases == 'deleted'")
    assert len(deleted) == 90
    assert (deleted["p1"] == 0).all()
    assert (deleted["p2"] > 0.2).all()
    emptied = run(monkeypatch, DummyClassifier, data, data.X.assign(x1=np.nan))
    assert set(emptied["cases"]) == {"imputed", "test gaps"}


@pytest.mark.parametrize(
    ("importances", "found", "share"),
    [([0] * 8, 0, 0), ([1] * 8, 0, 5 / 8), ([9, 8, 7, 1, 0, 6, 5, 4], 3, 25 / 40)],
)
def test_ties_do_not_count_as_recovery(importances, found, share):
    named = pd.Series(importances, [f"x{j}" for j in range(1, 9)])
    assert grid.recovery(named) == {"found": found, "true_share": share}


def test_gelman_rubin_nears_its_limit_for_long_chains():
    # Long chains leave only the variance of the means, of which m chains give m - 1 degrees.
    chains = np.random.default_rng(0).normal(size=(4, 200_000)) + np.c_[[-0.3, -0.1, 0.1, 0.3]]
    excess = 5 / 4 * 0.2 / 3
    freedom = 3 * ((1 + excess) / excess) ** 2
    squares = 1 + excess * np.array([1, stats.chi2.ppf(0.975, 3) / 3])
    expected = np.sqrt(squares * (freedom + 3) / (freedom + 1))
    assert gelman_rubin(chains) == pytest.approx(expected, abs=0.003)


def test_splits_are_counted_for_the_columns_that_gained():
    data = simulate("unit", 80, 200, 0)
    forest = BayesianForestRegressor.as_published(n_trees=4, random_state=0).fit(data.X, data.y)
    counts = split_counts(forest)
    assert 0 < (counts > 0).sum() < 100
    np.testing.assert_array_equal(counts > 0, forest.feature_importances_ > 0)


def test_a_power_law_gives_its_power():
    points = pd.DataFrame({"repeat": [0, 0, 1, 1], "size": [4, 16] * 2, "value": [2, 1, 6, 3]})
    slopes = theory_tables(points.assign(method="m", quantity="q", varied="v"))["theory_slopes"]
    assert slopes.loc[0, ["slope", "change"]].tolist() == pytest.approx([-0.5, -2])
