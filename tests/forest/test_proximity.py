import numpy as np
import pandas as pd
import pytest
from contract import loans
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import brier_score_loss, root_mean_squared_error
from sklearn.utils.estimator_checks import parametrize_with_checks

from gapwood import ProximityForestClassifier, ProximityForestRegressor, ampute
from gapwood.datasets.sparse import sparse_multiclass, sparse_regression


@parametrize_with_checks(
    [
        ProximityForestClassifier(n_trees=20, n_rounds=1),
        ProximityForestRegressor(n_trees=20, n_rounds=1),
    ],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "Weights are relative, and not repeats."
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_regression_is_as_accurate_as_scikit_learn():
    X, y = sparse_regression(2300, 30, random_state=0)
    ours, theirs = (
        root_mean_squared_error(y[300:], model.fit(X[:300], y[:300]).predict(X[300:]))
        for model in (
            ProximityForestRegressor(random_state=0),
            RandomForestRegressor(300, max_features=10, min_samples_leaf=5, random_state=0),
        )
    )
    assert ours == pytest.approx(theirs, rel=0.02)


def test_classification_is_as_accurate_as_scikit_learn():
    X, y = sparse_multiclass(2300, 30, random_state=0)
    ours, theirs = (
        brier_score_loss(y[300:], model.fit(X[:300], y[:300]).predict_proba(X[300:]))
        for model in (
            ProximityForestClassifier(random_state=0),
            RandomForestClassifier(300, random_state=0),
        )
    )
    assert ours == pytest.approx(theirs, rel=0.02)


def test_proximity_imputations_beat_the_median():
    rng = np.random.default_rng(0)
    z = rng.normal(size=900)
    X = pd.DataFrame(
        {"x": z, "near": z + 0.3 * rng.normal(size=900), "sign": np.where(z > 0, "+", "-")}
    )
    X = ampute(X, rate=0.3, columns=["x", "sign"], random_state=0)
    model = ProximityForestRegressor(n_trees=100, random_state=0).fit(X[:400], z[:400])
    x_gaps, sign_gaps = (X[name][:400].isna().to_numpy() for name in ("x", "sign"))
    assert np.corrcoef(model.filled_[0, x_gaps], z[:400][x_gaps])[0, 1] > 0.85
    assert ((model.filled_[2] == 1) == (z[:400] > 0))[sign_gaps].mean() > 0.85
    new = X[400:].assign(x=np.nan)
    assert model.score(new, z[400:]) > model.set_params(n_rounds=0).score(new, z[400:]) + 0.1


def test_a_prediction_depends_on_its_row_alone_on_any_number_of_threads():
    X, y = loans()
    one, two = (
        ProximityForestClassifier(n_trees=70, n_rounds=2, random_state=0, n_jobs=n).fit(X, y)
        for n in (1, 2)
    )
    np.testing.assert_array_equal(one.predict_proba(X)[:20], two.predict_proba(X[:20]))
    assert one.score(*loans(seed=1)) > 0.95
