import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import gapwood
from gapwood.core.outcomes import Continuous
from gapwood.core.target import Target
from gapwood.ensemble.boosting import BoostedClassifier, BoostedRegressor
from gapwood.ensemble.features import Combined, Tally


def test_a_rows_level_mean_comes_from_other_parts_and_no_held_out_row():
    rng = np.random.default_rng(0)
    cells = rng.choice([-1, 0, 1, 2, 3, np.nan], (150, 2))
    y, weights, parts = rng.normal(size=150), rng.uniform(0.5, 2, 150), rng.integers(4, size=150)
    counted, keys = np.arange(150) >= 30, np.nan_to_num(cells, nan=9)
    tally = Tally((0, 1), cells, Target(Continuous(), y, weights))
    figures = tally.cross_fitted(parts, np.arange(30))
    residuals = y - np.average(y[counted], weights=weights[counted])
    for row in range(150):
        alike = (keys == keys[row]).all(axis=1) & counted & ((parts != parts[row]) | ~counted[row])
        mean = weights[alike] @ residuals[alike] / (weights[alike].sum() + 4)
        assert figures[:, row] == pytest.approx([alike.sum(), mean] if alike.sum() > 1 else [0, 0])
    sizes = pd.DataFrame(keys).groupby([0, 1])[0].transform("size")
    assert (tally.of_all_rows().values(cells)[0] == sizes.where(sizes > 1, 0)).all()


def purchases(n_rows, seed, effect):
    """Only the pair of a customer and a kind matters: neither does alone."""
    tastes = np.random.default_rng(0).permuted(np.tile([-1, -1, 1, 1], (150, 1)), axis=1)
    rng = np.random.default_rng(seed)
    customer, kind = rng.integers(150, size=n_rows), rng.integers(4, size=n_rows)
    X = pd.DataFrame({"customer": customer, "kind": kind}).astype(str).radd("no. ")
    return X, effect * tastes[customer, kind] + rng.logistic(size=n_rows) > 0


def test_pairs_of_levels_are_learned_and_saved(tmp_path):
    model = BoostedClassifier(random_state=0).fit(*purchases(3000, 1, effect=2))
    gapwood.save(model, tmp_path / "model.gapwood")
    X, y = purchases(2000, 2, effect=2)
    risks = gapwood.load(tmp_path / "model.gapwood").predict_proba(X)
    assert roc_auc_score(y, risks[:, 1]) > 0.82  # the truth has 0.88
    np.testing.assert_array_equal(risks, model.predict_proba(X))
    stranger = model.predict_proba(pd.DataFrame({"customer": ["new", None], "kind": "no. 1"}))
    assert np.abs(stranger - 0.5).max() < 0.2


def test_level_means_leak_nothing_into_the_held_out_loss():
    stack = gapwood.StackedClassifier({"boosting": BoostedClassifier()}, random_state=0)
    loss = stack.fit(*purchases(2000, 1, effect=0)).weights_.loc["boosting", "held_out_loss"]
    assert loss > np.log(2) - 0.003


def test_a_ratio_is_found_and_noise_yields_none(tmp_path):
    rng = np.random.default_rng(0)
    X = np.exp(2 * rng.normal(size=(2000, 1)) + rng.normal(size=(2000, 5)) / 5)
    truth, noise = 2.0 * (X[:, 1] / X[:, 3] > 1.1), rng.normal(size=1000) / 2
    model = BoostedRegressor(random_state=0).fit(X[:1000], truth[:1000] + noise)
    assert model.derived_[0].feature in (Combined((1, 3), True), Combined((3, 1), True))
    gapwood.save(model, tmp_path / "model.gapwood")
    assert np.std(gapwood.load(tmp_path / "model.gapwood").predict(X[1000:]) - truth[1000:]) < 0.25
    assert model.feature_importances_[[1, 3]].sum() > 0.8
    assert not BoostedRegressor(random_state=0).fit(X[:1000], noise).derived_
