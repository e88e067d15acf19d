"""What both survival models owe their users, against curves that are known."""

import numpy as np
import pandas as pd
import pytest
from contract import follow_up
from quick_models import SURVIVAL
from sklearn.base import clone

import gapwood
from gapwood.stats.survival import kaplan_meier

every_model = pytest.mark.parametrize("make", SURVIVAL.values(), ids=SURVIVAL)


def censored(time, end):
    return pd.DataFrame({"event": time <= end, "time": np.minimum(time, end)})


def weibull(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n_rows, 3))
    return X, censored(np.exp(-X[:, 0] / 2) * rng.weibull(2, n_rows), rng.uniform(0, 3, n_rows))


def weibull_curves(X, times):
    return np.exp(-np.outer(np.exp(X[:, 0]), np.square(times)))


@pytest.fixture(scope="module", params=SURVIVAL)
def fitted(request):
    X, y = follow_up()
    return SURVIVAL[request.param]().fit(X, y), X, y


@every_model
@pytest.mark.parametrize("rounding", [np.positive, np.floor], ids=["exact", "ties and zeros"])
def test_without_a_useful_column_the_curve_is_that_of_kaplan_meier(make, rounding):
    rng = np.random.default_rng(0)
    y = censored(rounding(4 * rng.weibull(0.7, 800)), rounding(rng.uniform(0, 12, 800)))
    times = [0, 1, 2, 5, 9]
    curve = make().fit(np.ones((800, 1)), y).predict_survival([[1]], times)[0]
    assert curve == pytest.approx(kaplan_meier(y["time"], y["event"]).at(times), abs=0.015)


@every_model
def test_weibull_curves_are_recovered(make):
    new, times = weibull(200, seed=1)[0], [0.2, 0.5, 1, 1.5]
    found = make().fit(*weibull(1500)).predict_survival(new, times)
    assert np.abs(found - weibull_curves(new, times)).mean() < 0.025


@every_model
def test_curves_cross_where_hazards_do(make):
    rng = np.random.default_rng(0)
    arm, shapes, times = rng.integers(2, size=1500), np.array([0.7, 2.5]), np.array([0.4, 1, 1.6])
    y = censored(rng.weibull(shapes[arm]), rng.uniform(0, 6, 1500))
    found = make().fit(arm[:, None], y).predict_survival([[0], [1]], times)
    assert found == pytest.approx(np.exp(-(times ** shapes[:, None])), abs=0.06)


@every_model
def test_bands_hold_the_true_curve_early_and_late(make):
    new, times, held, widths = weibull(40, seed=99)[0], [0.15, 0.6, 1.3], [], []
    truth = weibull_curves(new, times)
    for seed in range(8):
        lower, upper = make().fit(*weibull(300, seed)).predict_survival_interval(new, times)
        held.append((lower <= truth) & (truth <= upper))
        widths.append(upper - lower)
    assert np.mean(held, axis=(0, 1)).min() > 0.8
    assert np.mean(widths, axis=(0, 1)).max() < 0.25


@every_model
def test_one_late_event_says_that_the_early_risk_is_small_but_not_nil(make):
    time = np.random.default_rng(0).exponential(size=200)
    with pytest.warns(UserWarning, match="only 1 event"):
        model = make(horizon=1).fit(np.ones((200, 1)), {"event": time == time.max(), "time": time})
    lower, upper = model.predict_interval([[1]])
    assert 0 < 5 * lower[0, 1] < upper[0, 1] < 0.05


@every_model
def test_weights_undo_the_undersampling_of_censored_rows(make):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (6000, 1))
    y = censored(rng.exponential(10 * np.exp(-x[:, 0])), np.ones(6000))
    kept = y["event"].to_numpy() | (np.arange(6000) % 10 == 0)
    model = make(horizon=1).fit(x[kept], y[kept], sample_weight=np.where(y["event"], 1, 10)[kept])
    assert model.predict(x).mean() == pytest.approx(y["event"].mean(), rel=0.07)


@every_model
def test_weights_are_relative_and_a_row_of_weight_zero_is_absent(make):
    X, y = weibull(150)
    weights = np.arange(150) % 3
    kept = weights > 0
    without = make().fit(X[kept], y[kept], sample_weight=7 * weights[kept])
    whole = make().fit(X, y.to_records(index=False), sample_weight=weights)
    np.testing.assert_array_equal(whole.predict(X), without.predict(X))


