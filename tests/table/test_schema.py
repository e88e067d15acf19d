import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import pytest
from quick_models import CLASSIFIERS, REGRESSORS

from gapwood import MICE, StackedRegressor
from gapwood.ensemble.linear import LinearRegressor
from gapwood.table.columns import UNSEEN, Column
from gapwood.table.schema import Schema

NAN = np.nan
DAY = 86_400


def encode(training, new=None):
    schema = Schema.learn(pd.DataFrame({"x": training}))
    return schema.encode(pd.DataFrame({"x": training if new is None else new}))[:, 0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pd.array([1, None], "Int8"), [1, NAN]),
        (pd.array([1.5, None], "Float32"), [1.5, NAN]),
        (pd.array([1, None], "int64[pyarrow]"), [1, NAN]),
        (pd.Series([1, pd.NA, 2.5, None], dtype=object), [1, NAN, 2.5, NAN]),
        ([decimal.Decimal("1.5"), None], [1.5, NAN]),
        (pd.array([True, None, False], "boolean"), [1, NAN, 0]),
        (pd.array(["b", None, "a"], "string"), [1, NAN, 0]),
        (["None", None, ""], [1, NAN, 0]),
        (pd.Categorical(["b", None, "a"], ["c", "b", "a"], ordered=True), [1, NAN, 0]),
        (pd.to_datetime(["1970-01-02", None]), [DAY, NAN]),
        (pd.to_datetime(["1970-01-02 01:00+01:00"]), [DAY]),
        (np.array(["1970-01-02", "2970-01-01"], "datetime64[s]"), [DAY, 365_243 * DAY]),
        ([datetime.date(1970, 1, 2), None], [DAY, NAN]),
        (pd.PeriodIndex(["1970-02", None], freq="M"), [31 * DAY, NAN]),
        (pd.to_timedelta(["1D", None]), [DAY, NAN]),
        (["1970-01-03", None, "1970-01-02 00:01"], [2 * DAY, NAN, DAY + 60]),
        (["1970-01-02T01:00:00+01:00", "1970-01-02T00:00:00.5Z"], [DAY, DAY + 0.5]),
        (["1970-02", "1970-01"], [31 * DAY, 0]),
        (pd.Categorical(["1970-01-03", "1970-01-02"]), [1, 0]),
        (["2011-12", "2010-11"], [1, 0]),
        (["2020-02-30", "2020-01-01"], [1, 0]),
        (["20200102", "20200101"], [1, 0]),
        (["02/01/2020", "01/01/2020"], [1, 0]),
    ],
)
def test_cells_become_floats(cells, expected):
    np.testing.assert_array_equal(encode(cells), expected)


@pytest.mark.parametrize(
    ("training", "new", "expected"),
    [
        (pd.Categorical([10, 2]), [2.0, NAN, 10.0, 3.0], [1, NAN, 0, UNSEEN]),
        (["1", "2", "x"], [2, 1], [1, 0]),
        ([True, False], [0, 1], [0, 1]),
        ([0, 1], [True, False], [1, 0]),
        ([0, 1], pd.array([True, None], "boolean"), [1, NAN]),
        ([1.5, 2.5], ["3.5", None], [3.5, NAN]),
        (["a", "b"], [NAN, NAN], [NAN, NAN]),
        (pd.to_datetime(["2020-01-01"]), ["1970-01-02", None], [DAY, NAN]),
        (pd.to_datetime(["2020-01-01"]).as_unit("ns"), np.array([1], "datetime64[D]"), [DAY]),
    ],
)
def test_a_new_table_may_store_the_same_values_differently(training, new, expected):
    np.testing.assert_array_equal(encode(training, new), expected)


@pytest.mark.parametrize(
    ("training", "new"),
    [
        ([1.5], ["many"]),
        ([1.5], pd.to_datetime(["2020-01-01"])),
        (pd.to_datetime(["2020-01-01"]), [20200101]),
        (pd.to_datetime(["2020-01-01"]), ["01/02/2020"]),
    ],
)
def test_a_column_of_another_kind_is_refused_by_name(training, new):
    with pytest.raises(ValueError, match="Column 'x' held"):
        encode(training, new)


@pytest.mark.parametrize("names", [["a", "b"], [0, 1], [7, 3], [("a", 1), ("a", 2)]])
def test_reordered_columns_are_matched_by_name(names):
    X = pd.DataFrame([[1, 2]], columns=pd.Index(names))
    assert Schema.learn(X).encode(X.iloc[:, ::-1]).tolist() == [[1, 2]]


def test_arrays_and_lists_are_matched_by_position():
    schema = Schema.learn([[1.5, "a"], [None, "b"]])
    assert [column.kind for column in schema.columns] == ["number", "category"]
    assert schema.encode(pd.DataFrame({"p": [2], "q": ["b"]})).tolist() == [[2, 1]]
    assert np.isnan(Schema.learn([[1]]).encode(np.ma.masked_equal([[1], [9]], 9))[1, 0])


def test_repeated_column_names_are_refused():
    with pytest.raises(ValueError, match=r"repeat: \['a'\]"):
        Schema.learn(pd.DataFrame([[1, 2]], columns=["a", "a"]))


