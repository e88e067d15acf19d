"""What a user can rely on, whatever the method."""

import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from gapwood import MICE
from gapwood.missing.conditionals import METHODS


def holed(frame, rate=0.2, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < rate)


def mixed(n=200, seed=0):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n), unit="D")
    columns = {
        "a number": z + rng.normal(size=n),
        "income ($)": np.exp(z + rng.normal(size=n)).round(2),
        "single": rng.random(n).astype(np.float32),
        "count": pd.array(rng.poisson(np.exp(z / 2)), dtype="UInt8"),
        "term": rng.choice([12.0, 24.0, 60.0], n),
        "arrow": pd.array(rng.integers(0, 999, n), dtype="int64[pyarrow]"),
        "flag": pd.array(z > 0, dtype="boolean"),
        "answer": pd.Series(z + rng.normal(size=n) > 0, dtype=object),
        "text": pd.array(rng.choice(["x", "y y", "ß"], n), dtype="string"),
        "inferred": rng.choice(["p", "q"], n),
        "objects": pd.Series(rng.choice(["u", "v"], n), dtype=object),
        "grade": pd.Categorical(rng.choice([3, 1, 2], n), [3, 2, 1, 0], ordered=True),
        "band": pd.cut(z + rng.normal(size=n), [-9, 0, 1, 9]),
        "day": days,
        "zoned": days.tz_localize("Asia/Tokyo").as_unit("ns"),
        "month": days.to_period("M"),
        "date": days.date,
        "wait": pd.to_timedelta(rng.integers(0, 9999, n), unit="s"),
        "price": [Decimal(int(cents)).scaleb(-2) for cents in rng.integers(100, 9999, n)],
    }
    return pd.DataFrame(columns).set_axis(rng.permutation(n) // 2)


def numbers(n=300, width=4, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n, width)) + rng.normal(size=(n, 1))
    return pd.DataFrame(values).add_prefix("x")


def assert_completes(table, gappy):
    assert not table.isna().any(axis=None)
    assert table.dtypes.equals(gappy.dtypes)
    pd.testing.assert_frame_equal(table.mask(gappy.isna().to_numpy()), gappy, check_exact=True)


