import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gapwood import BayesianForestClassifier, BayesianForestRegressor, ampute
from gapwood.core.outcomes import Classes, Continuous
from gapwood.datasets.sparse import sparse_binary, sparse_multiclass, sparse_regression
from gapwood.forest.likelihoods import Multinomial, Normal
from gapwood.forest.weights import order_statistic_weights, updated_weights
from gapwood.trees.greedy import growth_data


def regressor(**settings):
    return BayesianForestRegressor(**{"random_state": 0, "n_jobs": 1} | settings)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def correlated(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)) + rng.normal(size=(n_rows, 1))).add_prefix("x")
    return X, (X["x0"] + X["x1"]).to_numpy() + rng.normal(size=n_rows)


def test_the_generators_have_the_stated_scales_and_balanced_classes():
    spreads = [sparse_regression(50_000, 5, scaled, 0)[1].std() for scaled in (False, True)]
    np.testing.assert_allclose(spreads, [3.08, 31.9], rtol=0.01)
    for generate, share in ((sparse_binary, 1 / 2), (sparse_multiclass, 1 / 3)):
        np.testing.assert_allclose(
            np.bincount(generate(20_000, 5, 0)[1]) / 20_000, share, atol=0.02
        )


def test_adaptive_weights_find_the_columns_that_linear_statistics_miss():
    errors = []
    for seed in range(3):
        X, y = sparse_regression(700, random_state=seed)
        model = regressor().fit(X[:200], y[:200])
        errors.append(rmse(model, X[200:], y[200:]))
        assert set(model.variable_weights_.nlargest(4).index) == {"x1", "x2", "x3", "x4"}
        assert model.feature_importances_[:4].sum() > 0.8
    assert np.mean(errors) < 1.8


@pytest.mark.parametrize("make", [BayesianForestRegressor, BayesianForestRegressor.as_published])
def test_column_order_changes_nothing(make):
    X, y = sparse_regression(100, 60, random_state=0)
    X = ampute(X, columns=["x1", "x2"], random_state=0)
    one, other = (make(n_trees=20, random_state=0).fit(t, y) for t in (X, X.iloc[:, ::-1]))
    pd.testing.assert_series_equal(one.variable_weights_, other.variable_weights_[::-1])
    np.testing.assert_array_equal(one.predict(X), other.predict(X))


def test_published_weights_are_the_binomial_tails_of_their_ranks():
    cdf = np.random.default_rng(0).random(50)
    weights, complements = order_statistic_weights(cdf)
    needed = 50 - stats.rankdata(cdf)
    np.testing.assert_allclose(weights, stats.binom.sf(needed - 1, 50, cdf))
    np.testing.assert_allclose(complements, stats.binom.cdf(needed - 1, 50, cdf))


def test_the_published_update_multiplies_each_weight_by_its_exponentiated_importance():
    weights, gains = np.array([0.5, 0.3, 0.2, 0]), np.array([0, 6.0, 2.0, 0])
    # With a step of log 16, shares of 3/4 and 1/4 are factors of 8 and 2.
    expected = np.array([0.5, 2.4, 0.4, 0]) / 3.3
    np.testing.assert_allclose(updated_weights(weights, gains, np.log(16)), expected)
    np.testing.assert_allclose(updated_weights(weights, gains, 1e6), [0, 1, 0, 0])
    np.testing.assert_allclose(updated_weights(weights, 0 * gains, 1), weights)


def test_the_published_classifier_updates_its_weights_after_every_tree():
    # Both columns start at weight 1 by (24). Only x parts the classes, so it has all the gain.
    y = np.arange(40) % 2
    X = pd.DataFrame({"x": y + np.arange(40) / 100, "z": np.where(np.arange(40) % 10, y, 1)})
    published = partial(BayesianForestClassifier.as_published, max_features=200, random_state=0)
    weights = published(n_trees=3, weight_step=np.log(2)).fit(X, y).variable_weights_
    np.testing.assert_allclose(weights, [8 / 9, 1 / 9])
    assert published(n_trees=20).fit(X, y).plan_.weight_step == 0.5
    with pytest.raises(ValueError, match="weight_step"):
        published(weight_step=-1).fit(X, y)


