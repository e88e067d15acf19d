"""Counts, costs, noise that varies by row, wild values and trends in the regression stack."""

import numpy as np
import pandas as pd
import pytest
from quick_models import REGRESSORS
from scipy import stats
from sklearn.linear_model import LinearRegression, TweedieRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from gapwood import MICE, StackedRegressor, gap_information, predict_collected
from gapwood.core.outcomes import Count, NonNegative
from gapwood.core.outliers import wild_rows
from gapwood.ensemble.boosting import BoostedRegressor
from gapwood.ensemble.linear import LinearRegressor


def quick(**settings):
    members = {"boosting": BoostedRegressor(), "linear": LinearRegressor()}
    return StackedRegressor(members, random_state=0, n_jobs=1, **settings)


def claims(n_rows, seed=0):
    """X, overdispersed counts, their costs, the exposure and the rate of claims."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    exposure, rate = rng.uniform(0.2, 3, n_rows), np.exp(0.7 * X["a"] - 0.5 * (X["b"] > 0))
    counts = rng.poisson(exposure * rate * rng.gamma(2, 1 / 2, n_rows))
    return X, counts, 500 * rng.gamma(2 * counts, 1 / 2), exposure, rate.to_numpy()


def by_fifth(inside, key):
    return [inside[rows].mean() for rows in np.array_split(np.argsort(key), 5)]


@pytest.fixture(scope="module", params=["count", "nonnegative"])
def fitted(request):
    X, counts, costs, exposure, _ = claims(2000)
    model = quick().fit(X, counts if request.param == "count" else costs, exposure=exposure)
    assert model.family_.name == request.param
    return model


def test_the_rate_is_learned_and_the_exposure_multiplies_it(fitted):
    X, _, _, exposure, rate = claims(2000, seed=1)
    rate = rate * (1 if fitted.family_.is_discrete else 500)
    assert np.abs(np.log(fitted.predict(X) / rate)).mean() < 0.2
    summary, members = fitted.predict_with_members(X, exposure=exposure)
    np.testing.assert_allclose(summary.mean, exposure * fitted.predict(X))
    np.testing.assert_allclose(fitted.predict_draws(X, exposure=exposure).mean(0), summary.mean)
    np.testing.assert_allclose(members["linear"], exposure * fitted.predict_members(X)["linear"])


def test_quantiles_lie_in_the_support_and_hold_in_each_fifth(fitted):
    X, counts, costs, exposure, _ = claims(6000, seed=1)
    y = counts if fitted.family_.is_discrete else costs
    quantiles = fitted.predict_quantiles(X, [0.05, 0.5, 0.95], exposure=exposure)
    assert (np.diff(quantiles, prepend=0) >= 0).all()
    assert (quantiles % 1 == 0).all() == fitted.family_.is_discrete
    assert (quantiles[:, 0] == 0).mean() > 0.8
    mean = fitted.predict(X, exposure=exposure)
    assert min(by_fifth((quantiles[:, 0] <= y) & (y <= quantiles[:, 2]), mean)) > 0.87
    assert min(by_fifth(y >= quantiles[:, 2], mean)) > 0.02
    total = fitted.predict_uncertainty(X, exposure=exposure)["total"]
    assert np.mean((y - mean) ** 2) == pytest.approx(total.mean(), rel=0.35)


def test_the_value_of_information_is_in_deviance_and_nothing_is_negative(fitted):
    X = claims(300, seed=1)[0]
    imputer, gappy = MICE(2, 2, random_state=0).fit(X), X[:30].assign(a=np.nan, c=np.nan)
    found = gap_information(fitted, imputer, gappy)
    assert (found.cells["a"] > 5 * found.cells["c"]).all()
    assert (found.cells["c"] >= 0).all()
    assert found.rows["share"].between(0.05, 0.8).all()
    collected = predict_collected(fitted, imputer, gappy, X[:30], kept=1)
    assert np.corrcoef(np.log(collected), np.log(fitted.predict(X[:30])))[0, 1] > 0.95


@pytest.mark.parametrize("family", [Count(), NonNegative()])
def test_the_information_gain_is_the_fall_in_expected_deviance(family):
    rng = np.random.default_rng(0)
    means = np.array([0.5, 1, 4])[:, None, None]
    truth = rng.choice(means.ravel(), 200_000)
    y = rng.poisson(truth)
    fall = family.row_loss(np.full((len(y), 1), means.mean()), y) - family.row_loss(
        truth[:, None], y
    )
    assert family.information_gain(means) == pytest.approx(fall.mean(), rel=0.02)


@pytest.mark.parametrize(("family", "power"), [("count", 1), ("nonnegative", 1.5)])
def test_the_linear_member_equals_scikit_learns_with_an_offset(family, power):
    X, y, _, exposure, _ = claims(500)
    model = LinearRegressor(family=family, random_state=0).fit(X, y, exposure=exposure)
    rates, weights, logs = y / exposure / model.centre_, exposure ** (2 - power), []
    for fit in model.fits_:
        terms = fit.encoding.transform(X)
        theirs = TweedieRegressor(power=power, alpha=fit.penalty / len(y), tol=1e-9)
        logs.append(np.log(theirs.fit(terms, rates, weights).predict(terms)))
    np.testing.assert_allclose(
        model.predict(X), model.centre_ * np.exp(np.mean(logs, 0)), rtol=0.01
    )


def test_other_libraries_members_learn_rates_and_cannot_make_them_negative():
    X, y, _, exposure, rate = claims(2000)
    members = {"line": LinearRegression(), "near": KNeighborsRegressor(40)}
    model = StackedRegressor(members, random_state=0).fit(X, y, exposure=100 * exposure)
    assert model.members_["line"].predict(X).min() < 0 < model.predict_draws(X).min()
    for own in (model.predict(X), *model.predict_members(X).values()):
        assert own.min() >= 0
        assert 100 * own.mean() == pytest.approx(rate.mean(), rel=0.1)


def test_members_get_the_stacks_family_unless_they_have_their_own():
    X, y, _, exposure, _ = claims(200)
    members = {"inner": make_pipeline(LinearRegressor()), "own": LinearRegressor(family="normal")}
    model = StackedRegressor(members, family="nonnegative").fit(X, y, exposure=exposure)
    assert model.members_["inner"][-1].family_.name == "nonnegative"
    assert model.members_["own"].family_.name == "continuous"
    assert members["inner"][-1].family == "auto"


@pytest.mark.parametrize("y", [[0] * 39 + [3], [0] * 39 + [2.5], [1, 0, 4], [2.5], [3] * 40])
def test_tiny_and_lopsided_targets_get_finite_quantiles(y):
    X, family = np.arange(len(y))[:, None], "count" if isinstance(y[-1], int) else "nonnegative"
    quantiles = quick(family=family).fit(X, y).predict_quantiles(X, [0.001, 0.5, 0.999])
    assert (np.isfinite(quantiles) & (quantiles >= 0)).all()


@pytest.mark.parametrize("noise", [stats.norm(), stats.t(3)], ids=["normal", "heavy tails"])
def test_intervals_hold_in_each_fifth_of_the_noise(noise):
    X = np.random.default_rng(0).normal(size=(12_000, 4))
    y = 3 * X[:, 0] + np.exp(0.8 * X[:, 1]) * noise.rvs(len(X), random_state=0)
    mean, lower, upper, _ = quick().fit(X[:2000], y[:2000]).predict_summary(X[2000:])
    inside = (lower <= y[2000:]) & (y[2000:] <= upper)
    for key in (mean, X[2000:, 1]):
        np.testing.assert_allclose(by_fifth(inside, key), 0.9, atol=0.05)
    assert ((lower < mean) & (mean < upper)).all()


@pytest.mark.parametrize("wild", [9999, -9999, 70])
def test_a_wild_value_is_named_and_does_not_move_the_fit(wild):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = 100 + X @ [5, 3, 0] + rng.normal(size=200)
    clean = quick().fit(np.delete(X, 7, axis=0), np.delete(y, 7))
    y[7] = wild
    with pytest.warns(UserWarning, match=f"{wild}.* 1 of 200 rows"):
        model = quick().fit(X, y)
    np.testing.assert_array_equal(model.predict(X), clean.predict(X))
    assert wild_rows(X, y).tolist() == [7]
    assert not np.allclose(quick(outliers="keep").fit(X, y).predict(X), clean.predict(X))


@pytest.mark.parametrize(
    "costs", [stats.lognorm(2), stats.pareto(1.2), stats.t(2), stats.nbinom(0.1, 0.05)]
)
def test_honest_large_values_are_not_wild(costs):
    drawn = costs.rvs((200, 500), random_state=0) * (np.arange(500) % 4 == 0)
    assert sum(len(wild_rows(np.zeros((500, 1)), y)) > 0 for y in drawn) <= 2


def test_a_kind_of_row_is_not_wild_and_nor_is_a_small_count():
    total_losses = np.append(np.random.default_rng(0).gamma(2, size=2000), [1e4] * 8)
    for y in (total_losses, np.repeat([0, 1, 5], [900, 99, 1])):
        assert not len(wild_rows(np.zeros((len(y), 1)), y))


def test_a_value_that_a_column_or_the_exposure_explains_is_not_wild():
    size = np.append(np.random.default_rng(0).uniform(1, 2, 298), [500, 600])
    y, none = size * np.random.default_rng(1).uniform(9, 11, 300), np.zeros((300, 1))
    assert wild_rows(none, y).tolist() == [298, 299]
    assert not len(wild_rows(size[:, None], y))
    assert not len(wild_rows(pd.DataFrame({"kind": np.where(size > 9, "firm", "home")}), y))
    assert not len(wild_rows(none, y, exposure=size))


@pytest.mark.parametrize("as_dates", [False, True])
def test_a_plain_trend_continues_and_intervals_widen(as_dates):
    rng = np.random.default_rng(0)
    t, z = np.arange(600), rng.normal(size=600)
    y = 0.5 * t + 10 * np.sin(2 * z) + rng.normal(scale=3, size=600)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(t, "D")
    X = pd.DataFrame({"t": days if as_dates else t, "z": z})
    model = REGRESSORS["stack"]().fit(X[:500], y[:500])
    (mean, lower, upper, _), members = model.predict_with_members(X[500:])
    assert ((lower <= y[500:]) & (y[500:] <= upper)).mean() >= 0.8
    assert np.sqrt(np.mean((mean - y[500:]) ** 2)) < 8  # a level forecast has 29
    assert (upper - lower)[-20:].mean() > 1.5 * (upper - lower)[:20].mean()
    np.testing.assert_allclose(mean, model.predict(X[500:]))
    np.testing.assert_allclose(mean, model.predict_draws(X[500:]).mean(axis=0))
    np.testing.assert_allclose(members["linear"], model.members_["linear"].predict(X[500:]))


def test_a_member_may_refuse_the_rows_on_which_trends_are_tried():
    start = np.arange(100.0)
    X = pd.DataFrame({"start": start, "end": start + 1 + start % 7})
    log_length = FunctionTransformer(lambda X: np.log((X["end"] - X["start"]).to_frame()))
    model = StackedRegressor({"m": make_pipeline(log_length, LinearRegression())}, family="normal")
    with np.errstate(all="ignore"):
        assert model.fit(X, np.log1p(start % 7)).score(X, np.log1p(start % 7)) > 0.99


def test_a_wave_is_not_continued_but_its_intervals_widen():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, (500, 1))
    model = quick().fit(x, 5 * np.sin(x[:, 0]) + rng.normal(size=500))
    mean, lower, upper, _ = model.predict_summary([[9.9], [14]])
    assert mean[1] == pytest.approx(mean[0], abs=1)
    assert upper[1] - lower[1] > 3 * (upper[0] - lower[0])
