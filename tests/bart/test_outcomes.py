"""Counts, costs, uneven noise, wild values and rows beyond the training range."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import ndtr

from gapwood import BARTClassifier, BARTRegressor

QUICK = {"n_trees": 20, "n_chains": 2, "n_burn": 300, "n_draws": 100, "thin": 3, "random_state": 0}
GRID = np.array([[-0.7, 0], [0, 0], [0.7, 0]])


def table(n_rows):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (n_rows, 2))
    return X, np.exp(X[:, 0]), rng


def test_intervals_follow_noise_that_varies_by_row():
    X, mean, rng = table(2000)
    model = BARTRegressor(**QUICK).fit(X, mean + np.exp(1.5 * X[:, 1]) * rng.normal(size=2000))
    new, noise = GRID[:, ::-1], np.exp(1.5 * GRID[:, 0])
    lower, upper = model.predict_interval(new)
    np.testing.assert_allclose(upper - lower, 3.29 * noise, rtol=0.15)
    np.testing.assert_allclose(model.predict_uncertainty(new)["aleatoric"], noise**2, rtol=0.3)


def test_an_unknown_cell_is_averaged_over_rows_and_not_over_their_precisions():
    X, _, rng = table(1500)
    y = np.where(X[:, 0] > 0, 10 + 3 * rng.normal(size=1500), rng.normal(size=1500) / 3)
    model = BARTRegressor(family="normal", **QUICK).fit(X, y)
    assert model.predict([[np.nan, 0]]) == pytest.approx(5, abs=1.5)


def test_one_wild_value_moves_nothing():
    X = pd.read_csv(Path(__file__).with_name("outlier_in_target.csv"))
    y = X.pop("y")
    wild, held_out = y == 9999, (X.index % 3 == 0) & (y != 9999)
    errors, widths = [], []
    for rows in (~held_out, ~held_out & ~wild):
        model = BARTRegressor(**QUICK).fit(X[rows], y[rows])
        mean, lower, upper, _ = model.predict_summary(X[held_out])
        assert ((lower < mean) & (mean < upper)).all()
        errors.append(np.sqrt(np.mean((mean - y[held_out]) ** 2)))
        widths.append(np.mean(upper - lower))
    assert errors[0] < 1.1 * errors[1]
    assert widths[0] < 1.1 * widths[1]


@pytest.mark.parametrize("family", ["normal", "count", "nonnegative"])
def test_wild_values_are_ignored_but_a_small_group_of_large_ones_is_not(family):
    X, mean, rng = table(1000)
    X[:8, 1], mean[:8] = 5, 100
    y = rng.poisson(5 * mean).astype(float)
    y[-3:] = 1e7
    model = BARTRegressor(family=family, **QUICK).fit(X, y)
    np.testing.assert_allclose(model.predict(GRID), 5 * np.exp(GRID[:, 0]), rtol=0.15)
    assert model.predict(X[:8]).mean() == pytest.approx(500, rel=0.25)


def test_counts_with_an_exposure_get_their_rate_and_their_quantiles():
    X, rate, rng = table(3000)
    years = rng.uniform(0.5, 4, 3000) * (1 + (X[:, 0] < 0))
    y = rng.negative_binomial(2, 2 / (2 + rate * years))
    model = BARTRegressor(**QUICK).fit(X, y, exposure=years)
    assert model.family_.name == "count"
    mean = 5 * np.exp(GRID[:, 0])
    np.testing.assert_allclose(model.predict(GRID), mean / 5, rtol=0.12)
    truth = stats.nbinom(2, 2 / (2 + mean[:, None]))
    quantiles = model.predict_quantiles(GRID, [0.05, 0.5, 0.95], exposure=5)
    np.testing.assert_allclose(quantiles, truth.ppf([0.05, 0.5, 0.95]), rtol=0.1, atol=1)
    assert (quantiles % 1 == 0).all()
    summary = model.predict_summary(GRID, exposure=5)
    np.testing.assert_allclose(summary.mean, model.predict(GRID, exposure=5))
    np.testing.assert_allclose(summary.uncertainty["aleatoric"], truth.var()[:, 0], rtol=0.3)


def test_counts_with_extra_zeros_get_both_of_their_peaks():
    X, mean, rng = table(2000)
    model = BARTRegressor(**QUICK).fit(X, rng.poisson(20 * mean) * (rng.random(2000) < 0.5))
    expected = stats.poisson(20).ppf([1e-9, 0.2, 0.8])
    quantiles = model.predict_quantiles([[0, 0]], [0.4, 0.6, 0.9])
    np.testing.assert_allclose(quantiles[0], expected, rtol=0.2)


def test_costs_with_zeros_get_their_mean_and_their_quantiles():
    X, size, rng = table(4000)
    y = (rng.random(4000) < ndtr(X[:, 0])) * 100 * size * rng.lognormal(size=4000)
    model = BARTRegressor(**QUICK).fit(X, y)
    assert model.family_.name == "nonnegative"
    chance, size = ndtr(GRID[:, 0]), 100 * np.exp(GRID[:, 0])
    np.testing.assert_allclose(model.predict(GRID), chance * size * np.exp(0.5), rtol=0.2)
    lower, upper = model.predict_interval(GRID)
    assert (lower == 0).all()
    np.testing.assert_allclose(upper, size * stats.lognorm(1).isf(0.05 / chance), rtol=0.2)


def test_claims_get_their_rate_although_the_exposure_goes_with_a_column():
    X, rate, rng = table(4000)
    years = rng.uniform(0.1, 2, 4000) * (1 + (X[:, 0] < 0))
    y = rng.gamma(3 * rng.poisson(rate * years / 2), 100)
    model = BARTRegressor(**QUICK).fit(X, y, exposure=years)
    np.testing.assert_allclose(model.predict(GRID), 150 * np.exp(GRID[:, 0]), rtol=0.2)


@pytest.mark.parametrize("power", [0, 1], ids=["larger claims", "more claims"])
def test_an_exposure_changes_the_chance_of_a_zero_if_it_did_in_training(power):
    X, _, rng = table(3000)
    years = rng.uniform(0.1, 2, 3000)
    y = rng.gamma(3 * rng.poisson(years**power / 2), 100 * years ** (1 - power))
    model = BARTRegressor(**QUICK).fit(X, y, exposure=years)
    for exposure in (0.3, 2):
        quantiles = model.predict_quantiles([[0, 0]], np.arange(1, 100) / 100, exposure=exposure)
        assert (quantiles == 0).mean() == pytest.approx(np.exp(-(exposure**power) / 2), abs=0.07)


@pytest.mark.parametrize("family", ["normal", "count", "nonnegative"])
def test_beyond_the_range_a_trend_goes_on_and_an_absurd_cell_gives_no_confidence(family):
    X, _, rng = table(1000)
    y = rng.poisson(60 + 50 * X[:, 0])
    model = BARTRegressor(family=family, **QUICK).fit(X, y)
    new = [[0.99, 0], [1.6, 0], [1e300, 0], [-np.inf, 0], [0.99, 1.6]]
    mean, lower, upper, _ = model.predict_summary(new)
    width = upper - lower
    assert mean[1] == pytest.approx(140, abs=15)
    assert width[1] > 1.2 * width[0]
    assert mean[2] < 300
    assert width[2] > mean[2]
    assert np.isfinite([mean, lower, upper]).all()
    assert family == "normal" or lower.min() >= 0
    assert mean[4] == pytest.approx(mean[0], rel=0.05)
    np.testing.assert_array_equal(mean, [model.predict([row])[0] for row in new])


def test_an_absurd_cell_gives_no_confident_class():
    X, _, rng = table(1000)
    model = BARTClassifier(**QUICK).fit(X, rng.random(1000) < ndtr(2 * X[:, 0]))
    lower, _ = model.predict_interval([[0.99, 0], [1e9, 0]])
    assert lower[0, 1] > 0.85
    assert lower[1, 1] < 0.5


@pytest.mark.parametrize("family", ["count", "nonnegative"])
def test_parts_and_threads_change_nothing(family):
    X, mean, rng = table(200)
    y, by_row = rng.poisson(mean), {"exposure": mean, "sample_weight": rng.random(200)}
    model = BARTRegressor(family=family, n_jobs=1, **QUICK)
    whole = model.fit(X, y, **by_row).predict_interval(X), model.predict(X)
    parts = [model.set_params(n_jobs=2).sample_part(X, y, 0, 2, **by_row)]
    np.testing.assert_array_equal(model.fit(X, y, parts=parts, **by_row).predict(X), whole[1])
    np.testing.assert_array_equal(model.predict_interval(X), whole[0])
    with pytest.raises(ValueError, match="other data"):
        model.fit(X, y, parts=parts)


@pytest.mark.parametrize("family", ["count", "nonnegative"])
@pytest.mark.parametrize("y", [[3], [0, 1], [2] * 30, [0] * 29 + [4], [0] * 15 + [4] * 15], ids=str)
def test_degenerate_targets_stay_near_their_mean(family, y):
    X = np.random.default_rng(0).random((len(y), 1))
    mean, lower, upper, parts = BARTRegressor(family=family, **QUICK).fit(X, y).predict_summary(X)
    assert mean.mean() == pytest.approx(np.mean(y), rel=0.6)
    assert ((lower >= 0) & (lower <= upper) & (upper < 100)).all()
    assert np.isfinite(parts).all(axis=None)


@pytest.mark.parametrize("size", [1, 1e9], ids=["overdispersed", "poisson"])
def test_large_counts_are_fitted_in_a_chain_of_the_usual_length(size):
    X, mean, rng = table(1000)
    y = rng.poisson(1e6 * mean * rng.gamma(size, 1 / size, 1000))
    model = BARTRegressor(family="count", **QUICK).fit(X, y)
    np.testing.assert_allclose(model.predict(GRID), 1e6 * np.exp(GRID[:, 0]), rtol=0.2)


def test_a_step_without_noise_is_fitted_in_single_precision():
    X = table(600)[0]
    short = {"n_trees": 15, "n_chains": 4, "n_burn": 200, "n_draws": 50, "thin": 3}
    model = BARTRegressor(family="normal", random_state=0, **short).fit(X, 1 + 2.0 * (X[:, 0] > 0))
    np.testing.assert_allclose(model.predict(GRID[::2]), [1, 3], atol=0.01)


@pytest.mark.parametrize("jitter", [0, 0.05])
def test_a_target_that_is_mostly_one_value_still_gets_its_mean(jitter):
    X, _, rng = table(2000)
    y = (rng.random(2000) < ndtr(X[:, 0] - 1.3)) * rng.normal(5, 3, 2000)
    model = BARTRegressor(**QUICK).fit(X, y + jitter * rng.normal(size=2000))
    assert model.family_.name == "continuous"
    by_third = pd.Series(model.predict(X) - y).groupby(pd.qcut(X[:, 0], 3, labels=False)).mean()
    np.testing.assert_allclose(by_third, 0, atol=0.15)
