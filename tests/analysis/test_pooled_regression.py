import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from gapwood import pool
from gapwood.analysis.pooled_regression import Regression

REFERENCE = Path(__file__).parents[1] / "missing" / "reference"
INCOMPLETE = pd.read_csv(REFERENCE / "rubin_lm_incomplete.csv")
COMPLETED = [t for _, t in pd.read_csv(REFERENCE / "rubin_lm_completed.csv").groupby("imputation")]


@pytest.mark.parametrize("unit", [1, 1e-9, 1e12])
def test_it_agrees_with_r_mice_in_any_unit(unit):
    incomplete, *tables = (t.assign(x1=t["x1"] * unit) for t in (INCOMPLETE, *COMPLETED))
    found = Regression.of_columns(incomplete, "y", ["x1", "x2", "x3"]).pooled(tables)
    found.loc[1, ["estimate", "std_error", "lower", "upper"]] *= unit
    expected = json.loads((REFERENCE / "rubin_lm_expected.json").read_text())["pooled"]
    expected = pd.DataFrame(expected).rename(columns={"ci95_low": "lower", "ci95_high": "upper"})
    figures = list(found)[1:]
    np.testing.assert_allclose(found[figures], expected[figures], rtol=1e-8)


def test_a_term_that_repeats_others_is_named():
    tables = [table.assign(both=table["x1"] + 2 * table["x2"]) for table in COMPLETED]
    with pytest.raises(ValueError, match="'both' follows exactly"):
        Regression.of_columns(tables[0], "y", ["x1", "x2", "both", "x3"]).pooled(tables)


def test_a_separated_level_gets_no_number_and_the_others_keep_theirs():
    table = pd.DataFrame({"g": [*"a" * 40, *"b" * 20, *"c" * 5]})
    table["y"] = [0] * 30 + [1] * 10 + [0] * 10 + [1] * 15
    with pytest.warns(UserWarning, match=r"no finite estimate: \['g: c \(against a\)'\]"):
        found = Regression.of_columns(table, "y", ["g"]).pooled([table, table])
    np.testing.assert_allclose(found["odds_ratio"], [1 / 3, 3, np.nan], rtol=1e-6)
    assert found["std_error"][1] == pytest.approx(np.sqrt(1 / 30 + 3 / 10))


def test_a_predictor_that_gives_the_outcome_away_leaves_no_estimate():
    tables = [table.assign(y=table["x1"].gt(0).astype(int)) for table in COMPLETED]
    with pytest.warns(UserWarning, match="no finite estimate"):
        found = Regression.of_columns(tables[0], "y", ["x1", "x2"]).pooled(tables)
    assert found["estimate"].isna().all()


TABLE = pd.read_csv(Path(__file__).parent / "reference" / "regressions.csv")
FROM_R = pd.read_csv(Path(__file__).parent / "reference" / "regressions_expected.csv")


def fitted(text, table=TABLE, weight=None):
    return Regression.of_formula(table, text, weight).pooled([table, table]).set_index("term")


@pytest.mark.filterwarnings("ignore:The counts vary")
@pytest.mark.parametrize(
    ("keys", "expected"), list(FROM_R.fillna({"weight": ""}).groupby(["formula", "weight"]))
)
def test_every_model_agrees_with_r(keys, expected):
    found = fitted(keys[0], weight=keys[1] or None).iloc[: len(expected)]
    np.testing.assert_allclose(found["estimate"], expected["estimate"], rtol=2e-4)
    fixed = expected["std_error"].notna().to_numpy()
    np.testing.assert_allclose(found["std_error"][fixed], expected["std_error"][fixed], rtol=2e-4)


@pytest.mark.parametrize(
    ("left", "ratio"),
    [("sold", "odds_ratio"), ("Poisson(k)", "rate_ratio"), ("Surv(time, died)", "hazard_ratio")],
)
def test_ratios_have_their_own_limits(left, ratio):
    found = fitted(f"{left} ~ x + (1 | site)")
    logs = found.loc["x", ["estimate", "lower", "upper"]].to_numpy()
    assert found.loc["x"].iloc[-3:].to_dict() == pytest.approx(
        dict(zip([ratio, f"{ratio}_lower", f"{ratio}_upper"], np.exp(logs), strict=True))
    )
    assert found.filter(like="variance", axis=0)[ratio].isna().all()