def test_published_statistics_agree_with_scipy():
    rng = np.random.default_rng(0)
    x, labels, y = rng.normal(size=(30, 500)), rng.integers(3, size=500), rng.normal(size=500)
    normal, multinomial = (
        Normal(Continuous.encode(y, 500)),
        Multinomial(Classes.encode(labels, 500)),
    )
    data = growth_data(np.ones(x.shape, np.uint16), np.full(30, 9), np.zeros(30), normal.response)
    anova = stats.f_oneway(*(x[:, labels == c] for c in range(3)), axis=1)
    np.testing.assert_allclose(multinomial.statistic_cdf(x, data, rng), 1 - anova.pvalue)
    slopes = [1 - stats.linregress(column, y).pvalue / 2 for column in x]
    np.testing.assert_allclose(normal.statistic_cdf(x, data, rng), slopes, atol=0.06)


def test_published_leaves_are_the_conjugate_posteriors():
    x = np.repeat([0.0, 1.0], [30, 10])[:, None]
    classifier = BayesianForestClassifier.as_published(n_trees=5).fit(x, x[:, 0])
    # The prior is 1/2 + (3/4, 1/4).
    np.testing.assert_allclose(classifier.predict_proba([[1]]), [[1.25 / 12, 10.75 / 12]])
    model = BayesianForestRegressor.as_published(n_trees=4000, prior_strength=10, random_state=0)
    model.fit(x, 4 * x[:, 0])
    assert model.predict([[1]]) == pytest.approx((10 * 1 + 10 * 4) / 20, abs=0.02)
    # b = 2 * 3 + 10 * 10 * 3² / (2 * 20) and a = 3 + 10 / 2; the table's variance is 3.
    assert model.predict_uncertainty([[1]])["aleatoric"][0] == pytest.approx(28.5 / 7, rel=0.03)
    parts = model.predict_uncertainty([[1]])
    assert model.predict_draws([[1]]).var() == pytest.approx(parts["epistemic"][0], rel=0.1)


def test_under_mcar_the_default_is_no_worse_than_mia_or_deletion_and_covers():
    errors, covered = [], []
    for seed in range(3):
        X, y = correlated(2400, seed)
        X = ampute(X, rate=0.3, random_state=seed)
        whole, new = np.flatnonzero(X[:400].notna().all(axis=1)), (X[400:], y[400:])
        models = [regressor(missing=m).fit(X[:400], y[:400]) for m in ("auto", "mia")]
        models.append(regressor().fit(X.iloc[whole], y[whole]))
        errors.append([rmse(model, *new) for model in models])
        lower, upper = models[0].predict_interval(new[0])
        covered.append(((lower <= new[1]) & (new[1] <= upper)).mean())
    assert np.mean(errors, axis=0).argmin() == 0
    assert 0.87 < np.mean(covered) < 0.93


def test_rows_that_lost_every_useful_column_do_not_harm_the_fit():
    errors, covered = [], []
    for seed in range(4):
        X, y = sparse_regression(1200, 200, standardised=True, random_state=seed)
        blank = np.arange(1200) % 4 > 0
        masked = X.mask(np.outer(blank, np.arange(200) < 5))
        model = regressor(n_trees=40).fit(masked[:200], y[:200])
        mia = regressor(n_trees=40, missing="mia", n_folds=3).fit(masked[:200], y[:200])
        deletion = regressor(n_trees=200).fit(X[:200:4], y[:200:4])
        errors.append([rmse(each, X[200:], y[200:]) for each in (model, deletion, mia)])
        lower, upper = model.predict_interval(masked[200:])
        inside = (lower <= y[200:]) & (y[200:] <= upper)
        covered.append([inside[blank[200:]].mean(), inside[~blank[200:]].mean()])
    default, deleted, all_rows = np.mean(errors, axis=0)
    # One table's ratio to deletion varies by a tenth; trees that fit every row are far beyond that.
    assert default < 1.2 * deleted < all_rows
    assert np.mean(covered, axis=0).min() > 0.86


