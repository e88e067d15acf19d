import _thread
import threading

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

from gapwood import BayesianTreeClassifier, parallel
from gapwood.bdt.sampler import far_behind
from gapwood.bdt.tuning import inner_folds
from gapwood.core.outcomes import Classes
from gapwood.datasets.xor import parity, xor

QUICK = {"n_chains": 4, "n_burn": 4000, "n_draws": 100, "thin": 20, "random_state": 0}


def test_xor_at_the_papers_settings_over_twenty_seeds():
    accuracies, sizes = [], []
    for seed in range(20):
        X, y = xor(1000, random_state=seed)
        model = BayesianTreeClassifier.as_published(
            n_burn=2000, n_draws=2000, min_leaf=3, step=2**0.5, random_state=seed
        ).fit(X[:667], y[:667])
        accuracies.append(model.score(X[667:], y[667:]))
        sizes.extend(model.traces_.query("phase == 'sampling'")["n_splits"])
    assert np.mean(accuracies) >= 0.99
    assert np.bincount(sizes).argmax() == 3


def test_defaults_find_three_way_parity_among_noise():
    X, y = parity(3000, random_state=0)
    model = BayesianTreeClassifier(random_state=0).fit(X[:2000], y[:2000])
    assert log_loss(y[2000:], model.predict_proba(X[2000:])) < 0.1
    assert model.feature_importances_[:3].sum() > 0.95


def test_only_chains_far_behind_count_as_stuck():
    assert far_behind(np.array([-60, -90, -400, -1380]), -1386).tolist() == [0, 0, 1, 1]
    assert not far_behind(np.array([-1700, -1750, -1790]), -2100).any()


def test_a_single_leaf_has_its_beta_posterior():
    model = BayesianTreeClassifier(alpha=(1, 2), n_chains=1, n_draws=20_000, random_state=0)
    model.fit(np.zeros((20, 1)), [0] * 15 + [1] * 5)
    beta = stats.beta(5 + 2, 15 + 1)
    lower, upper = model.predict_interval([[0]], 0.9)
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(beta.mean())
    assert (lower[0, 1], upper[0, 1]) == pytest.approx(beta.interval(0.9), abs=0.005)
    expected_entropy = beta.expect(lambda p: stats.bernoulli(p).entropy())
    assert model.predict_uncertainty([[0]])["aleatoric"][0] == pytest.approx(expected_entropy)
    assert model.rules() == "ALWAYS 0 with probability 0.696 (15 of 20 training rows)"


@pytest.mark.parametrize("shrinkage", [0, 0.5])
def test_leaves_shrink_toward_their_ancestors(shrinkage):
    # Two trees fit, equally well: each splits off one outer value, and then the other.
    x, y = np.repeat([0, 1, 2], 20), np.repeat([1, 0, 1], 20)
    model = BayesianTreeClassifier(
        alpha=2, shrinkage=shrinkage, gamma=0.0, n_chains=2, n_draws=10_000, random_state=0
    ).fit(x[:, None], y)

    def updated(parent, positives, rows):
        prior = 4 * (shrinkage * parent + (1 - shrinkage) / 2)
        return stats.beta(positives + prior, rows - positives + 4 - prior)

    root = updated(0.5, 40, 60).mean()
    middle = updated(updated(root, 20, 40).mean(), 0, 20)
    lower, upper = model.predict_interval([[1]], 0.9)
    assert model.predict_proba([[1]])[0, 1] == pytest.approx(middle.mean())
    assert (lower[0, 1], upper[0, 1]) == pytest.approx(middle.interval(0.9), abs=0.005)
    expected_entropy = middle.expect(lambda p: stats.bernoulli(p).entropy())
    assert model.predict_uncertainty([[1]])["aleatoric"][0] == pytest.approx(expected_entropy)


@pytest.mark.parametrize("missing", ["mia", "cont", "ext"])
def test_a_value_above_the_training_range_is_not_taken_for_a_gap(missing):
    x = np.append(np.linspace(0, 1, 200), np.full(100, np.nan))
    model = BayesianTreeClassifier(missing=missing, **QUICK).fit(x[:, None], np.isnan(x))
    assert model.predict([[1.1], [1e9], [np.inf], [np.nan]]).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("missing", ["mia", "cont", "contcat", "ext"])
def test_importance_tells_values_from_gaps(missing):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((900, 3)), columns=["value", "gap", "noise"])
    X.loc[rng.random(900) < 0.4, "gap"] = np.nan
    y = (X["value"] > 0.5) + 2 * X["gap"].isna()
    table = BayesianTreeClassifier(missing=missing, **QUICK).fit(X, y).importance_
    assert table.loc["value", "gain_share"] == pytest.approx(0.5, abs=0.1)
    assert table.loc["gap", "missingness_gain_share"] == pytest.approx(0.5, abs=0.1)
    assert table.loc["noise"].max() < 0.15
    assert table[["split_share", "missingness_split_share"]].sum(axis=None) == pytest.approx(1)


