"""Imputation under an analysis, against numerical integration and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit

from gapwood import MICE
from gapwood.missing.regression import Sample, draw_fit


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def chain(family, data, rng, count=400):
    fits = [None]
    for _ in range(count):
        fits.append(draw_fit(family, data, fits[-1], rng))
    return fits[1:]


def assert_posterior(sample, mean, sds):
    assert np.abs((np.mean(sample, axis=0) - mean) / sds).max() < 0.3
    assert np.std(sample, axis=0) == pytest.approx(np.asarray(sds), rel=0.2)


@pytest.mark.parametrize("family", ["linear", "logistic", "poisson", "cox"])
def test_draws_of_a_regression_match_statsmodels(family, rng):
    year = rng.uniform(1990, 2020, 800)
    X = np.column_stack([np.ones(800), year, year**2, rng.normal(size=800)])
    predictor, offsets = ((year - 2005) / 15) ** 2 + X[:, 3] / 2, np.zeros(800)
    if family == "cox":
        times = np.ceil(10 * rng.exponential(np.exp(-predictor)))
        X, times, y = X[times.argsort()], np.sort(times), 1.0 * (rng.random(800) < 0.7)
        fit = sm.PHReg(times, X[:, 1:] - X[:, 1:].mean(axis=0), y, ties="breslow").fit()
        data = Sample(X.T, y, offsets, times=times)
    else:
        if family == "poisson":
            offsets = rng.normal(size=800)
            y, law = rng.poisson(np.exp(predictor + offsets)), sm.families.Poisson()
        elif family == "logistic":
            y, law = rng.random(800) < expit(predictor), sm.families.Binomial()
        else:
            y, law = predictor + rng.normal(size=800), sm.families.Gaussian()
        fit, data = sm.GLM(1.0 * y, X, law, offsets).fit(), Sample(X.T, 1.0 * y, offsets)
    sample = [draw.coefficients[-3:] for draw in chain(family, data, rng, 200)]
    assert_posterior(sample, fit.params[-3:], fit.bse[-3:])


def test_linear_random_intercepts_match_statsmodels(rng):
    groups = rng.integers(0, 80, 500)
    X = np.column_stack([np.ones(500), rng.normal(size=500), rng.normal(size=80)[groups]])
    y = X @ [3, 1, -1] + 2 * rng.normal(size=80)[groups] + rng.normal(size=500)
    fit = sm.MixedLM(y, X, groups).fit()
    draws = chain("linear", Sample(X.T, y, np.zeros(500), groups, 80), rng)
    assert_posterior([draw.coefficients for draw in draws], fit.fe_params, fit.bse_fe)
    assert np.median([d.effect_sd**2 for d in draws]) == pytest.approx(fit.cov_re[0, 0], rel=0.06)


def test_logistic_random_intercepts_match_quadrature(rng):
    groups = np.repeat(np.arange(150), 4)
    y = 1.0 * (rng.random(600) < expit(-0.5 + 1.5 * rng.normal(size=150)[groups]))
    means, sds = np.meshgrid(np.linspace(-1.5, 0.5, 41), np.linspace(0.5, 3, 41))
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    chances = expit(means[..., None] + sds[..., None] * nodes)
    sums = np.bincount(groups, y)
    logs = sum(
        (sums == k).sum() * np.log(stats.binom.pmf(k, 4, chances) @ weights) for k in range(5)
    )
    posterior = np.exp(logs - logs.max() - sds**2 / 12.5).ravel()
    grid = np.array([means.ravel(), sds.ravel()])
    draws = chain("logistic", Sample(np.ones((1, 600)), y, np.zeros(600), groups, 150), rng, 300)
    assert_posterior(
        [(draw.coefficients[0], draw.effect_sd) for draw in draws],
        np.average(grid, axis=1, weights=posterior),
        np.sqrt(np.cov(grid, aweights=posterior).diagonal()),
    )


CASES = {
    "y ~ x * z + I(x**2)": lambda x, z: stats.norm(x + x * z + x**2 / 2, 0.5),
    "y ~ x * z": lambda x, z: stats.bernoulli(expit(x + 2 * x * z)),
    "Poisson(y) ~ x * z": lambda x, z: stats.poisson(np.exp(x / 2 + x * z / 2)),
    "Surv(y, died) ~ x * z": lambda x, z: stats.expon(scale=np.exp(-x - x * z)),
    "log(y) ~ bs(x, df=7) + z": lambda x, z: stats.lognorm(0.5, scale=np.exp(np.sin(2 * x) + z)),
}


@pytest.mark.parametrize("analysis", CASES)
def test_a_covariate_gets_its_exact_conditional(analysis, rng):
    n, law = 3000, CASES[analysis]
    z = 1.0 * (rng.random(n) < 0.5)
    x = z / 2 + rng.normal(size=n)
    y = 1.0 * law(x, z).rvs(random_state=rng)
    gaps = rng.random(n) < stats.rankdata(y) / n * 0.6
    X = pd.DataFrame({"y": y, "x": np.where(gaps, np.nan, x), "z": z, "died": 1})
    X["other"] = rng.normal(size=n)  # equal new rows would get equal draws
    imputer = MICE(1, analysis=analysis, random_state=0)
    tables = [*imputer.fit_draw(X), *imputer.draw(X)]

    grid = np.linspace(-5, 5.5, 700)[:, None]
    given = law(grid, z[gaps])
    likelihood = given.pmf(y[gaps]) if hasattr(given.dist, "pmf") else given.pdf(y[gaps])
    posterior = likelihood * stats.norm.pdf(grid, z[gaps] / 2)
    posterior /= posterior.sum(axis=0)
    for table in tables:
        levels = (posterior * (grid < table["x"][gaps].to_numpy())).sum(axis=0)
        for part in (z[gaps] == 0, z[gaps] == 1):
            assert stats.kstest(levels[part], "uniform").statistic < 0.11
    errors = imputer.transform(X)["x"][gaps] - (posterior * grid).sum(axis=0)
    assert errors.abs().mean() < 0.15


def estimates(tables, formula):
    return pd.concat([smf.ols(formula, table).fit().params for table in tables], axis=1).mean(
        axis=1
    )


def test_classes_an_incomplete_outcome_and_an_auxiliary_among_many_columns(rng):
    n = 600
    X = pd.DataFrame(rng.normal(size=(n, 700))).add_prefix("noise")
    x, g = rng.normal(size=n), rng.choice(list("abc"), n)
    y = x * pd.Series(g).map({"a": 0, "b": 1, "c": -1}) + rng.normal(size=n) / 2
    whole = pd.DataFrame({"y": y, "x": x, "g": g})
    X = X.join(whole.mask(rng.random((n, 3)) < 0.2)).assign(proxy=x + rng.normal(size=n) / 2)
    imputer = MICE(4, analysis="y ~ x * g", for_new_rows=False, random_state=0)
    found = estimates([table[list(whole)] for table in imputer.fit_draw(X)], "y ~ x * g")
    assert found.to_numpy() == pytest.approx(estimates([whole], "y ~ x * g"), abs=0.11)
    assert {"y", "g", "proxy"} <= set(imputer.predictors_["x"])
    assert len(imputer.predictors_["x"]) < 8


@pytest.mark.parametrize("is_stated", [True, False])
@pytest.mark.parametrize("formula", ["y ~ skewed + z", "y ~ x * z", "y ~ x + I(x**2)"])
def test_the_analysis_is_unbiased_whether_or_not_it_is_stated(formula, is_stated, rng):
    n = 5000
    whole = pd.DataFrame({"x": rng.normal(size=n), "z": 1.0 * (rng.random(n) < 0.5), "y": 0.0})
    whole["skewed"] = rng.lognormal(0, 0.8, n)
    whole["y"] = smf.ols(formula, whole).exog.sum(axis=1) / 2 + rng.normal(size=n)
    X, gaps = whole.copy(), rng.random(n) < expit(stats.zscore(whole["y"]) - 1)
    X.loc[gaps, "skewed" if "skewed" in formula else "x"] = np.nan
    imputer = MICE(3, analysis=formula if is_stated else None, for_new_rows=False, random_state=0)
    found = estimates(imputer.fit_draw(X), formula)
    assert found.to_numpy() == pytest.approx(estimates([whole], formula), abs=0.045)
    assert list(imputer.nonlinear_) == ["y"]


def test_a_shift_is_applied_once(rng):
    x = rng.normal(size=2000)
    X = pd.DataFrame(
        {"x": pd.Series(x).mask(np.arange(2000) < 800), "y": x + rng.normal(size=2000)}
    )
    imputer = MICE(1, analysis="y ~ x", delta={"x": 2.0}, random_state=0)
    for table in (*imputer.fit_draw(X), *imputer.draw(X)):
        assert (table["x"] - x)[:800].mean() == pytest.approx(2, abs=0.15)


def test_ordered_classes_follow_their_order(rng):
    x, levels = rng.normal(size=3000), ["never", "seldom", "often", "always"]
    logits = np.outer(x, np.arange(4)) + np.array([0, 1, 0.5, -1])
    codes = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    answer = pd.Series(pd.Categorical.from_codes(codes, levels, ordered=True))
    imputer = MICE(2, 2, random_state=0).fit(pd.DataFrame({"x": x, "answer": answer.mask(x > 1)}))
    drawn = imputer.draw_cells(pd.DataFrame({"x": [1.5], "answer": [None]}), 2000)[1]
    shares = [np.mean(drawn == sorted(levels).index(level)) for level in levels]
    odds = np.exp(1.5 * np.arange(4) + np.array([0, 1, 0.5, -1]))
    assert shares == pytest.approx(odds / odds.sum(), abs=0.06)
