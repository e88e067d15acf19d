"""What every classifier owes its users, including each way in which other tools fail them."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from quick_models import CLASSIFIERS
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

every_classifier = pytest.mark.parametrize("make", CLASSIFIERS.values(), ids=CLASSIFIERS)


def loans(n_rows=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "monthly income": rng.lognormal(size=n_rows),
            "job": rng.choice(["clerk", "cook", "nurse", "pilot"], n_rows),
            "children": pd.array(rng.integers(0, 4, n_rows), "Int64"),
            "owner": pd.array(rng.random(n_rows) < 0.5, "boolean"),
            "opened": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(0, 900, n_rows), "D"),
            "region": pd.Categorical(rng.choice(["north", "south", "west"], n_rows)),
        }
    )
    y = np.where(X["job"].isin(["clerk", "nurse"]) & (X["monthly income"] < 2), "bad", "good")
    for name in ("children", "owner", "opened", "region"):
        X.loc[rng.random(n_rows) < 0.2, name] = None
    return X, y


@pytest.fixture(scope="module", params=CLASSIFIERS)
def fitted(request):
    X, y = loans()
    return CLASSIFIERS[request.param]().fit(X, y), X, y


@parametrize_with_checks([make() for make in CLASSIFIERS.values()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_mixed_columns_and_text_labels_are_learned(fitted):
    model, _, _ = fitted
    X, y = loans(seed=1)
    assert list(model.classes_) == ["bad", "good"]
    assert (model.predict(X) == y).mean() > 0.97


@every_classifier
def test_rows_with_a_gap_never_default_although_risk_rises_with_the_value(make):
    rng = np.random.default_rng(0)
    x = rng.random(1500)
    y = (rng.random(1500) < x) & (np.arange(1500) >= 400)
    x[:400] = np.nan
    risk = make().fit(x[:, None], y).predict_proba([[np.nan], [0.5], [0.95]])[:, 1]
    assert risk[0] < 0.03
    assert risk[1] == pytest.approx(0.5, abs=0.15)
    assert risk[2] > 0.8


def test_no_row_is_dropped(fitted):
    model, X, _ = fitted
    blank = X.mask(np.arange(len(X))[:, None].repeat(X.shape[1], axis=1) < 5)
    probabilities = model.predict_proba(blank)
    assert probabilities.shape == (len(X), 2)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_columns_and_categories_are_matched_by_name(fitted):
    model, X, _ = fitted
    other = X.iloc[:, ::-1].assign(
        region=X["region"].cat.reorder_categories(["west", "north", "south"]),
        job=pd.Categorical(X["job"], ["pilot", "spare", "nurse", "cook", "clerk"]),
        extra=1,
    )
    np.testing.assert_array_equal(model.predict_proba(other), model.predict_proba(X))


def test_a_missing_column_is_named(fitted):
    model, X, _ = fitted
    with pytest.raises(ValueError, match="monthly income"):
        model.predict(X.drop(columns="monthly income"))


def test_a_prediction_depends_on_its_row_alone(fitted):
    model, X, _ = fitted
    cooks = np.flatnonzero(X["job"] == "cook")[::-1]
    for rows in (cooks, cooks[:1]):
        part = X.iloc[rows]
        np.testing.assert_array_equal(model.predict_proba(part), model.predict_proba(X)[rows])
        np.testing.assert_array_equal(model.predict_draws(part), model.predict_draws(X)[:, rows])


@pytest.mark.parametrize("unknown", ["astronaut", None], ids=["unseen category", "first gap"])
def test_what_training_never_showed_is_averaged_over(fitted, unknown):
    model, X, _ = fitted
    poor = X[X["monthly income"] < 1]
    # Half of the jobs default at this income, and the others never do.
    assert model.predict_proba(poor.assign(job=unknown))[:, 0].mean() == pytest.approx(
        0.5, abs=0.25
    )
    known, new = (model.predict_uncertainty(t)["total"] for t in (poor, poor.assign(job=unknown)))
    assert new.mean() > known.mean()


def test_draws_intervals_and_uncertainty_agree(fitted):
    model, X, _ = fitted
    X = X.set_axis(np.arange(len(X))[::-1] + 10)
    draws = model.predict_draws(X)
    np.testing.assert_allclose(draws.sum(axis=2), 1)
    np.testing.assert_allclose(draws.mean(axis=0), model.predict_proba(X), atol=0.04)
    np.testing.assert_allclose(
        model.predict_interval(X, 0.8), np.quantile(draws, [0.1, 0.9], axis=0)
    )
    parts = model.predict_uncertainty(X)
    assert parts.index.equals(X.index)
    assert (parts >= 0).all(axis=None)
    np.testing.assert_allclose(parts["aleatoric"] + parts["epistemic"], parts["total"])


@pytest.mark.parametrize("level", [0, 1, 90, "0.9"])
def test_a_level_outside_zero_to_one_is_refused(fitted, level):
    with pytest.raises(ValueError, match="level"):
        fitted[0].predict_interval(fitted[1], level)


@every_classifier
def test_one_seed_gives_one_result_on_any_number_of_threads(make):
    X, y = loans(1500)
    one, three = (make(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one.predict_proba(X), three.predict_proba(X))
    np.testing.assert_array_equal(one.predict_draws(X), three.predict_draws(X))
    assert (make(random_state=1).fit(X, y).predict_proba(X) != one.predict_proba(X)).any()


@every_classifier
@pytest.mark.parametrize(("scale", "shift"), [(0.1, 0), (1e9, 0), (1e-12, 0), (1.8, 32)])
def test_rescaling_a_column_changes_nothing(make, scale, shift):
    rng = np.random.default_rng(0)
    X = np.column_stack([2.0 * rng.integers(0, 30, 300), rng.normal(size=300)])
    y = X[:, 0] / 20 + X[:, 1] + rng.normal(size=300) > 1.5
    X[::9, 0] = np.nan
    new = np.column_stack([np.arange(60.0), np.zeros(60)])  # the odd ones lie on the cuts
    plain = make().fit(X, y).predict_proba(new)
    scaled = make().fit(X * [scale, 1] + [shift, 0], y).predict_proba(new * [scale, 1] + [shift, 0])
    np.testing.assert_allclose(scaled, plain, atol=1e-9)


def test_a_pickled_model_predicts_the_same_in_a_new_process(fitted, tmp_path):
    model, X, _ = fitted
    (tmp_path / "in").write_bytes(pickle.dumps((model, X)))
    code = (
        "import pickle, numpy; model, X = pickle.load(open('in', 'rb'));"
        "numpy.savez('out', model.predict_proba(X), model.predict_draws(X))"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    mean, draws = np.load(tmp_path / "out.npz").values()
    np.testing.assert_array_equal(mean, model.predict_proba(X))
    np.testing.assert_array_equal(draws, model.predict_draws(X))


@every_classifier
def test_constant_empty_and_infinite_columns_are_kept(make):
    ratio = np.tile([-np.inf, 0.5, 1.5, np.inf], 50)
    X = pd.DataFrame({"same": 1, "empty": None, "ratio": ratio}, index=np.arange(200)[::-1])
    model = make().fit(X, pd.Series(np.isinf(ratio), X.index))
    assert list(model.feature_names_in_) == ["same", "empty", "ratio"]
    np.testing.assert_allclose(model.feature_importances_, [0, 0, 1])
    np.testing.assert_array_equal(model.predict(X.assign(empty="now text")), np.isinf(ratio))


@every_classifier
def test_without_a_usable_column_it_predicts_the_class_shares(make):
    model = make().fit(np.ones((200, 2)), [0] * 150 + [1] * 50)
    np.testing.assert_allclose(model.predict_proba([[1, 5]]), [[0.75, 0.25]], atol=0.02)


@every_classifier
@pytest.mark.parametrize(
    "labels",
    [
        [True, False],
        [-1, 7, 3],
        ["b", "a"],
        [1, "one"],
        pd.Categorical([0.5, 1.5]),
        pd.array([1, 2], "Int64"),
        pd.to_datetime(["2020-01-01", "2021-01-01"]),
    ],
    ids=["bool", "int", "text", "mixed", "category", "nullable", "date"],
)
def test_any_label_type_comes_back_as_given(make, labels):
    x = np.arange(120) % len(labels)
    y = pd.Series(labels).iloc[x]
    assert (pd.Series(make().fit(x[:, None], y).predict(x[:, None]), y.index) == y).all()


@every_classifier
@pytest.mark.parametrize(
    ("y", "message"),
    [(["a", None, "b"], "no label"), ([1, 1, 1], "one class"), ([0, 1], "3 rows but y has 2")],
)
def test_bad_labels_are_refused(make, y, message):
    model = make()
    with pytest.raises(ValueError, match=message):
        model.fit([[1], [2], [3]], y)
    with pytest.raises(NotFittedError):
        model.predict([[1]])


@every_classifier
def test_it_works_in_cross_validation_and_leaves_its_input_alone(make):
    X, y = loans()
    before = X.copy()
    assert cross_val_score(make(), X, y, cv=2).min() > 0.93
    make().fit(X, y, groups=np.arange(len(X)) // 4)
    pd.testing.assert_frame_equal(X, before)