def test_a_strong_column_that_few_rows_have_does_not_crowd_out_the_others():
    X, y = sparse_regression(700, 100, random_state=0)
    rare = X.assign(rare=np.where(np.arange(700) % 4, np.nan, y))
    with_it = rmse(regressor().fit(rare[:200], y[:200]), rare[200:].assign(rare=np.nan), y[200:])
    assert with_it < 1.15 * rmse(regressor().fit(X[:200], y[:200]), X[200:], y[200:])


def test_imputing_keeps_the_slope():
    X, y = correlated(2000, 0)
    model = regressor(missing="impute").fit(ampute(X, rate=0.5, columns=["x0"], random_state=0), y)
    new = correlated(500, 1)[0]
    rise = model.predict(new.assign(x0=new["x0"] + 0.5)) - model.predict(
        new.assign(x0=new["x0"] - 0.5)
    )
    assert rise.mean() > 0.8  # imputations drawn without y would halve it


def test_a_first_gap_is_imputed_from_the_column_that_determines_it():
    x = np.random.default_rng(0).normal(size=500)
    X = pd.DataFrame({"x": x, "twin": np.exp(x) + 0.01 * np.cos(99 * x)})
    assert rmse(regressor().fit(X, x), X.assign(x=np.nan), x) < 0.15


def test_only_rows_with_gaps_vary_between_imputations():
    X, y = correlated(600, 0)
    X = ampute(X, rate=0.2, columns=["x0"], random_state=0)
    model = regressor(missing="impute").fit(X, y)
    split, gaps = model.predict_variance_split(X), X["x0"].isna()
    np.testing.assert_allclose(split["total"], model.predict_draws(X).var(axis=0), rtol=0.07)
    assert split["between"][gaps].mean() > 10 * split["between"][~gaps].mean()


def test_traces_and_diagnostics_cover_trees_and_imputations():
    X, y = sparse_multiclass(120, 40, random_state=0)
    X = ampute(X, columns=["x2", "x9"], random_state=0)
    model = BayesianForestClassifier.as_published(n_trees=50, n_imputations=3, random_state=0)
    traces = model.fit(X, y).traces(X)
    np.testing.assert_allclose(traces.iloc[:, 2:], model.predict_draws(X).mean(axis=1))
    assert traces["imputation"].value_counts().tolist() == [50] * 3
    assert {k: v.shape for k, v in model.imputation_traces_.items()} == dict.fromkeys(
        ["x2", "x9"], (3, 5, 2)
    )
    table = model.convergence(X)
    assert table["sampler"].tolist() == ["trees"] * 3 + ["mice"] * 4
    assert table["rhat"][:3].max() < 1.1


def test_groups_keep_repeated_rows_from_narrowing_the_intervals():
    rows, covered = np.arange(800) // 4, []
    for seed in range(6):  # with 200 groups, one table's coverage has an sd of over 2 points
        X, y = correlated(1200, seed)
        model = regressor(n_trees=200).fit(X.iloc[rows], y[rows], groups=rows)
        lower, upper = model.predict_interval(X[200:])
        covered.append(((lower <= y[200:]) & (y[200:] <= upper)).mean())
    assert np.mean(covered) == pytest.approx(0.9, abs=0.03)
    with pytest.raises(ValueError, match="1 group"):
        regressor().fit(X, y, groups=np.zeros(1200))


def test_a_model_stops_growing_with_its_table():
    sizes = []
    for n_rows in (20_000, 80_000):
        X, y = correlated(n_rows, 0)
        sizes.append(len(pickle.dumps(regressor(n_trees=5, n_folds=0).fit(X, y))))
    assert sizes[1] < 1.2 * sizes[0]


@pytest.mark.parametrize(
    "setting",
    [
        {"n_trees": 0},
        {"n_imputations": 1.5},
        {"missing": "drop"},
        {"variable_weights": "published"},
        {"max_features": "half"},
        {"min_leaf": 0},
        {"prior_strength": 0},
        {"n_folds": 1},
        {"imputation_method": "mean"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        regressor(**setting).fit(*correlated(20, 0))