@parametrize_with_checks([MICE(2, 2, random_state=0)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", ["auto", *METHODS])
def test_cells_dtypes_index_and_order_come_back(method):
    gappy, new = holed(mixed()), holed(mixed(30, seed=1)).iloc[:, ::-1]
    before, imputer = gappy.copy(), MICE(2, 2, method, random_state=0)
    for table in imputer.fit_draw(gappy):
        assert_completes(table, gappy)
    for table in (imputer.transform(new), *imputer.draw(new)):
        assert_completes(table, new)
    pd.testing.assert_frame_equal(gappy, before)
    assert method == "auto" or method in imputer.methods_.values()


def test_default_gives_only_possible_values():
    gappy = holed(mixed())
    imputer = MICE(random_state=0)
    for table in (*imputer.fit_draw(gappy), imputer.transform(gappy), *imputer.draw(gappy)):
        for name in ("a number", "income ($)", "single", "count", "day", "wait", "arrow", "price"):
            seen = gappy[name].dropna()
            assert table[name].between(seen.min(), seen.max()).all()
        for name in ("term", "text", "grade", "answer"):
            assert set(table[name]) == set(gappy[name].dropna())
        assert table["income ($)"].equals(table["income ($)"].round(2))
        assert table["day"].equals(table["day"].dt.normalize())
        assert {type(cell) for cell in table["answer"]} == {bool}
        assert {type(cell) for cell in table["date"]} == {datetime.date}


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("method", ["auto", "pmm", "rank", "adaptive"])
def test_a_new_row_depends_only_on_itself(method, wide):
    gappy = holed(numbers(60, 70) if wide else mixed().reset_index(drop=True))
    mnar = {"selection": {gappy.columns[0]: 0.5}}
    imputer = MICE(2, 2, method, random_state=0, **mnar).fit(gappy)
    copy = pickle.loads(pickle.dumps(imputer))
    for rows in ([7], [40, 3, 3, 21], slice(None, None, -1)):
        some = gappy.iloc[rows]
        for run in (MICE.transform, lambda fitted, X: fitted.draw(X)[1]):
            expected = run(imputer, gappy).iloc[rows]
            pd.testing.assert_frame_equal(run(copy, some), expected, check_exact=True)


def test_long_tables_give_the_same_rows_in_chunks():
    gappy = holed(numbers(9000, 3), 0.4)
    imputer = MICE(1, 2, random_state=0).fit(gappy)
    chunks = [imputer.draw(gappy[start : start + 2500])[0] for start in range(0, 9000, 2500)]
    assert pd.concat(chunks).equals(imputer.draw(gappy)[0])


@pytest.mark.parametrize("make", [lambda: mixed(1500), lambda: numbers(80, 120)])
def test_threads_change_nothing(make):
    gappy, runs = holed(make()), []
    for threads in (1, 3):
        with threadpool_limits(threads):
            imputer = MICE(3, 2, random_state=4, n_jobs=threads)
            runs.append(pd.concat([*imputer.fit_draw(gappy), imputer.transform(gappy)]))
    assert runs[0].equals(runs[1])
    assert not runs[0].iloc[: len(gappy)].equals(MICE(3, 2, random_state=5).fit_draw(gappy)[0])


def test_an_empty_column_is_kept_and_named():
    gappy = holed(numbers()).assign(**{"never filled": np.nan})
    imputer = MICE(random_state=0)
    with pytest.warns(UserWarning, match="never filled"):
        table = imputer.fit_draw(gappy)[0]
    for result in (table, imputer.transform(gappy)):
        assert result.isna().sum().tolist() == [0, 0, 0, 0, 300]
    assert imputer.left_out("x0").to_numpy().tolist() == [
        ["x0", "never filled", "no observed value"]
    ]


def test_a_column_complete_in_training_is_filled_from_what_determines_it():
    whole = numbers().assign(twice=lambda t: 2 * t.x0 + 1, town=list("abcde") * 60)
    whole["region"] = whole["town"].map(dict(zip("abcde", "NNSSW", strict=True)))
    imputer = MICE(random_state=0).fit(whole)
    new = whole.assign(twice=np.nan, region=np.nan)
    pd.testing.assert_frame_equal(imputer.transform(new), whole, atol=1e-3)
    assert imputer.draw(new)[0]["twice"].to_numpy() == pytest.approx(whole["twice"], abs=1e-2)


@pytest.mark.parametrize("n", [300, 3000])
def test_collinear_columns_are_filled_from_each_other(n):
    whole = numbers(n).assign(copy=lambda t: t.x0, total=lambda t: t.x1 + t.x2, constant=7.0)
    gappy = holed(whole, 0.1)
    table = MICE(1, 15, random_state=0).fit_draw(gappy)[0]
    assert_completes(table, gappy)
    assert (table["copy"] - table["x0"]).abs().median() < 1e-3
    assert (table["total"] - table["x1"] - table["x2"]).abs().quantile(0.95) < 0.05


def test_twins_that_are_missing_together_still_follow_other_columns():
    whole = numbers(1000, 2).assign(twin=lambda t: t.x0, close=lambda t: t.x0 + 0.2 * t.x1)
    gappy = whole.drop(columns="x1")
    gappy.loc[:299, ["x0", "twin"]] = np.nan
    imputer = MICE(1, random_state=0)
    for table in (*imputer.fit_draw(gappy), *imputer.draw(gappy), imputer.transform(gappy)):
        assert table["x0"][:300].corr(whole["x0"][:300]) > 0.9


def test_new_rows_match_by_name_and_keep_what_training_lacked():
    imputer = MICE(random_state=0).fit(train := holed(mixed()[["a number", "text", "grade"]]))
    new = pd.DataFrame(
        {
            "id": [np.nan, 1.0, 2.0],
            "grade": pd.Categorical([1, None, None]),
            "text": ["unseen", None, "x"],
            "a number": [np.nan, 0.5, np.nan],
        }
    )
    table = imputer.transform(new)
    assert table.isna().sum().tolist() == [1, 0, 0, 0]
    assert table["text"][0] == "unseen"
    assert set(table["grade"]) <= {1, 2, 3}
    assert table[list(train)].equals(imputer.transform(new[list(train)]))
    labelled = imputer.set_output(transform="pandas").transform(new)
    assert labelled.equals(table[list(train)])


def test_a_wholly_empty_new_row_gets_each_kind_of_value():
    train = holed(mixed())
    row = MICE(2, 2, random_state=0).fit(train).transform(pd.DataFrame(np.nan, [0], train.columns))
    assert not row.isna().any(axis=None)
    assert row.loc[0, "text"] in {"x", "y y", "ß"}
    assert isinstance(row.loc[0, "day"], pd.Timestamp)


def test_pipeline_never_uses_y():
    whole = numbers()
    X, y = holed(whole[["x0", "x1", "x2"]]), whole["x3"]
    pipelines = [make_pipeline(MICE(random_state=0), LinearRegression()) for _ in range(2)]
    assert pipelines[0].fit(X, y).score(X, y) > 0.25
    assert pipelines[1].fit(X, -y)[0].transform(X).equals(pipelines[0][0].transform(X))


def test_transform_is_the_conditional_mean():
    imputer = MICE(random_state=0).fit(holed(numbers(5000, 3)))
    new = pd.DataFrame({"x0": [2.0, 1.0], "x1": [np.nan, 2.0], "x2": np.nan})
    assert imputer.transform(new)["x2"].tolist() == pytest.approx([1.0, 1.0], abs=0.08)


def test_methods_and_predictors_by_column():
    gappy = holed(numbers())
    imputer = MICE(method={"x0": "pmm"}, predictors={"x0": ["x2"], "x1": []}, random_state=0)
    table = imputer.fit_draw(gappy)[0]
    assert set(table["x0"]) == set(gappy["x0"].dropna())
    assert imputer.transform(gappy.assign(x2=1e6))["x0"].max() == gappy["x0"].max()
    assert imputer.methods_ == {"x0": "pmm", "x1": "local", "x2": "local", "x3": "local"}
    assert [imputer.predictors_[name] for name in ("x0", "x1")] == [["x2"], []]
    assert imputer.left_out("x0")["predictor"].tolist() == ["x1", "x3"]


def test_many_levels_and_identifiers():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 1000, 6000)
    places = rng.normal(size=(1000, 4))[codes] + 0.02 * rng.normal(size=(6000, 4))
    whole = pd.DataFrame(places).assign(
        town=[f"t{c}" for c in codes], id=[f"r{i}" for i in range(6000)]
    )
    gappy = whole.assign(town=holed(whole[["town"]])["town"], id=holed(whole[["id"]], seed=1)["id"])
    imputer = MICE(1, 2, random_state=0)
    table = imputer.fit_draw(gappy)[0]
    assert_completes(table, gappy)
    assert (imputer.methods_["town"], imputer.methods_["id"]) == ("discriminant", "sample")
    assert (table["town"] == whole["town"])[gappy["town"].isna()].mean() > 0.8
    assert set(imputer.left_out(0)["predictor"]) == {"town", "id"}


@pytest.mark.parametrize("factor", [1e-150, 1e150])
def test_units_change_nothing(factor):
    gappy = holed(numbers())
    plain, scaled = (MICE(1, 3, "norm", random_state=0).fit_draw(gappy * f)[0] for f in (1, factor))
    pd.testing.assert_frame_equal(scaled / factor, plain)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    st.integers(1, 12),
    st.integers(1, 9),
    st.floats(0, 0.9),
    st.sampled_from(["auto", *METHODS]),
    st.integers(0, 999),
)
def test_tiny_tables_are_completed(n, width, rate, method, seed):
    rng = np.random.default_rng(seed)
    whole = pd.DataFrame(rng.integers(0, rng.integers(1, 9, width), (n, width)).astype(float))
    whole["text"] = rng.choice(list("abc"), n)
    gappy = pd.concat([whole[:1], holed(whole, rate, seed)[1:]])
    imputer = MICE(2, 2, method, random_state=seed)
    for table in (*imputer.fit_draw(gappy), imputer.transform(gappy), *imputer.draw(gappy)):
        assert_completes(table, gappy)
        assert np.isfinite(table.drop(columns="text")).all(axis=None)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"method": "best"}, "method must be one of"),
        ({"method": {"text": "norm"}}, "needs numbers"),
        ({"method": {"a number": "poisson"}}, "whole numbers"),
        ({"predictors": {"txet": []}}, "Did you mean 'text'"),
        ({"n_imputations": 0}, "n_imputations"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"prior_strength": 0}, "prior_strength"),
        ({"delta": 1.0}, "dict with columns"),
        ({"delta": {"text": 1.0}}, "whose log odds"),
        ({"delta": {"text": {"z": 1.0}}}, "no level 'z'"),
        ({"variance_inflation": {"text": 2.0}}, "no variance"),
    ],
)
def test_bad_settings(changes, message):
    with pytest.raises(ValueError, match=message):
        MICE(**changes).fit(holed(mixed(50)))


