"""The neural nets against exact posteriors, known probabilities and what uncertainty must do."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.exceptions import NotFittedError

from gapwood.bayesnet.classifier import BMICClassifier
from gapwood.neural import training
from gapwood.neural.estimators import BNNClassifier, PBNClassifier
from gapwood.neural.posterior import NetPosterior
from gapwood.neural.weights import Prior, Sizes, Weights, contrasts, weights_of

both = pytest.mark.parametrize("kind", [BNNClassifier, PBNClassifier])


def logistic_rows(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    risk = special.expit(2 * X[:, 0] - X[:, 1] + 0.5)
    return X, rng.random(n_rows) < risk, risk


@pytest.fixture(scope="module", params=[BNNClassifier, PBNClassifier])
def fitted(request):
    return request.param(random_state=0).fit(*logistic_rows(300)[:2])


def epistemic(model, X):
    return model.predict_uncertainty(X)["epistemic"].to_numpy()


@pytest.mark.parametrize("angle", np.arange(8) * np.pi / 4)
def test_epistemic_uncertainty_rises_away_from_the_data_in_every_direction(fitted, angle):
    near, far, farther = epistemic(fitted, np.outer([1, 8, 40], [np.cos(angle), np.sin(angle)]))
    assert near < 0.03 < 0.1 < far < farther
    assert farther > 0.6  # of at most log(2) = 0.69


@both
def test_epistemic_uncertainty_falls_with_more_rows(kind):
    new = logistic_rows(500, seed=1)[0].clip(-1.5, 1.5)
    few, some, many = (
        epistemic(kind(random_state=0).fit(*logistic_rows(n_rows)[:2]), new).mean()
        for n_rows in (40, 400, 4000)
    )
    assert few > 2 * some > 4 * many


def test_an_intercept_alone_has_its_exact_posterior():
    model = BNNClassifier(n_hidden=0, n_draws=2000, random_state=0)
    model.fit(np.ones((60, 1)), [1] * 15 + [0] * 45)
    odds = np.linspace(-6, 6, 20_001)
    risk = special.expit(odds)
    density = stats.norm.pdf(odds, scale=3 * np.sqrt(2)) * risk**15 * (1 - risk) ** 45
    density /= density.sum()
    assert model.predict_proba([[1]])[0, 1] == pytest.approx(density @ risk, abs=0.005)
    bounds = [bound[0, 1] for bound in model.predict_interval([[1]], 0.9)]
    np.testing.assert_allclose(bounds, np.interp([0.05, 0.95], density.cumsum(), risk), atol=0.01)


def test_without_hidden_units_it_agrees_with_statsmodels_logit():
    from statsmodels.discrete.discrete_model import Logit

    X, y, _ = logistic_rows(2000)
    model = BNNClassifier(n_hidden=0, n_draws=400, random_state=0).fit(X, y)
    terms = np.column_stack([model.inputs_.encoding.transform(X), np.ones(len(X))])
    exact = Logit(y, terms).fit(disp=False)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], exact.predict(), atol=0.01)
    middle = np.abs(X).sum(axis=1).argmin()
    spread = special.logit(model.predict_draws(X[[middle]])[:, 0, 1]).std()
    error = np.sqrt(terms[middle] @ exact.cov_params() @ terms[middle])
    assert spread == pytest.approx(error, rel=0.2)


@both
def test_known_probabilities_of_three_classes_are_recovered(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    truth = special.softmax(np.column_stack([X[:, 0], np.abs(2 * X[:, 1]) - 1, -X[:, 0]]), axis=1)
    y = (rng.random((4000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    model = kind(n_nets=2, random_state=0).fit(X[:3000], y[:3000])
    assert np.abs(model.predict_proba(X[3000:]) - truth[3000:]).mean() < 0.035
    assert model.feature_importances_[2] < 0.02


@both
def test_columns_that_matter_only_together_are_found_among_noise(kind):
    X = np.random.default_rng(0).uniform(-1, 1, (1500, 8))
    y = X[:, 0] * X[:, 1] > 0
    assert kind(random_state=0).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.92


def test_the_pbn_finds_where_the_noise_is_and_predicts_better_for_it():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (4000, 2))
    noisy = X[:, 1] > 0
    y = (6 * X[:, 0] + np.where(noisy, 8, 0.5) * rng.logistic(size=4000) > 0).astype(int)
    bnn, pbn = (kind(random_state=0) for kind in (BNNClassifier, PBNClassifier))
    plain, aware = (
        -np.log(model.fit(X[:1500], y[:1500]).predict_proba(X)[np.arange(4000), y])[1500:].mean()
        for model in (bnn, pbn)
    )
    assert aware < plain
    noise = pbn.predict_noise(X)
    assert np.median(noise[noisy]) > 3 * np.median(noise[~noisy])  # 16 times, in truth


def test_the_probabilities_are_those_of_noisy_logits():
    first = np.array([[[0.8, -0.5, 1.5]]], np.float32)
    net = NetPosterior(first, *(np.empty(s, np.float32) for s in [(1, 0, 3), (1, 0, 2), (1, 0)]))
    row = np.empty((0, 1))
    noise = net.noise(row, 1) * np.random.default_rng(0).gumbel(size=(200_000, 3))
    winners = (first[0, 0, :2] @ contrasts(3) + noise).argmax(axis=1)
    np.testing.assert_allclose(net.mean(row, 1)[0], np.bincount(winners) / 200_000, atol=0.004)


def test_prediction_computes_the_net_that_was_trained():
    rng, sizes = np.random.default_rng(0), Sizes(terms=5, hidden=4, classes=3)
    prior = Prior(np.full(5, 0.3), np.array([1, 1, 0.5]))
    weights = weights_of(0.5 * rng.normal(size=(1, sizes.n_latents)), sizes, prior)
    terms = rng.normal(size=(20, 5))
    trained = training.log_probabilities(Weights(*(part[0] for part in weights)), terms)
    net = NetPosterior.of(weights, np.empty((1, 0, 2)), np.zeros((1, 5)))
    np.testing.assert_allclose(net.mean(terms.T, 1), np.exp(trained).T, atol=1e-5)


def test_the_graph_sets_each_columns_prior():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 3)), columns=["parent", "grandparent", "apart"])
    y = pd.Series(X.sum(axis=1) + rng.normal(size=200) > 0, name="y")
    graph = BMICClassifier(structure=[("grandparent", "parent"), ("parent", "y")])
    guided, free = (PBNClassifier(graph=g, random_state=0).fit(X, y) for g in (graph, None))
    np.testing.assert_array_equal(guided.prior_scales_, [1, 0.5, 0.25])
    np.testing.assert_array_equal(free.prior_scales_, 1)
    assert guided.feature_importances_[2] < free.feature_importances_[2]
    assert not hasattr(graph, "relevance_")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.floats(), st.floats()), min_size=1, max_size=20))
def test_any_rows_get_probabilities_that_depend_on_themselves_alone(fitted, rows):
    shares = fitted.predict_proba(np.array(rows))
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert (shares >= 0).all()
    np.testing.assert_array_equal(fitted.predict_proba(np.array(rows[-1:])), shares[-1:])


def test_tables_of_any_length_share_their_compiled_code(fitted):
    before = training._compiled.cache_info().misses
    for n_rows, n_nets in (17, 1), (900, 2):
        PBNClassifier(n_nets, n_steps=n_rows, graph=None).fit(*logistic_rows(n_rows)[:2])
    assert training._compiled.cache_info().misses == before


def python(code, folder, **variables):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def test_cores_threads_and_jax_settings_change_nothing(tmp_path):
    # Wide enough that JAX's own device would split its sums among the cores.
    X = np.random.default_rng(0).normal(size=(60, 600))
    model = BNNClassifier(n_nets=3, n_steps=50, random_state=0, n_jobs=1)
    (tmp_path / "in").write_bytes(pickle.dumps((model, X)))
    code = (
        "import pickle, numpy; from gapwood.neural import training;"
        "training._LANE_WORK = 0; model, X = pickle.load(open('in', 'rb'));"
        "numpy.save('out', model.set_params(n_jobs=2).fit(X, X[:, 0] > 0).predict_draws(X))"
    )
    python(code, tmp_path, PJRT_NPROC="7", JAX_ENABLE_X64="1")
    before = dict(os.environ)
    ours = model.fit(X, X[:, 0] > 0).predict_draws(X)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), ours)
    assert dict(os.environ) == before


def test_without_the_extra_a_saved_net_predicts_and_fitting_names_the_extra(tmp_path):
    from gapwood.storage.files import save

    X, y, _ = logistic_rows(100)
    model = PBNClassifier(n_nets=1, random_state=0).fit(X, y)
    save(model, tmp_path / "net.gapwood")
    code = (
        "import sys; sys.modules.update(jax=None, jaxlib=None, numpyro=None)\n"
        "import gapwood; model = gapwood.load('net.gapwood')\n"
        "print(model.predict_proba([[0.5, 9]])[0, 1])\n"
        "try: model.fit([[0], [1]], [0, 1])\n"
        "except ImportError as error: print(error)"
    )
    risk, message = python(code, tmp_path).splitlines()
    assert float(risk) == model.predict_proba([[0.5, 9]])[0, 1]
    assert ".[neural]" in message


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"n_nets": 0}, "n_nets"),
        ({"n_hidden": -1}, "n_hidden"),
        ({"n_hidden": 100_000}, "the limit is 500,000"),
        ({"n_steps": "many"}, "n_steps"),
        ({"n_draws": 2.5}, "n_draws"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"learning_rate": 1e4}, "diverged"),
        ({"graph": [("a", "b")]}, "structure=edges"),
    ],
)
def test_a_bad_setting_is_refused_by_name(setting, message):
    model = BNNClassifier(random_state=0, **setting)
    with pytest.raises(ValueError, match=message):
        model.fit(*logistic_rows(30)[:2])
    with pytest.raises(NotFittedError):
        model.predict([[0, 0]])


@pytest.mark.parametrize("kind", [BNNClassifier, PBNClassifier])
def test_weights_in_third_place_are_not_taken_for_groups(kind):
    with pytest.raises(TypeError, match="positional"):
        kind().fit(np.eye(4), [0, 1, 0, 1], np.ones(4))
