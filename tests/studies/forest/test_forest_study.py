"""Paper 2's gaps, arms and statistics, against what is known to be true."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from gapwood.forest.estimators import BayesianForestRegressor
from gapwood.pipeline.crossfit import Records
from gapwood.studies.config import load_config
from gapwood.studies.forest import grid, names
from gapwood.studies.forest.designs import (
    Split,
    paper_gaps,
    real_splits,
    simulate,
    simulated_splits,
)
from gapwood.studies.forest.scores import excess, over_folds, score_predictions
from gapwood.studies.forest.tables import theory_tables
from gapwood.studies.forest.theory import split_counts
from gapwood.studies.forest.traces import gelman_rubin
from gapwood.studies.scoreboard import REPRODUCED, judge, read_printed

ROOT = Path(__file__).parents[3]
GAPS = {"per": "row", "within_row": 1, "strength": 1}
SMALL = {
    "brf": {"n_trees": 4, "n_imputations": 2, "n_sweeps": 1, "inner_folds": 2},
    "rf": {"n_trees": 8, "round_trees": 2},
    "bart": {"n_trees": 4, "n_chains": 1, "n_burn": 20, "n_draws": 10, "thin": 1},
    "boosting": {"max_iter": 2, "min_samples_leaf": 5},
    "other_rivals": True,
}


def predictions(splits, condition=("mcar", 0.5), models=SMALL):
    records = Records()
    grid.run_cell(records, "unit", condition, list(splits), models=models, seed=0)
    return records["predictions"]


def run(monkeypatch, make, data, masked):
    """The predictions of three folds, with `make` as the only method."""
    monkeypatch.setattr(grid, "contenders", lambda *_, **__: {"only": make})
    return predictions(Split("", k, data, masked, np.arange(90) % 3 == k) for k in range(3))


def ridge(random_state):
    return make_pipeline(SimpleImputer(), Ridge())


def test_a_rate_is_a_share_of_rows_and_each_mechanism_follows_its_own_columns():
    X = simulate("unit", 4000, 10, 0).X
    for mechanism, rate in itertools.product(names.MECHANISMS, [0.25, 0.75]):
        mask = paper_gaps(X, (mechanism, rate), 0, **GAPS).isna()
        lost = mask.any(axis=1).to_numpy()
        assert lost.mean() == pytest.approx(rate, abs=0.025)
        losing = ["x1", "x2"] if mechanism == "mar" else ["x1", "x2", "x3", "x4", "x5"]
        assert list(X.columns[mask.any()]) == losing
        followed = X.columns[X[lost].mean() - X[~lost].mean() > 0.05]
        assert list(followed) == {"mcar": [], "mar": ["x3", "x4", "x5"], "mnar": losing}[mechanism]


@pytest.mark.parametrize("design", ["unit", "binary"])
def test_changing_the_test_rows_labels_changes_no_prediction(design):
    # As on a real table, where the labels also choose the columns that get gaps.
    data, folds = simulate(design, 80, 12, 0), np.arange(80) % 2
    other = np.where(folds == 0, (data.X["x12"] > 0.5) * data.y.max(), data.y)
    before, after = (
        predictions([next(real_splits(data._replace(y=y), folds, 0.4, 3, 0))])
        for y in (data.y, other)
    )
    assert set(before["method"]) == set(names.METHODS)
    assert set(before["cases"]) == {"imputed", "deleted", "test gaps"}
    assert not before.pop("y").equals(after.pop("y"))
    pd.testing.assert_frame_equal(before, after, check_exact=True)


def test_a_real_table_loses_its_strongest_columns_in_a_share_of_its_rows():
    data = simulate("unit", 600, 12, 0)
    data = data._replace(X=data.X.assign(x9=1.0), y=(data.X["x7"] - data.X["x11"]).to_numpy())
    gaps = next(real_splits(data, np.arange(600) % 2, 0.4, 2, 0)).masked.isna()
    assert list(gaps.columns[gaps.any()]) == ["x7", "x11"]
    assert gaps.any(axis=1).mean() == pytest.approx(0.4, abs=0.05)


@pytest.mark.parametrize(
    ("fresh", "n_splits", "n_tables", "n_held_out"),
    [(None, 5, 1, 20), ({"tables": 3, "complete_tables": 2, "test_rows": 7}, 3, 3, 7)],
)
def test_both_protocols_train_on_as_many_rows(fresh, n_splits, n_tables, n_held_out):
    sizes = {"n_rows": 100, "n_columns": 10, "folds": 5, "fresh": fresh}
    splits = list(simulated_splits("unit", ("mar", 0.5), **sizes, gaps=GAPS, seed=0))
    counts = [((~split.held_out).sum(), split.held_out.sum()) for split in splits]
    assert counts == [(80, n_held_out)] * n_splits
    assert len({split.data.y[0] for split in splits}) == n_tables


@pytest.mark.parametrize("scale", ["quick", "full"])
@pytest.mark.parametrize("design", ["unit", "binary"])
def test_compared_forests_try_as_many_columns_and_grow_as_many_trees(scale, design):
    raw = yaml.safe_load((ROOT / "config.yaml").read_bytes())
    models = load_config(raw | {"scale": scale}).forest.models.model_dump()
    data = simulate(design, 50, 10, 0)
    for has_gaps in (False, True):
        methods = grid.contenders(data.family, has_gaps, **models)
        for tried, setting in names.TRIED.items():
            brf, rf = methods[names.BRF[tried]](), methods[names.RF[tried]]()
            assert brf.max_features == rf.max_features == setting
            assert brf.n_trees * (brf.n_imputations if has_gaps else 1) == rf.n_trees


def test_the_mean_predictor_reproduces_no_row_of_table_2(monkeypatch):
    mean = {names.MEAN: grid.contenders("continuous", False, **SMALL)[names.MEAN]}
    monkeypatch.setattr(grid, "contenders", lambda *_, **__: mean)
    fresh = {"tables": 3, "complete_tables": 9, "test_rows": 1000}
    sizes = {"n_rows": 200, "n_columns": 5, "folds": 10, "fresh": fresh, "gaps": GAPS, "seed": 0}
    conditions = [names.NO_GAPS, *((mechanism, 0.5) for mechanism in names.MECHANISMS)]
    rows = pd.concat(
        predictions(simulated_splits("standardised", c, **sizes), c) for c in conditions
    )
    rmse = over_folds(score_predictions(rows)[1], ["cases"], ["rmse"]).set_index("cases")
    printed = read_printed(ROOT / "data" / "printed.yaml", "forest")
    claims = [
        c for part in printed for c in part.claims if c.measure.startswith("standardised rmse")
    ]
    assert len(claims) == 15
    for claim in claims:
        ours = tuple(rmse.loc[claim.measure.split()[2]])
        assert judge(claim, ours, baseline=ours)[0] != REPRODUCED
        # Only these printed rows are themselves as poor as the mean predictor.
        if float(claim.printed) < 30:
            assert judge(claim, ours)[0] != REPRODUCED


def by_split(values, name):
    strata, folds = range(len(values)), range(values.shape[1])
    index = pd.MultiIndex.from_product([[f"{name}{k}" for k in strata], folds])
    return pd.Series(values.ravel(), index).rename_axis(["stratum", "fold"])


def test_the_interval_of_two_strata_is_welchs():
    values = np.random.default_rng(0).normal([[10], [20]], [[1], [3]], (2, 5))
    folds = by_split(values, "").rename("rmse").reset_index().assign(method="m")
    welch = stats.ttest_ind(values[0], -values[1], equal_var=False).confidence_interval()
    ours = over_folds(folds, ["method"], ["rmse"]).loc[0, ["rmse_lower", "rmse_upper"]]
    assert list(ours) == pytest.approx(np.array(welch) / 2)


@pytest.mark.parametrize("paired", [True, False])
def test_an_excess_covers_the_true_ratio(paired):
    rng, covered, widths = np.random.default_rng(0), [], []
    for _ in range(150):
        luck = rng.normal(np.linspace(15, 25, 9)[:, None], 2, (9, 3))
        first = by_split(1.1 * luck + rng.normal(0, 0.3, luck.shape), "cell")
        second = by_split(luck, "cell") if paired else by_split(rng.normal(20, 2, (1, 8)), "own")
        _, lower, upper, *_ = excess(first, second)
        covered.append(lower < 0.1 < upper)
        widths.append(upper - lower)
    assert 0.9 <= np.mean(covered) < 1
    assert (np.mean(widths) < 0.02) == paired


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