def test_bad_tables():
    whole = numbers(30)
    with pytest.raises(ValueError, match="'x1' holds an infinite"):
        MICE().fit(whole.assign(x1=np.inf))
    with pytest.raises(ValueError, match="'x1' holds an infinite"):
        MICE().fit(whole).transform(whole.assign(x1=np.inf))
    with pytest.raises(ValueError, match="for_new_rows=False"):
        MICE(for_new_rows=False).fit(holed(whole)).draw(whole)
    with pytest.raises(ValueError, match="limit is 20,000"):
        MICE().fit(np.eye(3, 21_000) + np.arange(3)[:, None])


def test_numbers_stored_as_text_are_filled_with_text():
    x = np.arange(100, 160)
    X = pd.DataFrame({"x": x, "text": pd.Series(2 * x).astype("string").mask(x == 130)})
    filled = MICE(1, 2, random_state=0).fit_draw(X)[0]["text"]
    assert filled.dtype == X["text"].dtype
    assert int(filled[30]) == pytest.approx(260, abs=10)


class GroupedRegression(LinearRegression):
    def fit(self, X, y, *, groups=None):
        self.n_groups_ = len(set(groups))
        return super().fit(X, y)


@config_context(enable_metadata_routing=True)
def test_metadata_is_routed_past_the_imputer():
    X = holed(pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2))))
    y, groups, cv = np.arange(60.0), np.arange(60) // 10, GroupKFold(2)
    pipeline = make_pipeline(MICE(1, 1), GroupedRegression().set_fit_request(groups=True))
    assert pipeline.fit(X, y, groups=groups)[-1].n_groups_ == 6
    folds = cross_validate(pipeline, X, y, cv=cv, params={"groups": groups}, return_estimator=True)
    assert [fitted[-1].n_groups_ for fitted in folds["estimator"]] == [3, 3]
    search = GridSearchCV(pipeline, {"mice__n_sweeps": [1, 2]}, cv=cv, error_score="raise")
    assert search.fit(X, y, groups=groups).best_estimator_[-1].n_groups_ == 6


@pytest.mark.parametrize("method", ["fit", "fit_transform"])
def test_nothing_is_taken_in_third_place(method):
    with pytest.raises(TypeError, match="positional"):
        getattr(MICE(), method)(np.eye(3), None, np.ones(3))