def test_a_mixed_model_has_its_clusters_degrees_of_freedom_and_its_correlation():
    found = fitted("y ~ x + arm + (1 | site)")
    assert found.loc["arm", "df"] == pytest.approx(23 * 24 / 26)
    assert found.loc["x", "df"] == pytest.approx(134 * 135 / 137)
    between, within, correlation = found["estimate"][-3:]
    assert correlation == pytest.approx(between / (between + within))
    peer = smf.mixedlm("y ~ x + arm", TABLE, groups="site").fit()
    error = pool([peer, peer])["std_error"].iloc[-1]
    assert found["std_error"].iloc[-3] == pytest.approx(error, rel=0.1)


@pytest.mark.parametrize("left", ["y", "y > 0", "Poisson(died)"])
def test_clusters_that_do_not_differ_leave_the_plain_fit(left):
    table = pd.concat([TABLE[:20].assign(site=site) for site in range(8)])
    mixed, plain = fitted(f"{left} ~ x + (1 | site)", table), fitted(f"{left} ~ x", table)
    assert mixed["estimate"].iloc[2] == pytest.approx(0, abs=1e-6)
    np.testing.assert_allclose(mixed.iloc[:2, :2], plain.iloc[:, :2], rtol=1e-4)


def test_overdispersed_counts_are_warned_of():
    with pytest.warns(UserWarning, match="times as much as Poisson"):
        fitted("Poisson(n) ~ x")


def test_tripled_counts_are_no_surer_than_the_counts():
    plain = fitted("Poisson(k) ~ x + offset(log(years)) + (1 | site)")
    with pytest.warns(UserWarning, match="times as much as Poisson"):
        tripled = fitted("Poisson(3 * k) ~ x + offset(log(years)) + (1 | site)")
    assert tripled.loc["x", "std_error"] == pytest.approx(plain.loc["x", "std_error"], rel=0.25)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("cluster", ["", " + (1 | site)"])
@pytest.mark.parametrize("left", ["died", "Poisson(died)", "Surv(time, died)"])
def test_a_level_without_events_gets_no_number_in_any_model(left, cluster, weight):
    table = TABLE.assign(died=TABLE["died"].where(TABLE["kind"] != "c", 0))
    with pytest.warns(UserWarning, match=r"no finite estimate: \['kind\[T.c\]'\]"):
        found = fitted(f"{left} ~ x + kind{cluster}", table, weight)
    assert found.loc["x", "std_error"] < 1


def test_a_spline_has_the_same_knots_in_every_copy():
    moved = TABLE.assign(x=TABLE["x"].where(TABLE.index > 30, TABLE["x"] + 1))
    regression = Regression.of_formula(TABLE, "y ~ bs(x, df=5)")
    design = regression.formula.design(pd.concat([TABLE, moved]))
    each = [np.linalg.lstsq(half, TABLE["y"])[0] for half in np.split(design.to_numpy(), 2)]
    np.testing.assert_allclose(regression.pooled([TABLE, moved])["estimate"], np.mean(each, axis=0))


@pytest.mark.parametrize(
    ("text", "weight", "message"),
    [
        ("y ~ x", "y", "numbers from 0 up"),
        ("y ~ x", "kind", "numbers from 0 up"),
        ("y ~ C(x) * kind", None, "terms"),
        ("Surv(time, died) ~ 1", None, "no term"),
        ("y ~ x + offset(log(k))", None, "not finite"),
        ("y ~ x + (1 | row)", None, "No value of 'row' recurs"),
    ],
)
def test_models_that_cannot_be_fitted(text, weight, message):
    with pytest.raises(ValueError, match=message):
        fitted(text, TABLE.assign(row=TABLE.index), weight)
