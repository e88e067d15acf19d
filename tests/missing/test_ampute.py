import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

from gapwood import ampute

pytestmark = pytest.mark.filterwarnings("error")
MECHANISMS = pytest.mark.parametrize("mechanism", ["mcar", "mar", "mnar"])
PERS = pytest.mark.parametrize("per", ["cell", "row"])


def normal(n_rows=20_000, n_columns=8):
    return np.random.default_rng(123).normal(size=(n_rows, n_columns))


def mixed(n=600):
    rng = np.random.default_rng(123)
    table = pd.DataFrame(
        {
            "ratio": np.r_[np.inf, -np.inf, 1e308, rng.standard_cauchy(n - 3)],
            "single": rng.random(n).astype("float32"),
            "big": 2**62 + rng.integers(10**9, size=n),
            "small": rng.integers(5, size=n).astype("uint8"),
            "flag": rng.random(n) < 0.4,
            "text": rng.choice(["a", "b", "c"], n),
            "object": pd.Series(rng.choice(["x", "y"], n), dtype=object),
            "grade": pd.Categorical(rng.choice(["lo", "hi"], n), ["lo", "mid", "hi"], ordered=True),
            "day": pd.date_range("2020-01-01", periods=n, tz="Europe/Paris"),
            "wait": pd.to_timedelta(rng.integers(99, size=n), unit="h"),
            "holey": pd.Series(rng.integers(9, size=n), dtype="Int16").mask(rng.random(n) < 0.5),
            "constant": 1.5,
            "empty": np.nan,
        }
    )
    return table.set_axis(pd.Index(rng.integers(50, size=n), name="id")).rename_axis(columns="c")


def dependence(gaps, values):
    """z scores of each column's gaps (rows of the result) against each column's values."""
    varying = gaps[:, gaps.any(axis=0)]
    k = varying.shape[1]
    return np.corrcoef(varying, values, rowvar=False)[:k, k:] * np.sqrt(len(gaps))


@MECHANISMS
@PERS
@pytest.mark.parametrize(("rate", "link"), [(0.1, "logistic"), (0.25, "probit"), (0.8, "logistic")])
def test_the_rate_is_met_over_the_whole_table(mechanism, per, rate, link):
    gaps = np.isnan(ampute(normal(), mechanism, rate, per, link=link, random_state=0))
    gaps = gaps if per == "cell" else gaps.any(axis=1)
    assert gaps.mean() == pytest.approx(rate, abs=4 * np.sqrt(rate * (1 - rate) / gaps.size))


@PERS
def test_mcar_depends_on_nothing(per):
    X = normal()
    assert abs(dependence(np.isnan(ampute(X, per=per, random_state=0)), X)).max() < 4


def test_data_simulated_from_the_same_seed_does_not_decide_its_own_gaps():
    X = np.random.default_rng(0).random((3, 5000)).T
    assert abs(dependence(np.isnan(ampute(X, random_state=0)), X)).max() < 4


@PERS
@pytest.mark.parametrize("rate", [0.25, 0.8])
def test_mar_depends_only_on_columns_that_stay_whole(per, rate):
    X = normal()
    gaps = np.isnan(ampute(X, "mar", rate, per, random_state=0))
    whole = ~gaps.any(axis=0)
    assert dependence(gaps, X[:, whole]).max(axis=1).min() > 15
    assert abs(dependence(gaps, X[:, ~whole])).max() < 4
    changed = np.where(gaps, 1e6, X)
    assert (np.isnan(ampute(changed, "mar", rate, per, random_state=0)) == gaps).all()


@PERS
def test_mnar_depends_on_the_lost_value(per):
    X = normal()
    z = dependence(np.isnan(ampute(X, "mnar", per=per, within_row=0, random_state=0)), X)
    assert np.diag(z).min() > 15
    assert abs(z[~np.eye(8, dtype=bool)]).max() < 4


@pytest.mark.parametrize(("link", "model"), [("logistic", sm.Logit), ("probit", sm.Probit)])
@pytest.mark.parametrize(("mechanism", "slopes"), [("mar", [0, -0.7]), ("mnar", [-0.7, 0])])
def test_a_regression_recovers_the_strength(link, model, mechanism, slopes):
    X = normal(n_columns=2)
    gaps = np.isnan(ampute(X, mechanism, columns=[0], link=link, strength=-0.7, random_state=0))
    assert not gaps[:, 1].any()
    fitted = model(gaps[:, 0], sm.add_constant(X)).fit(disp=False)
    np.testing.assert_allclose(fitted.params[1:], slopes, atol=0.06)


@PERS
def test_the_outcome_can_drive(per):
    X, y = normal(), pd.Series(np.where(np.arange(20_000) % 5, "no", "yes"))
    gaps = np.isnan(ampute(X, "mar", per=per, drivers=y, random_state=0))
    assert dependence(gaps, y == "yes").min() > 30
    assert gaps.any(axis=0).all()


def test_a_driver_stays_whole_whether_named_or_passed():
    X = pd.DataFrame(normal(n_columns=4), columns=list("abcd"))
    named = ampute(X, "mar", 0.3, drivers="b", random_state=0)
    np.testing.assert_allclose(named.isna().mean(), [0.4, 0, 0.4, 0.4], atol=0.012)
    for values in (X["b"], X[["b"]], X["b"].to_numpy()):
        assert ampute(X, "mar", 0.3, drivers=values, random_state=0).equals(named)


