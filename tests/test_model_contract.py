"""What every model owes its users, including each way in which other tools fail them."""

import functools
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from contract import expected, table_for
from quick_models import CLASSIFIERS, REGRESSORS, SURVIVAL
from sklearn import config_context
from sklearn.base import is_classifier, is_regressor
from sklearn.model_selection import GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import gapwood

ESTIMATORS = [
    name
    for name in gapwood.__all__
    if name.endswith(("Classifier", "Regressor", "Survival", "MICE"))
]
MODELS = {f"{name} classifier": make for name, make in CLASSIFIERS.items()}
MODELS |= {f"{name} regressor": make for name, make in REGRESSORS.items()}
TAKE_A_VECTOR = MODELS.copy()  # as y, which scikit-learn's checks need
MODELS |= {f"{name} survival": make for name, make in SURVIVAL.items()}
every_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)


@functools.cache
def fit_of(name):
    model = MODELS[name]()
    X, y = table_for(model)
    return model.fit(X, y), X, y


@pytest.fixture(params=MODELS)
def fitted(request):
    return fit_of(request.param)


@parametrize_with_checks(
    [make() for make in TAKE_A_VECTOR.values()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "Weights are relative, and not repeats."
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_columns_and_categories_are_matched_by_name(fitted):
    model, X, _ = fitted
    other = X.iloc[:, ::-1].assign(
        region=X["region"].cat.reorder_categories(["west", "north", "south"]),
        job=pd.Categorical(X["job"], ["pilot", "spare", "nurse", "cook", "clerk"]),
        extra=1,
    )
    np.testing.assert_array_equal(expected(model, other), expected(model, X))


def test_a_missing_column_is_named(fitted):
    model, X, _ = fitted
    with pytest.raises(ValueError, match="monthly income"):
        model.predict(X.drop(columns="monthly income"))


def test_a_prediction_depends_on_its_row_alone(fitted):
    model, X, _ = fitted
    cooks = np.flatnonzero(X["job"] == "cook")[::-1]
    for rows in (cooks, cooks[:1]):
        part = X.iloc[rows]
        np.testing.assert_array_equal(expected(model, part), expected(model, X)[rows])
        np.testing.assert_array_equal(model.predict_draws(part), model.predict_draws(X)[:, rows])


def test_the_summary_equals_the_three_calls(fitted):
    model, X, _ = fitted
    summary = model.predict_summary(X, 0.8)
    rounding = 1e-5 if hasattr(model, "predict_survival") else 0  # its draws are tilted to the mean
    np.testing.assert_allclose(summary.mean, expected(model, X), rtol=rounding)
    np.testing.assert_array_equal(summary[1:3], model.predict_interval(X, 0.8))
    pd.testing.assert_frame_equal(summary.uncertainty, model.predict_uncertainty(X))


@pytest.mark.parametrize("level", [0, 1, 90, "0.9"])
def test_a_level_outside_zero_to_one_is_refused(fitted, level):
    with pytest.raises(ValueError, match="level"):
        fitted[0].predict_interval(fitted[1], level)


@every_model
def test_one_seed_gives_one_result_on_any_number_of_threads(make):
    X, y = table_for(make(), 1500)
    one, three = (make(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    np.testing.assert_array_equal(expected(one, X), expected(three, X))
    np.testing.assert_array_equal(one.predict_draws(X), three.predict_draws(X))
    assert (make(random_state=1).fit(X, y).predict_draws(X) != one.predict_draws(X)).any()


@every_model
@pytest.mark.parametrize(("scale", "shift"), [(0.1, 0), (1e9, 0), (1e-12, 0), (1.8, 32)])
def test_rescaling_a_column_changes_nothing(make, scale, shift):
    rng = np.random.default_rng(0)
    X = np.column_stack([2.0 * rng.integers(0, 30, 300), rng.normal(size=300)])
    y = X[:, 0] / 20 + X[:, 1] + rng.normal(size=300) > 1.5
    if hasattr(make(), "predict_survival"):
        y = {"event": y, "time": rng.exponential(size=300)}
    X[::9, 0] = np.nan
    new = np.column_stack([np.arange(60.0), np.zeros(60)])  # the odd ones lie on the cuts
    plain = expected(make().fit(X, y), new)
    scaled = expected(make().fit(X * [scale, 1] + [shift, 0], y), new * [scale, 1] + [shift, 0])
    np.testing.assert_allclose(scaled, plain, atol=1e-9)


def test_pickled_models_predict_the_same_in_a_new_process(tmp_path):
    fits = [fit_of(name) for name in MODELS]
    (tmp_path / "in").write_bytes(pickle.dumps(fits))
    code = (
        "import pickle, sys; fits = pickle.load(open('in', 'rb'));"
        "pickle.dump([(getattr(model, 'predict_proba', model.predict)(X), model.predict_draws(X))"
        " for model, X, _ in fits], sys.stdout.buffer)"
    )
    found = pickle.loads(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path))
    for name, (model, X, _), (mean, draws) in zip(MODELS, fits, found, strict=True):
        np.testing.assert_array_equal(mean, expected(model, X), name)
        np.testing.assert_array_equal(draws, model.predict_draws(X), name)


@every_model
def test_it_works_in_cross_validation_and_leaves_its_input_alone(make):
    X, y = table_for(make())
    before = X.copy()
    least = 0.93 if is_classifier(make()) else 0.85 if is_regressor(make()) else 0.7
    assert cross_val_score(make(), X, y, cv=2).min() > least
    make().fit(X, y, groups=np.arange(len(X)) // 4)
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_weights_in_third_place_are_not_taken_for_groups(name):
    with pytest.raises(TypeError, match="positional"):
        getattr(gapwood, name)().fit([[0], [1]], [0, 1], [0.5, 2.0])


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if name != "MICE"])
def test_metadata_routing_gives_each_fit_the_groups_of_its_rows(name, monkeypatch):
    kind, seen = getattr(gapwood, name), []

    @functools.wraps(kind.fit)
    def fit(self, X, y, *, groups):
        seen.append(np.array_equal(groups, X[:, 0] // 4))
        return self

    monkeypatch.setattr(kind, "fit", fit)
    rows = np.arange(40)
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(FunctionTransformer(), kind().set_fit_request(groups=True))
        cross_validate(
            model,
            rows[:, None],
            rows % 2,
            cv=GroupKFold(2),
            scoring=lambda *_: 0,
            params={"groups": rows // 4},
            error_score="raise",
        )
    assert seen == [True, True]


@every_model
def test_routed_groups_give_the_model_of_a_direct_fit(make):
    X, y = table_for(make(), 120)
    groups = np.arange(120) // 4
    direct = expected(make().fit(X, y, groups=groups), X)
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(make().set_fit_request(groups=True)).fit(X, y, groups=groups)
        np.testing.assert_array_equal(expected(routed, X), direct)