@every_model
def test_the_unit_of_time_changes_nothing(make):
    X, y = weibull(150)
    years, days = make().fit(X, y), make().fit(X, y.assign(time=365 * y["time"]))
    assert days.horizon_ == pytest.approx(365 * years.horizon_)
    np.testing.assert_allclose(days.predict(X), years.predict(X))


@every_model
def test_parts_give_the_model_of_a_plain_fit(make):
    X, y = weibull(150)
    parts = [make().sample_part(X, y, part, 2) for part in range(2)]
    joined, plain = make().fit(X, y, parts=parts), make().fit(X, y)
    np.testing.assert_array_equal(joined.predict(X), plain.predict(X))


@every_model
@pytest.mark.parametrize(
    ("event", "time"), [([1, 0], [1.5, 2]), ([1] * 6, [3] * 6), ([1, 0, 0, 0], [0, 2, 2, 3])]
)
@pytest.mark.filterwarnings("ignore:y has only")
def test_tiny_tables_give_curves(make, event, time):
    X, y = np.arange(len(time))[:, None], {"event": event, "time": time}
    lower, upper = make().fit(X, y).predict_survival_interval(X, [2])
    assert ((lower >= 0) & (lower < upper) & (upper <= 1)).all()


@every_model
def test_a_name_that_one_row_holds_is_neither_learned_nor_kept(make):
    _, y = weibull(200)
    X = pd.DataFrame({"period": [f"patient {k}" for k in range(200)]})
    model = make().fit(X, y)
    assert np.ptp(model.predict(X)) == 0
    assert model.schema_.columns[0].levels == ()


def test_curves_fall_from_one_inside_their_bands(fitted):
    model, X, y = fitted
    times = np.linspace(0, y["days"].max(), 30)
    curves = model.predict_survival(X[:20], times)
    lower, upper = model.predict_survival_interval(X[:20], times, 0.99)
    assert (curves[:, 0] == 1).all()
    assert (np.diff(curves) <= 0).all()
    assert ((lower <= curves) & (curves <= upper)).all()
    np.testing.assert_allclose(model.predict_survival(X[:20], times[[9, 2]]), curves[:, [9, 2]])


def test_a_new_horizon_needs_no_refit(fitted):
    model, X, _ = fitted
    model.horizon = 30
    try:
        np.testing.assert_allclose(model.predict(X), 1 - model.predict_survival(X, 30)[:, 0])
        lower, _ = model.predict_survival_interval(X, 30)
        np.testing.assert_allclose(model.predict_interval(X)[1][:, 1:], 1 - lower)
        np.testing.assert_allclose(model.predict_draws(X).mean(0), model.predict_proba(X), 1e-5)
        assert model.family_.horizon == 30
    finally:
        model.horizon = None


def test_past_the_follow_up_little_is_claimed(fitted):
    model, X, y = fitted
    times = y["days"].max() * np.array([1, 2])
    with pytest.warns(UserWarning, match="followed beyond"):
        lower, upper = model.predict_survival_interval(X[:5], times)
    assert (lower[:, 1] == 0).all()
    assert (upper[:, 1] == upper[:, 0]).all()
    with pytest.raises(ValueError, match="followed beyond"):
        clone(model).set_params(horizon=times[1]).fit(X, y)
    with pytest.raises(ValueError, match="0 or above"):
        model.predict_survival(X, [-1])


def test_a_saved_model_gives_the_same_curves(fitted, tmp_path):
    model, X, _ = fitted
    gapwood.save(model, tmp_path / "model.gapwood")
    again = gapwood.load(tmp_path / "model.gapwood")
    assert again.horizon_ == model.horizon_
    bands = (own.predict_survival_interval(X[:9], [5, 50]) for own in (again, model))
    np.testing.assert_array_equal(*bands)


def test_the_value_worth_collecting_is_the_one_that_drives_the_risk(fitted):
    model, X, _ = fitted
    new = X[:10].assign(job=None, region=None)
    values = gapwood.value_of_information(model, gapwood.MICE(2, 1, random_state=0).fit(X), new)
    assert values["job"].mean() > 10 * values["region"].mean()
    assert model.feature_names_in_[model.feature_importances_.argmax()] in ("job", "monthly income")
