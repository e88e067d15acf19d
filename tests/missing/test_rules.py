"""Derived columns, cells that do not apply, bounds and censored cells."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gapwood
from gapwood import MICE
from gapwood.missing.expressions import evaluate, inverse


def holed(frame, rate=0.2, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < rate)


def people(n=400, seed=0):
    rng = np.random.default_rng(seed)
    height, bmi = rng.normal(1.7, 0.09, n), np.exp(rng.normal(3.27, 0.17, n))
    sex = rng.choice(["f", "m"], n)
    columns = {"sbp": (93 + bmi + rng.normal(0, 9, n)).round(), "height": height.round(2)}
    columns |= {"weight": (bmi * height**2).round(1), "bmi": bmi.round(1), "sex": sex}
    return pd.DataFrame(columns | {"births": np.where(sex == "f", rng.poisson(2, n), np.nan)})


def all_tables(imputer, X, new):
    return [*imputer.fit_draw(X), *imputer.draw(new), imputer.transform(new)]


@pytest.mark.parametrize(
    "text", ["a + x", "a - x", "x - a", "a * x / 3", "a / x ** 2", "2 ** -x", "log1p(sqrt(x) / a)"]
)
def test_an_inverse_undoes_its_expression(text):
    cells = {"a": np.array([0.5, 4.0]), "x": np.array([3.0, 0.2])}
    cells["r"] = evaluate(text, cells.get)
    assert evaluate(inverse(text, "x", "r"), cells.get) == pytest.approx(cells["x"])


@pytest.mark.parametrize("declared", [None, {"bmi": "weight / height ** 2"}])
def test_bmi_holds_whichever_cells_are_missing(declared):
    X, new = (holed(people(seed=seed).iloc[:, :4], 0.3, seed) for seed in (0, 1))
    imputer = MICE(2, 3, derived=declared, random_state=0)
    for table in all_tables(imputer, X, new):
        assert (table["bmi"] - table["weight"] / table["height"] ** 2).abs().lt(0.4).all()
        assert table["bmi"].equals(table["bmi"].round(1))
        assert table["height"].std() == pytest.approx(0.09, rel=0.2)
    assert imputer.derived_ == {"bmi": "weight / height ** 2"}
    assert imputer.methods_["bmi"] == "derived"


@pytest.mark.parametrize(
    "text",
    [
        "a + b + c",
        "a - b",
        "(a + b + c) / 3",
        "- a - b + 500",
        "a * b",
        "a / b * 100",
        "a / b ** 2 * 703",
        "signed ** 2",
        "signed * flag",
    ],
)
@pytest.mark.parametrize("n_others", [2, 150])
def test_relations_are_found(text, n_others):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, n_others))).add_prefix("n")
    X[["a", "b", "c"]] = (rng.uniform(10, 60, (300, 3)) + rng.uniform(0, 30, (300, 1))).round(1)
    X = X.assign(signed=rng.normal(0, 3, 300).round(2), flag=1.0 * (rng.random(300) < 0.5))
    X[["a", "b", "signed"]] = holed(X[["a", "b", "signed"]], 0.15)
    X["result"] = X.eval(text).round(2)
    imputer = MICE(1, 1, for_new_rows=False, random_state=0)
    table = imputer.fit_draw(X)[0]
    assert imputer.derived_ == {"result": text}
    assert table["result"].to_numpy() == pytest.approx(table.eval(text), abs=0.0051)
    assert not MICE(1, 1, discover=False, for_new_rows=False).fit(X).derived_


def test_close_columns_are_not_taken_for_derived_ones():
    rng = np.random.default_rng(0)
    a, b = rng.integers(1, 6, (2, 500)) * 1.0
    c, d = rng.normal(50, 10, (2, 500)).round(2)
    near = {"e": a + b + rng.integers(-1, 2, 500), "f": (c + d + rng.normal(0, 0.1, 500)).round(2)}
    X = holed(pd.DataFrame({"a": a, "b": b, "c": c, "d": d} | near))
    assert MICE(1, 1, random_state=0).fit(X).derived_ == {}


def test_parts_of_a_known_total_have_their_conditional_law():
    a, b = np.random.default_rng(0).normal([[20], [30]], [[1], [2]], (2, 4000))
    X = pd.DataFrame({"a": a, "b": b, "total": a + b})
    X.loc[:1499, ["a", "b"]] = np.nan
    table = MICE(1, 3, random_state=0).fit_draw(X)[0][:1500]
    slope, _ = np.polyfit(table["total"], table["a"], 1)
    assert table["total"].to_numpy() == pytest.approx(table["a"] + table["b"])
    assert slope == pytest.approx(1 / 5, abs=0.03)
    assert (table["a"] - table["total"] / 5).var() == pytest.approx(4 / 5, rel=0.12)


def test_a_derived_class_binds_its_source_and_an_empty_column_is_computed():
    whole = people()[["sbp", "bmi"]].assign(obese=lambda t: np.where(t.bmi >= 30, "yes", "no"))
    X = holed(whole).assign(excess=np.nan)
    derived = {"obese": "where(bmi >= 30, 'yes', 'no')", "excess": "bmi - 25"}
    for table in MICE(2, derived=derived, random_state=0).fit_draw(X):
        assert ((table["bmi"] >= 30) == (table["obese"] == "yes")).mean() > 0.99
        assert table["excess"].to_numpy() == pytest.approx(table["bmi"] - 25)


def test_cells_that_do_not_apply_stay_empty():
    X, new = holed(people()), holed(people(100, 1), seed=1)
    imputer = MICE(2, 3, where={"births": "sex == 'f'"}, random_state=0)
    for table in all_tables(imputer, X, new):
        assert table["births"].notna().equals(table["sex"] == "f")
        assert table.drop(columns="births").notna().all(axis=None)
    assert np.isnan(imputer.draw_cells(new, 3)[5]).any()


def test_bounds_replace_the_observed_range():
    rng = np.random.default_rng(0)
    z = rng.normal(size=500)
    X = pd.DataFrame({"z": z, "age": (50 + 20 * z + rng.normal(size=500)).round()})
    X["age"] = X["age"].where(z**2 < 1)
    for method in ("auto", "norm"):
        for table in all_tables(MICE(1, 2, method, bounds={"age": (18, 90)}, random_state=0), X, X):
            assert (table["age"].min(), table["age"].max()) == (18, 90)


def assays(n, seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    crp = np.exp(2 + 0.6 * z + 0.8 * rng.normal(size=n)).round(2)
    text = np.select([crp < 5, crp > 40], ["<5", "> 40"], crp.astype(str))
    return pd.DataFrame({"z": z, "crp": pd.Series(text).mask(rng.random(n) < 0.1)})


def test_censored_cells_follow_the_truncated_law():
    X, imputer = assays(4000, 0), MICE(2, 3, random_state=0)
    below, above = X["crp"] == "<5", X["crp"] == "> 40"
    tables = all_tables(imputer, X, X)
    for table in tables:
        assert table["crp"].dtype == float
        assert table["crp"][below].between(0, 5, "neither").all()
        assert table["crp"][above].gt(40).all()
    for table in tables[:-1]:
        law = stats.norm(2 + 0.6 * X["z"], 0.8)
        levels = law.cdf(np.log(table["crp"]))
        assert stats.kstest((levels / law.cdf(np.log(5)))[below], "uniform").statistic < 0.06
        assert stats.kstest(((1 - levels) / law.sf(np.log(40)))[above], "uniform").statistic < 0.15
    assert imputer.censored_ == ["crp"]
    assert imputer.draw_cells(X, 2)[1].shape == (2, X["crp"].isna().sum())


def test_labels_are_not_taken_for_censored_numbers():
    X = holed(pd.DataFrame({"children": ["0", "1", "2", ">2"] * 20, "x": np.arange(80.0)}))
    assert set(MICE(1, 1, random_state=0).fit_draw(X)[0]["children"]) == {"0", "1", "2", ">2"}


def test_other_text_among_limits_is_named():
    X = assays(100, 0)
    X.loc[0, "crp"] = "ND"
    with pytest.raises(ValueError, match=r"but also \['ND'\]"):
        MICE().fit(X)


def test_a_saved_imputer_keeps_its_rules_and_each_row_stands_alone(tmp_path):
    X = holed(people()).assign(crp=assays(400, 0)["crp"])
    analysis = "sbp ~ bs(bmi, df=4) + cr(height, df=3) + sex * log(crp) + poly(weight, 2)"
    settings = {"where": {"births": "sex == 'f'"}, "bounds": {"sbp": (0, None)}}
    imputer = MICE(2, 2, analysis=analysis, random_state=0, **settings).fit(X)
    gapwood.save(imputer, tmp_path / "imputer")
    loaded = gapwood.load(tmp_path / "imputer")
    assert loaded.derived_ == {"bmi": "weight / height ** 2"}
    for run in (MICE.transform, lambda fitted, rows: fitted.draw(rows)[1]):
        expected = run(imputer, X)
        for rows in ([7], [8], [40, 3, 3, 21], slice(None, None, -1)):
            pd.testing.assert_frame_equal(run(loaded, X.iloc[rows]), expected.iloc[rows])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"derived": {"bmi": "weight / height"}}, "Check the expression"),
        ({"derived": {"bmi": "wieght / height ** 2"}}, "Did you mean 'weight'"),
        ({"derived": {"bmi": "len(weight)"}}, "no function 'len'"),
        ({"derived": {"bmi": "weight.mean()"}}, "may hold only"),
        ({"derived": {"bmi": "bmi * 1"}}, "circle"),
        ({"where": {"births": "sex == 'F'"}}, "false in every row"),
        ({"where": {"births": "sex < 'm'"}}, "no order"),
        ({"where": {"births": "weight"}}, "true or false"),
        ({"bounds": {"sex": (0, 1)}}, "no bounds"),
        ({"bounds": {"bmi": (50, 10)}}, "in that order"),
        ({"bounds": {"bmi": 50}}, r"\(low, high\)"),
    ],
)
def test_a_wrong_rule_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        MICE(1, 1, **settings).fit(holed(people(60)))
