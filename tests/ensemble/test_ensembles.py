import numpy as np
import pandas as pd
import pytest
from contract import expected, loans, losses
from quick_models import CLASSIFIERS, REGRESSORS
from scipy.special import softmax
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from gapwood import (
    ModelAveragingClassifier,
    SoftVoteClassifier,
    StackedClassifier,
    StackedRegressor,
)
from gapwood.core.outcomes import Classes
from gapwood.ensemble.boosting import BoostedClassifier, BoostedRegressor
from gapwood.ensemble.folds import held_out_rows
from gapwood.ensemble.linear import LinearClassifier, LinearRegressor


def three_classes(n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    best = (X.to_numpy() * [2, 1, 0] + rng.gumbel(size=(n_rows, 3))).argmax(axis=1)
    return X, np.array(["low", "mid", "top"])[best]


def test_the_soft_vote_equals_scikit_learns():
    X, y = three_classes()
    members = [
        ("logistic", LogisticRegression()),
        ("bayes", GaussianNB()),
        ("xgboost", XGBClassifier(n_estimators=5, n_jobs=1)),
    ]
    ours = SoftVoteClassifier(members).fit(X, y)
    theirs = VotingClassifier(members, voting="soft").fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X[["c", "b", "a"]]), theirs.predict_proba(X))
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(ours.predict_draws(X).mean(axis=0), ours.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("ensemble", [StackedClassifier, ModelAveragingClassifier])
def test_a_member_that_memorises_gets_no_weight(ensemble):
    X, y = three_classes()
    members = {"memory": KNeighborsClassifier(1), "logistic": LogisticRegression()}
    for table, labels, groups in [
        (X, y, None),
        (pd.concat([X] * 3), np.tile(y, 3), None),  # exact copies
        (pd.concat([X, X + 1e-6]), np.tile(y, 2), np.tile(np.arange(len(y)), 2)),
    ]:
        weights = ensemble(members, random_state=0).fit(table, labels, groups=groups).weights_
        assert weights.loc["memory", "weight"] < 0.05
        assert weights.loc["logistic", "weight"] == pytest.approx(1, abs=0.15)
        assert weights["held_out_loss"].idxmin() == "logistic"


def test_members_inside_pipelines_are_seeded_and_the_originals_are_left_alone():
    X, y = three_classes()
    member = make_pipeline(StandardScaler(), DecisionTreeClassifier(splitter="random", max_depth=3))
    first, again = (StackedClassifier({"m": member}, random_state=0).fit(X, y) for _ in range(2))
    np.testing.assert_array_equal(first.predict_proba(X), again.predict_proba(X))
    assert member[-1].random_state is None


def test_a_class_with_one_row_is_kept():
    X, y = three_classes(60)
    y[0] = "odd"
    model = CLASSIFIERS["stack"]().fit(X, y)
    assert list(model.classes_) == ["low", "mid", "odd", "top"]
    assert (model.predict_proba(X) > 0).all()
    assert "odd" in model.members_["tree"].classes_


@pytest.mark.parametrize(
    ("members", "message"),
    [({}, "at least one"), ({"r": Ridge()}, "'r' must be a classifier"), ([GaussianNB()], "names")],
)
def test_unsuitable_members_are_refused(members, message):
    with pytest.raises(ValueError, match=message):
        StackedClassifier(members).fit(*three_classes())


def test_intervals_widen_where_the_noise_does():
    rng = np.random.default_rng(0)
    x = rng.random(6000)
    y = 5 * x + rng.normal(size=6000) * np.where(x < 0.5, 0.3, 2)
    model = REGRESSORS["stack"]().fit(x[:2000, None], y[:2000])
    lower, upper = model.predict_interval(x[2000:, None], 0.8)
    inside = (lower <= y[2000:]) & (y[2000:] <= upper)
    for half in (x[2000:] < 0.5, x[2000:] >= 0.5):
        assert inside[half].mean() == pytest.approx(0.8, abs=0.1)


def test_other_libraries_regressors_get_intervals_too():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 2))
    y = X @ [1, 2] + rng.standard_exponential(4000)
    members = {"line": LinearRegression(), "near": KNeighborsRegressor()}
    lower, upper = StackedRegressor(members).fit(X[:2000], y[:2000]).predict_interval(X[2000:])
    assert (y[2000:] < lower).mean() == pytest.approx(0.05, abs=0.025)
    assert (y[2000:] > upper).mean() == pytest.approx(0.05, abs=0.025)


@pytest.mark.parametrize(
    ("make", "table"),
    [
        (CLASSIFIERS["stack"], three_classes),
        (CLASSIFIERS["bart"], three_classes),
        (REGRESSORS["stack"], losses),
    ],
    ids=["stack", "bart", "regression stack"],
)
def test_chains_sampled_apart_give_the_model_of_one_fit(make, table):
    X, y = table()
    parts = [make().sample_part(X, y, part, 3) for part in range(3)]
    whole, merged = make().fit(X, y), make().fit(X, y, parts=parts[::-1])
    np.testing.assert_array_equal(merged.predict_draws(X), whole.predict_draws(X))
    with pytest.raises(ValueError, match="other data"):
        make().fit(X, y[::-1], parts=parts)


