from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr, softmax

from gapwood import BARTClassifier, BARTRegressor
from gapwood.datasets.sparse import sparse_regression

# Friedman's function with noise of sd 2. The columns mean, sd and risk are from dbarts 0.9-33,
# fitted to the first 400 rows: bart(ntree = 50, power = 1.5, nchain = 8, nskip = 2000,
# ndpost = 2000), with y and with event as the outcome.
DBARTS = pd.read_csv(Path(__file__).with_name("dbarts.csv"))
PLAIN = {"soft": False, "sparse": False, "n_chains": 8, "random_state": 0}
QUICK = {"n_trees": 20, "n_chains": 2, "random_state": 0}


def test_hard_splits_agree_with_dbarts_on_a_continuous_target():
    X, y, new = DBARTS.iloc[:, :6], DBARTS["y"][:400], DBARTS[400:]
    # dbarts puts the range of y at four prior standard deviations.
    model = BARTRegressor(prior_sd=np.ptp(y) / 4 / y.std(), **PLAIN).fit(X[:400], y)
    draws = model.predict_draws(X[400:])
    assert np.sqrt(np.mean((draws.mean(axis=0) - new["mean"]) ** 2)) < 0.3 * new["sd"].mean()
    assert draws.std(axis=0).mean() == pytest.approx(new["sd"].mean(), rel=0.1)


def test_hard_splits_agree_with_dbarts_on_risks():
    X = DBARTS.iloc[:, :6]
    model = BARTClassifier(prior_sd=1.5, **PLAIN).fit(X[:400], DBARTS["event"][:400])
    assert np.abs(model.predict_proba(X[400:])[:, 1] - DBARTS["risk"][400:]).mean() < 0.02


def test_defaults_find_the_few_true_columns_among_a_thousand():
    X, y = sparse_regression(1200, random_state=0)
    model = BARTRegressor(random_state=0).fit(X[:200], y[:200])
    assert np.sqrt(np.mean((model.predict(X[200:]) - y[200:]) ** 2)) < 1.25
    assert (model.importance_["inclusion"][:4] > 0.9).all()
    assert model.feature_importances_[:5].sum() > 0.9
    kept = model.traces_.query("phase == 'sampling'")
    assert kept["noise_sd"].mean() == pytest.approx(1, abs=0.2)


def test_intervals_follow_skewed_noise():
    rng = np.random.default_rng(0)
    x = rng.random((2000, 1))
    model = BARTRegressor(**QUICK).fit(x, 3 * x[:, 0] + rng.exponential(size=2000))
    lower, upper = model.predict_interval([[0.5]], 0.9)
    assert (lower[0], upper[0]) == pytest.approx(1.5 - np.log([0.95, 0.05]), abs=0.2)
    assert model.predict_uncertainty(x)["aleatoric"].mean() == pytest.approx(1, abs=0.15)
    assert np.mean(model.predict(x) - 3 * x[:, 0]) == pytest.approx(1, abs=0.05)


def test_risks_match_a_known_probit_far_into_its_tail():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (6000, 1))
    model = BARTClassifier(**QUICK).fit(x, rng.random(6000) < ndtr(x[:, 0] - 1.5))
    grid = np.linspace(-0.8, 0.8, 5)
    np.testing.assert_allclose(
        model.predict_proba(grid[:, None])[:, 1], ndtr(grid - 1.5), 0.15, 0.008
    )


def test_several_classes_get_their_true_probabilities():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (4000, 1))
    truth = softmax(x * [0, 2, -2, 1] + [-1, 0, 1, 0.5], axis=1)
    y = (rng.random((4000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    model = BARTClassifier(**QUICK).fit(x, y)
    assert np.abs(model.predict_proba(x) - truth).mean() < 0.015
    assert model.convergence(x).loc["prediction_median", "rhat"] < 1.1


@pytest.mark.parametrize(
    "setting",
    [{"n_trees": 0}, {"n_draws": 10**9}, {"soft": "yes"}, {"sparse": 1}, {"prior_sd": 0}],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        BARTRegressor(**setting).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("n_rows", [3000, 70_000])  # a long table's blocks share their memory
def test_weights_choose_between_two_populations(n_rows):
    rng = np.random.default_rng(0)
    x, is_first = rng.uniform(-1, 1, (n_rows, 1)), rng.random(n_rows) < 0.5
    y = np.where(is_first, x[:, 0], -x[:, 0]) + rng.normal(size=n_rows) / 2
    weights, grid = np.where(is_first, 4.0, 1.0), np.array([[-0.7], [0.7]])
    short = {"n_trees": 10, "n_chains": 1, "n_burn": 100, "n_draws": 60, "thin": 1}
    settings = short | {"random_state": 0}
    mean = BARTRegressor(**settings).fit(x, y, sample_weight=weights).predict(grid)
    np.testing.assert_allclose(mean, 0.6 * grid[:, 0], atol=0.1)
    risk = BARTClassifier(**settings).fit(x, y > 0, sample_weight=weights).predict_proba(grid)
    np.testing.assert_allclose(risk[:, 1], 0.2 + 0.6 * ndtr(2 * grid[:, 0]), atol=0.05)


def test_undersampled_rows_with_their_weights_give_the_populations_risks():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40_000, 1))
    risk = ndtr(0.6 * x[:, 0] - 2.2)
    y = rng.random(len(x)) < risk
    kept = y | (rng.random(len(x)) < 0.04)
    model = BARTClassifier(**QUICK).fit(x[kept], y[kept], sample_weight=np.where(y, 1, 25)[kept])
    predicted = model.predict_proba(x[:5000])[:, 1]
    assert predicted.mean() == pytest.approx(risk[:5000].mean(), rel=0.06)
    assert np.median(np.abs(np.log(predicted / risk[:5000]))) < 0.15


def test_intervals_hold_high_risks_and_leave_the_overall_rate_alone():
    held, rates = [], []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(3000, 6))
        risk = expit(-2.5 + X[:, 0] + 0.4 * X[:, 1] ** 2 + 0.8 * X[:, 2] * (X[:, 3] > 0))
        y = rng.random(1000) < risk[:1000]
        mean, lower, upper, _ = BARTClassifier(**QUICK).fit(X[:1000], y).predict_summary(X)
        held += list(((lower[:, 1] <= risk) & (risk <= upper[:, 1]))[risk > 0.5])
        rates.append(mean[:1000, 1].mean() / y.mean())
    assert np.mean(held) > 0.83
    assert np.mean(rates) == pytest.approx(1, abs=0.02)