def test_integer_names_are_names_and_arrays_have_none():
    X = pd.DataFrame([[1, 2]], columns=[1, 0])
    assert Schema.learn(X).encode(X.to_numpy()).tolist() == [[1, 2]]
    with pytest.raises(ValueError, match=r"lacks columns .* \[0\]"):
        Schema.learn(X[[0, 1]]).encode(X.set_axis([1, 2], axis=1))


def test_codes_match_whether_or_not_a_reader_kept_their_zeros():
    np.testing.assert_array_equal(encode(["01", "02", "X9"], [2, 1, 3]), [1, 0, UNSEEN])
    np.testing.assert_array_equal(encode(["01", "001"], [1]), [UNSEEN])


def test_many_numbers_as_text_are_numbers_and_a_stray_cell_is_named():
    amounts = np.arange(30) / 4
    np.testing.assert_array_equal(encode(amounts.astype(str)), amounts)
    for cells in ([*amounts, "?"], [*amounts.astype(str), "?"]):
        with pytest.raises(ValueError, match=r"30 different numbers, but also \['\?'\]"):
            encode(cells)
    assert encode([f"{code:03}" for code in range(30, 0, -1)])[0] == 29


@pytest.mark.parametrize(
    ("cells", "spacing", "words"),
    [
        (pd.to_datetime(["2020-01-01 11:30+09:00"]), 3600, "2020-01-01 02:30:00 UTC"),
        (pd.to_datetime(["2020-01-01 00:00:00.0305"]), 0.001, "2020-01-01 00:00:00.030500"),
        (pd.to_timedelta([-9.5], "h"), 3600, "-(9:30:00)"),
        ([1898.50000286], 3, "1898.5"),
    ],
)
def test_a_threshold_is_described_faithfully(cells, spacing, words):
    column = Schema.learn(pd.DataFrame({"x": cells})).columns[0]
    assert column.describe(encode(cells)[0], spacing) == words


def test_a_prediction_model_forgets_names_that_hardly_recur():
    X = pd.DataFrame({"who": [f"person {i}" for i in range(60)] + ["staff"] * 60})
    y = X["who"] == "staff"
    model = CLASSIFIERS["tree"]().fit(X, y)
    assert b"person" not in pickle.dumps(model)
    assert model.predict(pd.DataFrame({"who": ["staff", "stranger"]})).tolist() == [True, False]
    assert "is present and not staff" in model.rules()


def days(n_rows):
    return pd.Series(pd.date_range("2020-01-01", periods=n_rows))


def test_a_trend_in_iso_text_is_learned_as_it_is_from_dates():
    X, y = pd.DataFrame({"day": days(60)}), np.arange(60.0)
    from_dates = LinearRegressor(random_state=0).fit(X[::2], y[::2]).predict(X)
    text = X.astype(str)
    from_text = LinearRegressor(random_state=0).fit(text[::2], y[::2]).predict(text)
    np.testing.assert_array_equal(from_text, from_dates)
    assert np.abs(from_text - y).mean() < 2


def test_a_stray_among_dates_is_named_and_no_inner_fold_trips_on_it():
    X, y = pd.DataFrame({"day": [*days(39).astype(str), "never"]}), np.arange(40.0)
    stack = StackedRegressor({"bart": REGRESSORS["bart"]()}, n_folds=2, random_state=0)
    with pytest.warns(UserWarning, match=r"39 different dates, but also \['never'\]") as warned:
        assert np.isfinite(stack.fit(X, y).predict(X)).all()
    assert len(warned) == 1


def test_a_column_of_dates_that_was_learned_as_levels_stays_levels():
    schema = Schema((Column("x", "category", ("2020-01-01", "2020-01-02")),), named=True)
    assert schema.encode({"x": ["2020-01-02", "2020-01-03"]}).tolist() == [[1], [UNSEEN]]


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%Y-%m-%d 07:30", "%Y-%m-%dT07:30:00Z", "%Y-%m-%dT23:30:00.000-05:00"]
)
def test_imputed_dates_are_text_in_the_spelling_of_the_others(spelling):
    truth = pd.DataFrame({"day": days(40).dt.strftime(spelling), "n": np.arange(40.0)})
    X = truth.assign(day=truth["day"].mask(truth["n"] % 5 == 2))
    imputer = MICE(1, 2, "pmm", random_state=0)
    (completed,) = imputer.fit_draw(X)
    assert completed["day"].dtype == truth["day"].dtype
    assert completed["day"].isin(truth["day"]).all()
    assert completed["day"][X["day"].notna()].equals(X["day"].dropna())
    assert imputer.draw({"day": None, "n": 20.0})[0]["day"][0] in set(truth["day"][14:27])


def test_dicts_and_records_are_tables():
    X = pd.DataFrame({"a": [1.0, NAN, 3, 4, 5, 6], "b": list("xyxyxy")})
    y, records = np.arange(6.0), X.to_dict("records")
    del records[1]["a"]
    expected = LinearRegressor(random_state=0).fit(X, y).predict(X)
    for table in (X.to_dict("list"), records):
        model = LinearRegressor(random_state=0).fit(table, y)
        np.testing.assert_array_equal(model.predict(table), expected)
        assert MICE(1, 1).fit_transform(table).drop(index=1).equals(X.drop(index=1))
    np.testing.assert_allclose(model.predict({"b": "y", "a": None}), expected[[1]])
    with pytest.raises(ValueError, match=r"lacks columns .* \['a'\]"):
        model.predict({"b": "y"})
