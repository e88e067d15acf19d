"""What every classifier owes its users, beyond test_model_contract.py."""

import numpy as np
import pandas as pd
import pytest
from contract import loans
from quick_models import CLASSIFIERS
from sklearn.exceptions import NotFittedError

every_classifier = pytest.mark.parametrize("make", CLASSIFIERS.values(), ids=CLASSIFIERS)


@pytest.fixture(scope="module", params=CLASSIFIERS)
def fitted(request):
    X, y = loans()
    return CLASSIFIERS[request.param]().fit(X, y), X, y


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
    assert make().fit(x[:, None], y).score(x[:, None], y) == 1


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