def test_a_driver_passed_in_another_dtype_stays_whole_too():
    X = mixed()
    result = ampute(X, "mar", drivers=X["grade"].to_numpy(), random_state=0)
    assert result.columns[result.notna().all()].tolist() == ["grade"]


def test_default_drivers_pass_over_columns_that_say_little():
    X = pd.DataFrame({"x": normal(500)[:, 0], "id": [f"id{k}" for k in range(500)], "one": 1})
    X["rare"] = np.arange(500) == 7
    for seed in range(5):
        assert ampute(X, "mar", random_state=seed).notna().all().tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("mechanism", ["mar", "mnar"])
def test_only_the_order_of_values_matters(mechanism):
    X = normal(500)
    warped = np.where(X.max() == X, np.inf, np.exp(20 * X))
    first, second = (np.isnan(ampute(table, mechanism, random_state=0)) for table in (X, warped))
    assert (first == second).all()


def test_mnar_follows_ordered_categories_and_tells_unordered_ones_apart():
    X = mixed(6000).reset_index(drop=True)
    gaps = ampute(X, "mnar", random_state=0).isna()
    assert gaps.grade[X.grade == "hi"].mean() > 5 * gaps.grade[X.grade == "lo"].mean()
    assert np.ptp(gaps.text.groupby(X.text).mean()) > 0.3


@MECHANISMS
@PERS
def test_a_mixed_table_keeps_all_but_the_removed_values(mechanism, per):
    X = mixed(3000)
    result = ampute(X, mechanism, 0.3, per, random_state=0)
    pd.testing.assert_index_equal(result.index, X.index)
    pd.testing.assert_index_equal(result.columns, X.columns)
    nullable = {"big": "Int64", "small": "UInt8", "flag": "boolean"}
    for name, cells in result.items():
        assert cells.dtype == (
            nullable.get(name, X[name].dtype) if cells.hasnans else X[name].dtype
        )
        assert cells.dropna().tolist() == X[name][cells.notna().to_numpy()].tolist()
    removed = result.isna().to_numpy() & X.notna().to_numpy()
    share = removed.sum() / X.count().sum() if per == "cell" else removed.any(axis=1).mean()
    assert share == pytest.approx(0.3, abs=0.01 if per == "cell" else 0.03)
    assert ampute(X, mechanism, 0.3, per, random_state=0).equals(result)
    result.iloc[:, 0] = 0.0
    pd.testing.assert_frame_equal(X, mixed(3000))


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (np.arange(200, dtype="float32"), "float32"),
        (np.arange(200), "float64"),
        (np.arange(200) + 2**62, "object"),
        (np.arange(200) % 2 == 0, "float64"),
        (np.arange(200).astype(str), "object"),
        (np.arange(200).astype("M8[s]"), "M8[s]"),
    ],
)
def test_arrays_stay_arrays(values, dtype):
    X = values.reshape(50, 4)
    result = ampute(X, "mnar", random_state=0)
    kept = pd.notna(result)
    assert result.dtype == dtype
    assert 0.6 < kept.mean() < 0.9
    assert result[kept].tolist() == X[kept].tolist()
    assert pd.notna(X).all()


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.lists(st.tuples(*[st.floats()] * 3), min_size=1, max_size=8),
    st.sampled_from(["mcar", "mnar"]),
    st.sampled_from(["cell", "row"]),
    st.floats(0, 1),
    st.floats(-50, 50),
)
def test_any_floats_are_kept_or_removed(rows, mechanism, per, rate, strength):
    X = np.array(rows)
    result = ampute(X, mechanism, rate, per, [0, 2], "probit", strength, 0)
    assert (np.isnan(result) | (result == X)).all()
    np.testing.assert_array_equal(result[:, 1], X[:, 1])


@MECHANISMS
def test_wide_tables_and_the_ends_of_the_range(mechanism):
    X = normal(40, 500)
    assert np.isnan(ampute(X, mechanism, random_state=0)).mean() == pytest.approx(0.25, abs=0.01)
    assert (ampute(X, mechanism, 0) == X).all()
    for within_row, lost in ((0, 1), (1, 5)):
        result = ampute(X, mechanism, 1, "row", range(5), within_row=within_row, random_state=0)
        assert (np.isnan(result).sum(axis=1) == lost).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rate": 25}, "share from 0 to 1"),
        ({"mechanism": "random"}, "mechanism must be"),
        ({"columns": ["a", "z"]}, "names 'z', which is not a column"),
        ({"columns": []}, "at least one"),
        ({"mechanism": "mnar", "drivers": "a"}, "only to mechanism='mar'"),
        ({"rate": 0.5}, "only 50.0% of the cells"),
        ({"columns": "a", "drivers": "a"}, "only 0.0% of the cells"),
        ({"drivers": np.ones(30)}, "constant"),
        ({"drivers": np.arange(5)}, "same number of rows"),
        ({"drivers": [0, 1] * 15}, "array or Series"),
        ({"drivers": pd.Series(range(30))[::-1]}, "different indexes"),
    ],
)
def test_the_impossible_is_refused(settings, message):
    X = pd.DataFrame(normal(30, 2), columns=["a", "b"])
    with pytest.raises(ValueError, match=message):
        ampute(X, **{"mechanism": "mar", **settings})
