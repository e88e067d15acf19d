"""Weights in the ensembles, in their members and in the forests."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from contract import expected, table_for
from quick_models import CLASSIFIERS, REGRESSORS
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gapwood import (
    ModelAveragingClassifier,
    ProximityForestClassifier,
    SoftVoteClassifier,
    StackedClassifier,
    StackedRegressor,
)
from gapwood.core.outcomes import Classes, Continuous
from gapwood.core.target import Target
from gapwood.ensemble.boosting import BoostedClassifier
from gapwood.ensemble.linear import LinearClassifier, LinearRegressor
from gapwood.ensemble.weights import stack


def undersampled(seed=0):
    """Every event and a fifth of the other rows, their weights, and new rows of the population."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(25_000, 3))
    y = rng.random(len(X)) < expit(-2.5 + X[:, 0] + (X[:, 1] > 0))
    kept = y | (np.arange(len(y)) % 5 == 0)
    weights = np.where(y, 1.0, 5.0)[kept]
    return X[kept], y[kept], weights, rng.normal(size=X.shape), y.mean()


@pytest.mark.parametrize(
    "make",
    [
        CLASSIFIERS["stack"],
        partial(CLASSIFIERS["forest"], n_trees=50),
        partial(BoostedClassifier, random_state=0),
        partial(LinearClassifier, random_state=0),
        partial(SoftVoteClassifier, {"takes no weights": KNeighborsClassifier(25)}),
        partial(ModelAveragingClassifier, {"line": LogisticRegression()}),
    ],
    ids=["stack", "forest", "boosting", "linear", "resampled", "averaging"],
)
def test_undersampled_rows_with_their_weights_give_the_populations_rate(make):
    X, y, weights, population, rate = undersampled()
    model = make().fit(X, y, sample_weight=weights)
    assert model.predict_proba(population)[:, 1].mean() == pytest.approx(rate, rel=0.05)


@pytest.mark.parametrize(
    "make",
    [
        *(kind[name] for kind in (CLASSIFIERS, REGRESSORS) for name in ("stack", "forest")),
        partial(ProximityForestClassifier, n_trees=10, n_rounds=1, random_state=0),
    ],
)
def test_scale_changes_nothing_and_a_row_of_weight_0_is_absent(make):
    X, y = table_for(make(), 150)
    weights = np.random.default_rng(0).choice([0, 1, 2, 7], len(y))
    kept = weights > 0
    scaled = make().fit(X, y, sample_weight=weights / 300)
    absent = make().fit(X[kept], y[kept], sample_weight=weights[kept])
    np.testing.assert_array_equal(expected(scaled, X), expected(absent, X))


def test_weights_reach_every_step_of_a_pipeline():
    X, y, weights, _, _ = undersampled()
    member = make_pipeline(StandardScaler(), make_pipeline(LogisticRegression()))
    fitted = StackedClassifier({"m": member}).fit(X, y, sample_weight=weights).members_["m"]
    np.testing.assert_allclose(fitted[0].mean_, np.average(X, axis=0, weights=weights), atol=1e-6)
    alone = LogisticRegression().fit(fitted[0].transform(X), y, weights / weights.mean())
    np.testing.assert_allclose(fitted[1][0].intercept_, alone.intercept_, atol=1e-4)


def test_a_resampled_member_keeps_a_class_of_next_to_no_weight():
    X, y = np.arange(30.0)[:, None], np.arange(30) // 10
    model = SoftVoteClassifier({"near": KNeighborsClassifier(1)})
    model.fit(X, y, sample_weight=np.where(y == 1, 1e-9, 1))
    assert model.predict_proba(X).shape == (30, 3)


@pytest.mark.parametrize("family", [Classes.of([0, 1, 2]), Continuous()])
def test_the_pool_counts_a_weight_as_so_many_copies(family):
    rng = np.random.default_rng(0)
    y, copies = rng.integers(3, size=500), rng.integers(1, 4, 500)
    scores = rng.normal(size=(2, 500, 3)) + np.eye(3)[y]
    held_out = softmax(scores, axis=2) if family.n_outputs > 1 else scores[..., :1]
    rows = np.repeat(np.arange(500), copies)
    weighted = stack(held_out, Target(family, y, weights=1.0 * copies))
    copied = stack(held_out[:, rows], Target(family, y[rows]))
    np.testing.assert_allclose(weighted.weights, copied.weights, atol=1e-6)
    np.testing.assert_allclose(weighted.shift, copied.shift, atol=1e-6)


@pytest.mark.parametrize("n_columns", [3, 90])
def test_the_weighted_linear_member_equals_scikit_learns(n_columns):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(60, n_columns)), rng.uniform(0.2, 3, 60)
    y = X.sum(axis=1) + rng.normal(size=60)
    model = LinearRegressor(random_state=0).fit(X, y, sample_weight=weights)
    weights *= weights.sum() / np.square(weights).sum()
    both = [(fit.penalty, fit.encoding.transform(X)) for fit in model.fits_]
    theirs = [Ridge(penalty).fit(terms, y, weights).predict(terms) for penalty, terms in both]
    np.testing.assert_allclose(model.predict(X), np.mean(theirs, axis=0), atol=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        partial(StackedRegressor, {"line": LinearRegressor()}, random_state=0),
        partial(REGRESSORS["forest"], n_trees=50),
    ],
)
def test_intervals_are_those_of_the_weighted_population(make):
    rng = np.random.default_rng(0)
    noise, X = rng.normal(size=12_000), pd.DataFrame({"x": rng.random(12_000)})
    y, is_far = X["x"] + noise, abs(noise) > 1.5
    kept = is_far | (np.arange(len(y)) % 5 == 0)
    model = make().fit(X[kept], y[kept], sample_weight=np.where(is_far, 1, 5)[kept])
    lower, upper = model.predict_interval(X[~kept][:500], 0.8)
    assert np.mean(upper - lower) == pytest.approx(2 * 1.28, rel=0.12)
