import numpy as np
import pandas as pd
import pytest
from contract import loans, losses
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

import gapwood
from gapwood.ensemble import blocks
from gapwood.ensemble.blocks import solved_at_each
from gapwood.ensemble.boosting import BoostedRegressor
from gapwood.ensemble.kernel import KernelClassifier, KernelRegressor
from gapwood.ensemble.metric import Points, distances, gradients, matern
from gapwood.parallel import Progress

MATERN = Matern(3**0.5, "fixed", nu=1.5)


def points(n_rows=40, seed=0):
    rng = np.random.default_rng(seed)
    places = rng.normal(size=(n_rows, 3))
    y = np.sin(places[:, :2]) + rng.normal(size=(n_rows, 2)) / 5
    return Points(*(own.astype(np.float32) for own in (places, y, rng.uniform(0.5, 2, n_rows))))


def ridge(n_rows, seed=0):
    """A wave along one oblique direction, among idle columns."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 8))
    truth = np.sin(X[:, :4] @ [1, -1, 1, -1])
    return X, truth + rng.normal(size=n_rows) / 10, truth


def test_the_gradients_are_those_of_the_marginal_likelihood():
    rows = points()

    def loss(places, log_noise):
        covariance = MATERN(places) + np.diag(np.exp(log_noise) / rows.weights)
        spread = (rows.y * np.linalg.solve(covariance, rows.y)).sum()
        return (np.linalg.slogdet(covariance)[1] + len(places) * np.log(spread)) / 2

    by_place, by_noise = gradients(rows, 0.1)
    places, step = rows.places.astype(float), 1e-6
    here = loss(places, np.log(0.1))
    moves = step * np.eye(places.size).reshape(-1, *places.shape)
    slopes = [(loss(places + move, np.log(0.1)) - here) / step for move in moves]
    np.testing.assert_allclose(by_place.ravel(), slopes, atol=2e-3)
    assert by_noise == pytest.approx((loss(places, np.log(0.1) + step) - here) / step, abs=2e-3)


def test_a_block_is_scikit_learns_gaussian_process_and_its_landmarks_come_close():
    rows, new = points(300), points(seed=1).places
    process = GaussianProcessRegressor(MATERN, alpha=0.1 / rows.weights).fit(rows.places, rows.y)
    exact = blocks.exact_fits(rows, new, [0.1], 1000, Progress())[0]
    np.testing.assert_allclose(exact, process.predict(new), atol=1e-3)
    (cell,) = blocks.cells_of(rows.places, 1000)
    block = blocks.on_landmarks(rows, cell, 0.1, np.random.default_rng(0))
    assert np.abs(blocks.fitted_at((block,), new) - exact).mean() < 0.03


def test_no_landmark_is_a_row_or_next_to_one():
    places = points(300).places
    landmarks = blocks.blends(places, np.random.default_rng(0))
    apart, away = np.sort(cdist(places, places))[:, 1], cdist(places, landmarks).min(axis=1)
    assert away.min() > 1e-3
    assert np.median(away / apart) > 0.4


@pytest.mark.parametrize("block_rows", [2000, 250])
def test_it_finds_an_oblique_wave_that_boosting_cannot(block_rows):
    (X, y, _), (new, _, truth) = ridge(800), ridge(500, seed=1)
    model = KernelRegressor(block_rows=block_rows, random_state=0).fit(X, y)
    assert (len(model.blocks_) > 1) == (block_rows < 400)
    assert np.std(model.predict(new) - truth) < 0.15
    assert model.feature_importances_[:4].sum() > 0.9
    if len(model.blocks_) == 1:
        assert np.std(BoostedRegressor(random_state=0).fit(X, y).predict(new) - truth) > 0.3


@pytest.mark.parametrize(("kind", "table"), [(KernelClassifier, loans), (KernelRegressor, losses)])
def test_threads_other_rows_and_a_file_change_no_prediction(kind, table, tmp_path):
    X, y = table()[:2]
    one, two = (kind(random_state=0, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    gapwood.save(two, tmp_path / "model.gapwood")
    expected, outputs = one.family_.outputs(one, X), one.family_.outputs
    np.testing.assert_array_equal(outputs(gapwood.load(tmp_path / "model.gapwood"), X), expected)
    for row in 0, 7, len(X) - 1:
        np.testing.assert_array_equal(outputs(one, X.iloc[[row]]), expected[[row]])


def test_on_noise_it_stays_near_the_base_rate():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(900, 20)), rng.random(300) < 0.3
    risks = KernelClassifier(random_state=0).fit(X[:300], y).predict_proba(X[300:])[:, 1]
    assert np.abs(risks - y.mean()).mean() < 0.1  # a fit of the noise would be 0.4 off


def test_counts_take_their_exposure_and_their_weights():
    rng = np.random.default_rng(0)
    X, years = rng.normal(size=(600, 2)), rng.uniform(0.5, 4, 600)
    rate, spoilt = np.exp(1 + np.sin(X[:, 0])), np.arange(600) % 3 == 0
    claims = rng.poisson(rate * years * np.where(spoilt, 5, 1))
    model = KernelRegressor(family="count", random_state=0)
    model.fit(X, claims, exposure=years, sample_weight=np.where(spoilt, 1e-4, 1))
    assert np.abs(np.log(model.predict(X) / rate)).mean() < 0.15


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"a": [1.0, 2.0]}),
        pd.DataFrame({"a": [np.nan] * 12, "b": "same"}),
        pd.DataFrame({"a": [-np.inf, np.inf, 1e308, -1e308, 1e-308, 0, 1, 2, 3, 4, 5, np.nan]}),
    ],
)
def test_the_oddest_tables_give_finite_predictions(X):
    y = np.arange(len(X)) % 2
    assert np.isfinite(KernelClassifier(random_state=0).fit(X, y).predict_proba(X)).all()
    assert np.abs(KernelRegressor(random_state=0).fit(X, y).predict(X)).max() < 3


@pytest.mark.parametrize("noises", [[0.3], [0.04, 0.15, 0.6]])
def test_one_factor_solves_for_every_noise(noises):
    rng = np.random.default_rng(0)
    places, y = rng.normal(size=(2, 200, 3)).astype(np.float32)
    gram, weights = matern(distances(places, places)), rng.uniform(0.2, 3, 200).astype(np.float32)
    found = solved_at_each(gram, noises, weights, y)
    for k, noise in enumerate(noises):
        exact = np.linalg.solve(gram + np.diag(noise / weights.astype(float)), y)
        assert np.linalg.norm(found[:, k] - exact) < 1e-3 * np.linalg.norm(exact)