def test_a_part_holds_just_its_chains_and_they_are_not_run_again():
    X, y = loans()
    parts = [CLASSIFIERS["bart"]().sample_part(X, y, part, 2) for part in range(2)]
    assert [list(part.runs) for part in parts] == [[0], [1]]
    parts[1].runs[1][0].trace[:] = -1
    traces = CLASSIFIERS["bart"]().fit(X, y, parts=parts).traces_
    assert (traces.loc[traces["chain"] == 1, "n_splits"] == -1).all()


def test_the_linear_members_equal_scikit_learns_at_their_penalty():
    X, y = three_classes()
    model = LinearClassifier(random_state=0).fit(X, y)
    logs = []
    assert len(model.fits_) == 2
    for fit in model.fits_:
        terms = fit.encoding.transform(X)
        theirs = LogisticRegression(C=1 / fit.penalty, tol=1e-10).fit(terms, y)
        logs.append(theirs.predict_log_proba(terms))
    np.testing.assert_allclose(model.predict_proba(X), softmax(np.mean(logs, 0), 1), atol=1e-3)

    wide = np.random.default_rng(0).normal(size=(40, 90))
    target = wide[:, :30].sum(axis=1)
    model = LinearRegressor(random_state=0).fit(wide, target)
    both = [(fit.penalty, fit.encoding.transform(wide)) for fit in model.fits_]
    theirs = [Ridge(penalty).fit(terms, target).predict(terms) for penalty, terms in both]
    np.testing.assert_allclose(model.predict(wide), np.mean(theirs, axis=0), atol=1e-7)


def test_a_linear_member_drops_the_scale_that_predicts_clearly_worse():
    x = np.random.default_rng(0).lognormal(size=(300, 1))
    model = LinearRegressor(family="normal", random_state=0).fit(x, 2 * x[:, 0])
    np.testing.assert_allclose(model.predict(x), 2 * x[:, 0], atol=0.01)


@pytest.mark.parametrize(
    ("model", "table"), [(BoostedClassifier, loans), (BoostedRegressor, losses)]
)
def test_boosting_learns_raw_tables_alike_on_any_number_of_threads(model, table):
    X, y = table()
    one, three = (model(random_state=0, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    np.testing.assert_array_equal(expected(one, X), expected(three, X))
    assert one.score(*table(seed=1)) > 0.85


def test_boosting_stops_early_on_noise():
    rng = np.random.default_rng(0)
    model = BoostedClassifier(random_state=0).fit(rng.random((500, 5)), rng.random(500) < 0.5)
    assert model.n_rounds_ <= 20


def test_a_common_pattern_is_spread_over_the_folds_but_a_copy_is_not():
    x = np.r_[np.full(100, np.nan), np.arange(200) // 2]
    y = np.arange(300) % 2
    folds = held_out_rows(
        pd.DataFrame({"x": x}), Classes.encode(y, 300), "auto", np.random.SeedSequence(0)
    )
    assert all(np.isnan(x[rows]).sum() >= 10 for rows in folds)
    assert all(np.isin(rows[rows >= 100] ^ 1, rows).all() for rows in folds)


@pytest.mark.parametrize("unknown", ["astronaut", None])
def test_boosting_averages_over_what_training_never_showed(unknown):
    X, y = loans()
    poor = X[X["monthly income"] < 1].assign(job=unknown)  # half of the jobs default here
    classifier = BoostedClassifier(random_state=0).fit(X, y)
    assert classifier.predict_proba(poor)[:, 0] == pytest.approx(0.5, abs=0.15)
    regressor = BoostedRegressor(random_state=0).fit(X, 1.0 * (y == "bad"))
    assert regressor.predict(poor) == pytest.approx(0.5, abs=0.15)


def test_a_default_member_without_weight_is_neither_finished_nor_kept():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    y = X @ [1, -1, 1, -1] > 0
    model = StackedClassifier(random_state=0).fit(X, y)
    weights = model.weights_["weight"]
    assert weights.idxmax() == "linear"
    assert weights[["tree", "forest"]].tolist() == [0, 0]
    assert set(model.members_) == {"bart", "tree", *weights.index[weights > 0]}
    assert list(model.predict_members(X)) == list(model.members_)
    assert model.members_["tree"].plan_.n_chains == 6
    np.testing.assert_allclose(
        model.predict_draws(X[:5]).mean(axis=0), model.predict_proba(X[:5]), atol=1e-6
    )


def test_high_effort_has_more_members_and_folds():
    X, y = three_classes(100)
    model = StackedRegressor(effort="high", random_state=0).fit(X, X["a"] + (y == "low"))
    assert {"deep_boosting", "mixed_kernel"} < set(model.weights_.index)
    named = StackedClassifier({"boosting": BoostedClassifier()}, effort="high").fit(X, y)
    assert len(named.members_["boosting"].boosters_) == 10
    with pytest.raises(ValueError, match="effort"):
        StackedClassifier({"bayes": GaussianNB()}, effort="best").fit(X, y)


def test_the_default_tree_sits_out_where_categories_are_huge():
    X = pd.DataFrame({"shop": [f"no. {k % 120}" for k in range(360)]})
    model = StackedClassifier(n_folds=2, random_state=0).fit(X, np.arange(360) % 120 < 60)
    assert "tree" not in model.weights_.index
    assert model.score(X, np.arange(360) % 120 < 60) > 0.9