def test_categories_split_as_sets_even_with_many_levels():
    codes = np.arange(4000) % 100
    X = pd.DataFrame({"shop": [f"s{code:03}" for code in codes]})
    model = BayesianTreeClassifier(**QUICK | {"n_burn": 30_000}).fit(X, codes % 2)
    assert model.score(X, codes % 2) == 1
    assert len(model.best_tree()) < 50  # thresholds on the sorted names would need 199 nodes


def test_rules_speak_of_levels_dates_and_gaps():
    days = pd.to_datetime(["2020-01-01", "2020-01-03", None] * 60)
    X = pd.DataFrame({"opened": days, "job": ["a", "b", "c", "c"] * 45})
    y = np.where(X["job"] == "b", "x", np.where(X["opened"] > "2020-01-02", "y", "z"))
    rules = BayesianTreeClassifier(gamma=2.0, **QUICK).fit(X, y).rules()
    assert "opened ≤ 2020-01-02 or missing" in rules
    assert "IF job is b\nTHEN x with probability 0.986 (45 of 45 training rows)" in rules


def test_traces_and_acceptance_count_every_proposal():
    X, y = xor(300, random_state=0)
    model = BayesianTreeClassifier(**QUICK).fit(X, y)
    kept = model.traces_.query("phase == 'sampling'")
    assert kept["proposal"].tolist() == list(range(4020, 6001, 20)) * 4
    assert model.acceptance_["proposed"].sum() == 4 * 2000
    assert model.predict_draws(X).shape == (400, 300, 2)


def test_rhat_tells_mixed_chains_from_unmixed_ones():
    X, y = xor(400, label_noise=0.2, random_state=0)
    mixed = BayesianTreeClassifier(**QUICK | {"thin": 2000}).fit(X[:15], y[:15])
    unmixed = BayesianTreeClassifier(**QUICK | {"thin": 1}).fit(X, y)
    assert mixed.convergence(X)["rhat"].max() < 1.05
    assert unmixed.convergence(X).loc["prediction_median", "rhat"] > 1.2


def test_validation_keeps_groups_together():
    labels, groups = np.arange(600) % 2, np.arange(600) // 6
    folds = list(inner_folds(Classes.encode(labels, 600).grouped(groups), np.random.default_rng(0)))
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in folds)
    assert len(folds) == 5
    np.testing.assert_array_equal(sum(test for _, test in folds), 1)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_fit_that_would_take_days(n_jobs, monkeypatch):
    once, advance = threading.Lock(), parallel.Progress.advance

    def interrupt_then_advance(progress, amount):
        if once.acquire(blocking=False):
            _thread.interrupt_main()
        advance(progress, amount)

    monkeypatch.setattr(parallel.Progress, "advance", interrupt_then_advance)
    model = BayesianTreeClassifier(n_burn=10**12, gamma=0.0, n_jobs=n_jobs)
    X, y = xor(300, random_state=0)
    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert threading.active_count() <= threads + 1  # tqdm's monitor
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_long_fit_shows_a_bar(capsys, monkeypatch):
    monkeypatch.setattr(parallel, "_QUIET_SECONDS", 0)
    BayesianTreeClassifier(progress=True, **QUICK).fit(*xor(100, random_state=0))
    assert "Sampling trees" in capsys.readouterr().err


@pytest.mark.parametrize(
    "setting",
    [
        {"n_chains": 0},
        {"n_burn": 1.5},
        {"n_draws": "many"},
        {"n_draws": 10**10},
        {"thin": 0},
        {"min_leaf": 0},
        {"gamma": np.nan},
        {"alpha": 0},
        {"alpha": (1, 1, 1)},
        {"shrinkage": 1},
        {"shrinkage": -0.1},
        {"missing": "drop"},
        {"moves": {"birth": 1.0}},
        {"moves": {"birth": 0.5, "death": 0.4}},
        {"moves": {"birth": 0.4, "death": 0.4, "graft": 0.2}},
        {"moves": {"leap": 1.0}},
        {"step": 0},
        {"proposal_range": "leaf"},
        {"sweep": True},
        {"max_cuts": 0},
        {"temperatures": (2, 1)},
        {"n_jobs": 0},
        {"random_state": -1},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        BayesianTreeClassifier(**setting).fit(*xor(50, random_state=0))
