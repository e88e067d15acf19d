"""What every regressor owes its users, beyond test_model_contract.py."""

import numpy as np
import pandas as pd
import pytest
from contract import losses
from quick_models import REGRESSORS
from sklearn.exceptions import NotFittedError

every_regressor = pytest.mark.parametrize("make", REGRESSORS.values(), ids=REGRESSORS)


@pytest.fixture(scope="module", params=REGRESSORS)
def fitted(request):
    return REGRESSORS[request.param]().fit(*losses(1000))


def test_mixed_columns_are_learned(fitted):
    assert fitted.score(*losses(seed=1)) > 0.92  # the noise leaves 0.96


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_their_share_of_new_rows(fitted, level):
    X, y = losses(3000, seed=1)
    lower, upper = fitted.predict_interval(X, level)
    assert ((lower <= y) & (y <= upper)).mean() == pytest.approx(level, abs=0.04)


def test_quantiles_have_their_share_of_new_rows_below_them(fitted):
    X, y = losses(3000, seed=1)
    quantiles = fitted.predict_quantiles(X, [0.75, 0.05, 0.95])
    below = (np.asarray(y)[:, None] <= quantiles).mean(axis=0)
    np.testing.assert_allclose(below, [0.75, 0.05, 0.95], atol=0.05)
    np.testing.assert_allclose(quantiles[:, 1:].T, fitted.predict_interval(X, 0.9))
    with pytest.raises(ValueError, match="between 0 and 1"):
        fitted.predict_quantiles(X, [50])


def test_a_target_that_can_be_negative_has_no_exposure(fitted):
    with pytest.raises(ValueError, match="exposure is for counts"):
        fitted.predict(losses(5)[0], exposure=2.0)


@every_regressor
def test_rows_with_a_gap_lose_nothing_although_losses_rise_with_the_value(make):
    rng = np.random.default_rng(0)
    x = rng.random(1500)
    y = 10 * x * (np.arange(1500) >= 400) + rng.normal(size=1500)
    x[:400] = np.nan
    predicted = make().fit(x[:, None], y).predict([[np.nan], [0.5], [0.95]])
    np.testing.assert_allclose(predicted, [0, 5, 9.5], atol=0.6)


def test_a_row_of_gaps_gets_a_prediction_and_an_interval(fitted):
    X = losses(5)[0]
    blank = X.mask(np.ones(X.shape, bool))
    lower, upper = fitted.predict_interval(blank)
    assert lower.shape == (5,)
    assert ((lower < fitted.predict(blank)) & (fitted.predict(blank) < upper)).all()


@pytest.mark.parametrize("unknown", ["astronaut", None], ids=["unseen category", "first gap"])
def test_what_training_never_showed_is_averaged_over(fitted, unknown):
    X = losses()[0]
    poor = X[X["monthly income"] < 1]
    # Half of the jobs lose 10 at this income, and the others nothing.
    assert fitted.predict(poor.assign(job=unknown)).mean() == pytest.approx(5, abs=2.5)
    known, new = (fitted.predict_uncertainty(t)["total"] for t in (poor, poor.assign(job=unknown)))
    assert new.mean() > 2 * known.mean()


def test_draws_and_uncertainty_agree_with_the_errors(fitted):
    X, y = losses(2000, seed=1)
    X = X.set_axis(np.arange(len(X))[::-1] + 10)
    mean = fitted.predict(X)
    np.testing.assert_allclose(fitted.predict_draws(X).mean(axis=0), mean, atol=0.3)
    parts = fitted.predict_uncertainty(X)
    assert parts.index.equals(X.index)
    assert (parts >= 0).all(axis=None)
    np.testing.assert_allclose(parts["aleatoric"] + parts["epistemic"], parts["total"])
    assert parts["total"].mean() == pytest.approx(np.mean((y - mean) ** 2), rel=0.35)


@every_regressor
def test_the_unit_of_y_changes_nothing_but_the_unit(make):
    X, y = losses()
    plain, scaled = make().fit(X, y), make().fit(X, y * 2.0**40)
    np.testing.assert_allclose(scaled.predict(X), plain.predict(X) * 2.0**40)
    np.testing.assert_allclose(
        scaled.predict_interval(X), np.multiply(plain.predict_interval(X), 2.0**40)
    )


@every_regressor
def test_constant_empty_and_infinite_columns_are_kept(make):
    ratio = np.tile([-np.inf, 0.5, 1.5, np.inf], 50)
    X = pd.DataFrame({"same": 1, "empty": None, "ratio": ratio})
    model = make().fit(X, 1.0 * np.isinf(ratio))
    np.testing.assert_allclose(model.feature_importances_, [0, 0, 1])
    np.testing.assert_allclose(model.predict(X.assign(empty="now text")), np.isinf(ratio), atol=0.1)


@every_regressor
def test_without_a_usable_column_or_any_spread_it_predicts_the_mean(make):
    y = np.random.default_rng(0).normal(3, 1, 200)
    assert make().fit(np.ones((200, 2)), y).predict([[1, 5]]) == pytest.approx(y.mean(), abs=0.05)
    constant = make().fit(y[:, None], np.full(200, 7.0))
    np.testing.assert_allclose(constant.predict_interval([[2.0]]), 7)


@every_regressor
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1.0, None, 2.0], "NaN"),
        ([1.0, np.inf, 2.0], "infinity"),
        (["a", "b", "c"], "needs numbers"),
        ([0.0, 1.0], "3 rows but y has 2"),
    ],
)
def test_bad_targets_are_refused(make, y, message):
    model = make()
    with pytest.raises(ValueError, match=message):
        model.fit([[1], [2], [3]], y)
    with pytest.raises(NotFittedError):
        model.predict([[1]])


@every_regressor
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units_of_y_change_nothing(make, unit):
    x = np.arange(64.0)[:, None]
    predicted = make().fit(x, unit * x[:, 0]).predict(x) / unit
    assert np.corrcoef(predicted, x[:, 0])[0, 1] > 0.99
    assert predicted.mean() == pytest.approx(31.5, abs=1)


@every_regressor
def test_intervals_stay_on_the_scale_of_y_when_one_row_holds_all_of_it(make):
    x = np.arange(20.0)[:, None]
    lower, upper = make().fit(x, [0] * 19 + [1]).predict_interval(x, 0.99)
    assert (upper - lower).max() <= 4  # as for a Poisson count whose mean is 1
