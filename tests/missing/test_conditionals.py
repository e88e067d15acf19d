"""Each conditional method against a closed form, another library or the law that made the data."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import softmax

from gapwood import MICE
from gapwood.missing import chain
from gapwood.missing.conditionals import METHODS
from gapwood.missing.conditionals.base import ColumnVisit
from gapwood.missing.conditionals.pmm import Matching
from gapwood.missing.design import INTERCEPT, NUMBER, Design
from gapwood.missing.noise import RowNoise, row_keys
from gapwood.missing.profile import profile_column
from gapwood.missing.support import Support
from gapwood.table.columns import Column


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def design(X):
    terms = np.array([INTERCEPT, *((j, NUMBER, 0, 1) for j in range(X.shape[1]))])
    return Design(np.ascontiguousarray(X.T), np.arange(len(X), dtype=np.uint32), terms)


def draws(method, X, y, count, rng, strength=1e-6):
    profile, _ = profile_column(0, Column("y", "number"), y)
    return [
        METHODS[method].fit(ColumnVisit(design(X), y, profile, strength), rng) for _ in range(count)
    ]


def assert_posterior(sample, mean, covariance):
    white = np.linalg.solve(np.linalg.cholesky(covariance), (np.array(sample) - mean).T)
    assert np.abs(white.mean(axis=1)).max() < 0.15
    assert np.cov(white) == pytest.approx(np.eye(len(mean)), abs=0.16)


def fills(method, x, y, **settings):
    """The fills of the first half of y, and their imputer."""
    half = len(y) // 2
    gappy = pd.DataFrame({"x": x, "y": pd.Series(y).mask(np.arange(len(y)) < half)})
    imputer = MICE(1, 3, {"y": method}, random_state=0, **settings)
    return imputer.fit_draw(gappy)[0]["y"].to_numpy()[:half], imputer


def test_norm_draws_from_the_exact_posterior(rng):
    X = rng.normal(size=(20, 2))
    y = 5 + X @ [2, -1] + 3 * rng.normal(size=20)
    fit, models = sm.OLS(y, sm.add_constant(X)).fit(), draws("norm", X, y, 3000, rng)
    assert_posterior([m.coefficients for m in models], fit.params, fit.cov_params() * 17 / 15)
    assert stats.kstest([fit.ssr / m.sd**2 for m in models], stats.chi2(17).cdf).pvalue > 0.01


def test_polytomous_draws_match_statsmodels(rng):
    X = rng.normal(size=(1500, 2))
    y = (X @ [[0, 1, -1], [0, 0.5, 1]] + [1, 0, 0] + rng.gumbel(size=(1500, 3))).argmax(axis=1)
    fit = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0)
    sample = [m.coefficients.ravel() for m in draws("polytomous", X, 1.0 * y, 800, rng)]
    assert_posterior(sample, fit.params.T.ravel(), fit.cov_params())


def test_poisson_draws_match_statsmodels(rng):
    X = rng.normal(size=(400, 2))
    y = 1.0 * rng.poisson(np.exp(1 + X @ [0.5, -0.3]))
    fit = sm.Poisson(y, sm.add_constant(X)).fit(disp=0)
    sample = [m.coefficients for m in draws("poisson", X, y, 800, rng)]
    assert_posterior(sample, fit.params, fit.cov_params())


@pytest.mark.parametrize("edges", [[0], [-0.5, 0.5]])
def test_separation_is_followed_rather_than_fatal(rng, edges):
    x = rng.normal(size=400)
    y = np.array(list("abc"))[np.digitize(x, edges)]
    assert (fills("auto", x, y)[0] == y[:200]).mean() > 0.75


def test_rare_classes_stay_rare(rng):
    gappy = pd.DataFrame(rng.random((600, 12)) < 0.2)
    gappy["y"] = ["common"] * 194 + ["rare", "scarce"] * 3 + [None] * 400
    tables = MICE(40, 1, for_new_rows=False, random_state=0).fit_draw(gappy)
    assert 0.02 < np.mean([table["y"][200:] != "common" for table in tables]) < 0.06


@pytest.mark.parametrize("method", ["polytomous", "discriminant"])
def test_class_probabilities_are_those_of_bayes_rule(rng, method):
    y = rng.choice(3, 40_000, p=[0.5, 0.3, 0.2])
    x = y + rng.normal(size=len(y))
    x[:20_000] = 1.5
    exact = softmax(np.log([0.5, 0.3, 0.2]) - (1.5 - np.arange(3)) ** 2 / 2)
    shares = np.bincount(fills(method, x, y)[0].astype(int)) / 20_000
    assert shares == pytest.approx(exact, abs=0.02)


LAWS = {
    "norm": stats.norm(),
    "student": stats.t(3),
    "skew_normal": stats.skewnorm(5),
    "empirical": stats.expon(),
}


@pytest.mark.parametrize("family", LAWS)
def test_residuals_follow_their_law_and_adaptive_finds_it(rng, family):
    x = rng.normal(size=8000)
    y = 2 * x + LAWS[family].rvs(8000, random_state=rng)
    for method in (family, "local", "pmm", "adaptive"):
        values, imputer = fills(method, x, y)
        assert stats.kstest(values - 2 * x[:4000], LAWS[family].cdf).statistic < 0.05
    assert imputer.families_ == {"y": [[family] * 3]}


def test_student_ignores_outliers(rng):
    x = rng.normal(size=600)
    y = x + 0.1 * rng.normal(size=600) + 50 * (np.arange(600) % 50 == 0)
    assert np.median(np.abs(fills("student", x, y)[0] - x[:300])) < 0.2


def test_rank_recovers_a_monotone_transform(rng):
    x = rng.normal(size=4000)
    values = fills("rank", x, np.exp(2 * (x + 0.5 * rng.normal(size=4000))))[0]
    assert stats.kstest(np.log(values) / 2 - x[:2000], stats.norm(0, 0.5).cdf).statistic < 0.05


def test_pmm_takes_each_of_the_five_nearest_equally(rng):
    predictions = np.sort(rng.normal(size=40))
    model = Matching(np.array([0.0, 1.0]), predictions, np.arange(40.0))
    for target in (-9.0, 0.3, predictions[7], 9.0):
        donors, counts = np.unique(
            model.draw(design(np.full((5000, 1), target)), rng), return_counts=True
        )
        assert set(donors) == set(np.abs(predictions - target).argsort()[:5])
        assert counts == pytest.approx(1000, rel=0.12)


@pytest.mark.parametrize("method", ["pmm", "local"])
def test_tied_predictions_use_all_their_donors(rng, method):
    group = rng.integers(0, 2, 4000)
    y = 5 * group + rng.normal(size=4000)
    order = np.append(np.arange(2000), 2000 + y[2000:].argsort())
    values = fills(method, group[order], y[order])[0]
    assert stats.kstest(values - 5 * group[:2000], "norm").statistic < 0.06


def test_default_keeps_a_spike_at_zero(rng):
    x = rng.normal(size=3000)
    y = np.maximum(x + rng.normal(size=3000), 0)
    assert np.mean(fills("auto", x, y)[0] == 0) == pytest.approx(0.5, abs=0.04)


def test_rounding_and_clipping_keep_the_mean(rng):
    for support in (Support(0, 9, 1.0), Support(0, 9, listed=(0.0, 2.0, 9.0))):
        values = support.conform(np.full(50_000, 2.3), rng.random(50_000))
        assert values.mean() == pytest.approx(2.3, abs=0.02)
    values, support = rng.normal(size=5000), Support(-9.0, 1.5, reaches=(0.0, 2.0))
    mean = values.mean()
    support.share_excess(values)
    assert support.conform(values).mean() == pytest.approx(mean, abs=2e-3)


def test_the_updated_cross_products_equal_those_from_the_rows(rng, monkeypatch):
    whole = pd.DataFrame(rng.normal(size=(5000, 3)) + rng.normal(size=(5000, 1)))
    whole["text"] = np.array(list("abc"))[np.digitize(whole[0] + rng.normal(size=5000), [0, 1])]
    gappy = whole.mask(rng.random(whole.shape) < [0.1, 0.2, 0.7, 0.2])
    updated = MICE(1, 4, "norm", random_state=0).fit_draw(gappy)[0]
    monkeypatch.setattr(chain, "_LEAST_SHARED_ROWS", 10**9)
    pd.testing.assert_frame_equal(updated, MICE(1, 4, "norm", random_state=0).fit_draw(gappy)[0])


def test_row_noise_is_uniform_and_independent():
    keys = row_keys(np.arange(20_000.0)[None], seed=1)
    first = RowNoise(keys, 0)
    sets = np.array([first.random(0), first.random(0), RowNoise(keys, 1).random(0)])
    assert stats.kstest(sets.ravel(), "uniform").pvalue > 0.01
    assert np.corrcoef([*sets, np.roll(sets[0], 1)]) == pytest.approx(np.eye(4), abs=0.03)
    assert len(set(row_keys(np.array([[0.0, -0.0], [np.nan, -np.nan]]), seed=1))) == 1
