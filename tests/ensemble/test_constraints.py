import numpy as np
import pandas as pd
import pytest
from scipy.optimize import lsq_linear
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import gapwood
from gapwood import StackedClassifier, StackedRegressor, StackedSurvival
from gapwood.ensemble.boosting import BoostedClassifier
from gapwood.ensemble.features import Combined
from gapwood.ensemble.linear import LinearClassifier, LinearRegressor
from gapwood.ensemble.neighbours import NeighboursClassifier

GRADES = pd.CategoricalDtype(["low", "rare", "mid", "high"], ordered=True)
SIGNS = {"up": 1, "down": -1, "grade": 1, "flag": -1, "day": 1}
NUMBERS = np.array([-np.inf, -1e300, -50, *np.linspace(-4, 4, 81), 50, 1e300, np.inf])
GRIDS = {
    "up": NUMBERS,
    "down": NUMBERS,
    "grade": np.array(GRADES.categories),
    "flag": np.array([False, True]),
    "day": pd.date_range("2019", "2022", periods=30).to_numpy(),
}
QUICK = {"n_folds": 2, "random_state": 0, "n_jobs": 1}
SHORT = {"bart__n_trees": 10, "bart__n_chains": 1, "bart__n_burn": 30, "bart__n_draws": 20}


def table(n_rows=400):
    """With a signal that goes against every constraint somewhere."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=["up", "down", "free", "whole"])
    X["grade"] = pd.Categorical(rng.choice(["low", "mid", "high"], n_rows), dtype=GRADES)
    X["flag"], X["shop"] = rng.random(n_rows) < 0.5, rng.choice(list("abc"), n_rows)
    X["day"] = pd.Timestamp("2020") + pd.to_timedelta(days := rng.integers(0, 365, n_rows), "D")
    signal = X["up"] + np.sin(4 * X["up"]) - X["down"] * (X["free"] + 0.5) + np.cos(days / 50)
    signal += 2 * (X["grade"] == "mid") + (X["grade"] == "high") + X["flag"] * X["whole"] - 1
    for name in "up", "free", "grade":
        X[name] = X[name].mask(rng.random(n_rows) < 0.1)
    return X, signal.to_numpy(), rng


def steps(predict, X, name, grid):
    """(rows, steps, ...) along the grid, of rows with gaps and cells that training never showed."""
    rows = X[:12].reset_index(drop=True)
    if "whole" in rows:
        rows.loc[0, "whole"], rows.loc[1, "shop"] = np.nan, "new"
        rows.loc[2, ["up", "down", "free"]] = np.inf
    tried = rows.iloc[np.arange(12).repeat(len(grid))].assign(**{name: np.tile(grid, 12)})
    predicted = predict(tried)
    return np.diff(predicted.reshape(12, len(grid), *predicted.shape[1:]), axis=1)


def assert_monotone(predict, X, signs=SIGNS):
    found = {name: sign * steps(predict, X, name, GRIDS[name]) for name, sign in signs.items()}
    assert {name: own.min() for name, own in found.items() if not own.min() >= -1e-12} == {}
    assert found["up"].max() > 1e-3
    return found


def risk_of(model):
    return lambda X: model.predict_proba(X)[:, 1]


def test_a_classifier_keeps_its_constraints_and_its_intervals_also_from_a_file(tmp_path):
    X, signal, rng = table()
    y = np.where(rng.random(len(X)) < expit(2 * signal), "yes", "no")
    model = StackedClassifier(monotonic_cst=SIGNS, **QUICK).set_params(**SHORT).fit(X, y)
    found = assert_monotone(risk_of(model), X)
    assert found["grade"].max() > 0.05  # by its order, and not by the alphabet
    out = model.weights_[model.weights_["sits_out"]]
    assert list(out.index) == ["bart", "tree", "forest", "kernel"]
    assert not out[["weight", "lower", "upper"]].any(axis=None)
    for name in model.members_.keys() - {"bart"}:
        assert_monotone(risk_of(model.members_[name]), X)
    assert steps(risk_of(model.members_["bart"]), X, "down", NUMBERS).max() > 0
    gapwood.save(model, tmp_path / "model.gapwood")
    mean, lower, upper, parts = gapwood.load(tmp_path / "model.gapwood").predict_summary(X)
    np.testing.assert_array_equal(mean, model.predict_proba(X))
    assert ((lower < mean) & (mean < upper)).mean() > 0.95
    assert (parts["epistemic"] > 0).all()


@pytest.mark.parametrize("family", ["normal", "count", "nonnegative"])
def test_a_regressor_keeps_its_constraints_beyond_the_range(family):
    X, signal, rng = table()
    signal = 0.3 * signal - 0.7 * X["down"].to_numpy()
    y = signal + rng.normal(0, 0.2, len(X)) if family == "normal" else rng.poisson(np.exp(signal))
    model = StackedRegressor(family=family, monotonic_cst=SIGNS, **QUICK).set_params(**SHORT)
    model.fit(X, y, sample_weight=rng.uniform(1, 2, len(X)))
    assert_monotone(model.predict, X)
    assert family != "normal" or any(trend.slopes.any() for trend in model.trends_)
    mean, lower, upper, _ = model.predict_summary(X)
    np.testing.assert_allclose(mean, model.predict(X))
    assert ((lower <= y) & (y <= upper)).mean() > 0.85


def test_survival_risks_keep_their_constraints_at_every_time(tmp_path):
    X, signal, rng = table(200)
    time = rng.exponential(np.exp(-signal))
    y = pd.DataFrame({"event": time < 2, "time": time.clip(max=2)})
    model = StackedSurvival(monotonic_cst=SIGNS, **QUICK).set_params(**SHORT).fit(X, y)
    gapwood.save(model, tmp_path / "model.gapwood")
    model = gapwood.load(tmp_path / "model.gapwood")
    found = assert_monotone(lambda new: 1 - model.predict_survival(new, [0.05, 0.5, 2]), X)
    assert found["grade"].max() > 0.02
    assert_monotone(model.members_["boosting"].predict, X)


def test_a_ratio_may_help_but_never_turns_a_constraint_around():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(0, 1.5, (1500, 2)), columns=["up", "down"])
    y = X["up"] / X["down"] > rng.lognormal(0, 0.05, len(X))
    model = BoostedClassifier(monotonic_cst=[1, -1], random_state=0, n_jobs=1).fit(X, y)
    assert {Combined((0, 1), True, 1), Combined((1, 0), True, -1)} & {
        own.feature for own in model.derived_
    }
    X.iloc[:4] = [[0, 0], [-1, -1], [np.inf, np.inf], [-np.inf, 2]]
    assert_monotone(risk_of(model), X, {"up": 1, "down": -1})


def test_signed_slopes_are_those_of_bounded_least_squares():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (200, 4)) * 1.0
    X[:, 1] = np.where(rng.random(200) < 0.7, X[:, 0], X[:, 1])
    y = X @ [2, -1, -1, 1] + rng.normal(size=200)
    model = LinearRegressor(family="normal", monotonic_cst=[1, 1, -1, 0], random_state=0).fit(X, y)
    encoding, penalty, coefficients = model.fits_[0]
    terms = np.vstack([encoding.transform(X), np.sqrt(penalty) * np.eye(4)])
    aim = np.append((y - model.centre_) / model.spread_, np.zeros(4))
    bounds = [0, 0, -np.inf, -np.inf], [np.inf, np.inf, 0, np.inf]
    np.testing.assert_allclose(coefficients[1:, 0], lsq_linear(terms, aim, bounds).x, atol=1e-6)
    assert coefficients[2, 0] == 0


def test_neighbours_find_clusters_and_keep_no_row():
    rng = np.random.default_rng(0)
    centres, labels = rng.normal(size=(60, 6)), rng.random(60) < 0.5
    rows = rng.integers(0, 60, 900)
    X, y = centres[rows] + rng.normal(0, 0.05, (900, 6)), labels[rows]
    model = NeighboursClassifier(monotonic_cst={0: 1}, random_state=0).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.95
    places = model.encoding_.transform(X[:600]).astype(np.float32)
    assert not {*map(tuple, places)} & {*map(tuple, np.hstack(model.landmarks_).T)}


def test_other_libraries_members_comply_or_sit_out():
    X, signal, _ = table()
    X, signs = X[["up", "down", "flag"]].fillna(0), {"up": 1, "flag": -1}
    forest = RandomForestClassifier(10, monotonic_cst=[0, -1, 0])
    members = {"forest": forest, "plain": LogisticRegression(), "piped": make_pipeline(forest)}
    model = StackedClassifier(members, monotonic_cst=signs, **QUICK).fit(X, signal > 0)
    assert list(model.members_) == ["forest"]
    assert model.members_["forest"].monotonic_cst == [1, -1, -1]
    assert model.weights_["sits_out"].tolist() == [False, True, True]
    assert steps(risk_of(model), X, "up", NUMBERS[2:-2]).min() >= -1e-12
    members = {
        loss: HistGradientBoostingRegressor(loss=loss, max_iter=5)
        for loss in ("squared_error", "absolute_error")
    }
    model = StackedRegressor(members, monotonic_cst=signs, **QUICK).fit(X, signal)
    assert list(model.members_) == ["squared_error"]
    with pytest.raises(ValueError, match="No member can keep"):
        StackedClassifier({"plain": LogisticRegression()}, monotonic_cst=signs).fit(X, signal > 0)


def test_signs_of_zero_change_nothing():
    X, signal, _ = table(100)
    free, zero = (
        StackedClassifier({"linear": LinearClassifier()}, monotonic_cst=own, **QUICK)
        for own in (None, {"shop": 0})
    )
    np.testing.assert_array_equal(*(m.fit(X, signal > 0).predict_proba(X) for m in (free, zero)))
    assert list(StackedClassifier(monotonic_cst=[0, 0])._members())[-1] == "kernel"


@pytest.mark.parametrize(
    ("given", "n_classes", "message"),
    [
        ({"up": 1}, 3, "needs two classes"),
        ({"shop": 1}, 2, "'shop' holds categories without an order"),
        ({"upp": 1}, 2, r"lacks: \['upp'\]"),
        ({"up": 2}, 2, "1, -1 or 0, not 2"),
        ({"up": "rising"}, 2, "1, -1 or 0"),
        ([1, 0], 2, "each of the 8 columns"),
        ("up", 2, "dict by column name"),
    ],
)
def test_wrong_constraints_are_refused(given, n_classes, message):
    with pytest.raises(ValueError, match=message):
        StackedClassifier(monotonic_cst=given).fit(table(60)[0], np.arange(60) % n_classes)
