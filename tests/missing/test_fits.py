"""Pooling a fit with itself must give back what its library reports."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from gapwood import pool, pool_test


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    g, x = np.repeat(np.arange(30), 8), rng.normal(size=240)
    table = pd.DataFrame({"g": g, "site": g % 6, "arm": g % 2, "x": x})
    table["y"] = x + 2 * rng.normal(size=30)[g] + 3 * rng.normal(size=240)
    table["kind"], table["died"] = rng.choice(list("abc"), 240), rng.integers(2, size=240)
    return table.assign(time=rng.exponential(np.exp(-x)))


def pooled_alone(fit, df=None):
    pooled = pool([fit, fit])
    if df is not None:  # Barnard and Rubin's, when the gaps cost nothing
        df = np.array(df)
        np.testing.assert_allclose(pooled["df"], df * (df + 1) / (df + 3))
    return pooled


@pytest.mark.parametrize(
    "model", ["ols", "wls", "glm", "rlm", "quantreg", "logit", "probit", "negativebinomial"]
)
@pytest.mark.filterwarnings("ignore")
def test_fits_of_single_rows_keep_their_residual_degrees_of_freedom(table, model):
    outcome = {"logit": "died", "probit": "died"}.get(model, "g")
    fit = getattr(smf, model)(f"{outcome} ~ x", table).fit()
    np.testing.assert_allclose(pooled_alone(fit, 238)["std_error"], fit.bse)


@pytest.mark.parametrize("model", ["ols", "logit", "gee", "phreg"])
def test_six_clusters_give_five_degrees_of_freedom(table, model):
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": table["site"]}}
    fit = {
        "ols": lambda: smf.ols("y ~ x", table).fit(**robust),
        "logit": lambda: smf.logit("died ~ x", table).fit(disp=0, **robust),
        "gee": lambda: smf.gee("y ~ x", "site", table).fit(),
        "phreg": lambda: smf.phreg("time ~ x", table, table["died"]).fit(groups=table["site"]),
    }[model]()
    np.testing.assert_allclose(pooled_alone(fit, 5)["std_error"], fit.bse)
    assert pool_test([fit, fit], terms="x").df_denominator < 5


def test_mixed_models_give_variances_in_the_outcomes_units(table):
    fit = smf.mixedlm("y ~ arm + x", table, groups="g").fit()
    pooled, summary = pooled_alone(fit, [28, 28, 209, 29]), fit.summary().tables[1]
    assert pooled.index.tolist() == summary.index.tolist()
    np.testing.assert_allclose(pooled["estimate"], summary["Coef."].astype(float), atol=5e-4)
    np.testing.assert_allclose(pooled["std_error"][:3], fit.bse_fe)
    assert pooled.loc["g Var", ["lower", "upper", "p_value"]].isna().all()
    assert pool_test([fit, fit]).df_numerator == 3


@pytest.mark.parametrize("unit", [1, 10])
def test_the_error_of_a_variance_is_that_of_balanced_anova(table, unit):
    groups = (table := table.assign(y=unit * table["y"])).groupby("g")["y"]
    between, within = 8 * groups.mean().var(), groups.var().mean()
    found = pooled_alone(smf.mixedlm("y ~ 1", table, groups="g").fit()).loc["g Var"]
    assert found["estimate"] == pytest.approx((between - within) / 8, rel=1e-3)
    error = np.sqrt(2 * between**2 / 29 + 2 * within**2 / 210) / 8
    assert found["std_error"] == pytest.approx(error, rel=1e-3)


@pytest.mark.filterwarnings("ignore")
def test_random_slopes_and_variances_of_zero(table):
    fit = smf.mixedlm("y ~ x", table, groups="g", re_formula="x").fit()
    pooled = pooled_alone(fit, 29)
    np.testing.assert_allclose(pooled["estimate"][2:], fit.cov_re.to_numpy()[np.tril_indices(2)])
    flat = table.assign(y=table["y"] - table.groupby("g")["y"].transform("mean"))
    fit = smf.mixedlm("y ~ x", flat, groups="g").fit(method="powell")
    np.testing.assert_allclose(pooled_alone(fit)["std_error"][:2], fit.bse_fe)


def test_aggregated_counts_are_as_good_as_their_trials():
    doses = pd.DataFrame({"dose": [0, 1, 2], "yes": [20, 35, 52], "no": [80, 66, 49]})
    doses["n"], binomial = doses["yes"] + doses["no"], sm.families.Binomial()
    counts = smf.glm("yes + no ~ dose", doses, family=binomial)
    shares = smf.glm("I(yes / n) ~ dose", doses, family=binomial, var_weights=doses["n"])
    for fit in (counts.fit(), shares.fit()):
        pooled = pooled_alone(fit, 300)
        assert pooled.loc["dose", "p_value"] < 1e-4
        np.testing.assert_allclose(pooled[["lower", "upper"]], fit.conf_int(), rtol=5e-3)
    pooled_alone(counts.fit(scale="X2"), 1)  # a dispersion that is estimated from three rows
    rates = smf.glm("yes ~ dose", doses, family=sm.families.Poisson(), exposure=doses["n"]).fit()
    for fit in (rates, smf.poisson("yes ~ dose", doses).fit(disp=0)):
        np.testing.assert_allclose(pooled_alone(fit)["p_value"], fit.pvalues)


def test_cox_terms_have_names_and_the_events_degrees_of_freedom(table):
    fit = smf.phreg("time ~ x + kind", table, table["died"]).fit()
    pooled, summary = pooled_alone(fit, table["died"].sum() - 3), fit.summary().tables[1]
    assert pooled.index.tolist() == summary.index.tolist() == ["kind[T.b]", "kind[T.c]", "x"]
    np.testing.assert_allclose(pooled[["estimate", "std_error"]], summary[["log HR", "log HR SE"]])


def test_multinomial_classes_have_names(table):
    fit = sm.MNLogit(table["kind"], sm.add_constant(table[["x"]])).fit(disp=0)
    pooled = pooled_alone(fit)
    assert pooled.index.tolist() == [("b", "const"), ("b", "x"), ("c", "const"), ("c", "x")]
    assert pooled.loc["c", "estimate"].tolist() == fit.params[1].tolist()
    np.testing.assert_allclose(pooled.loc["c", "std_error"], fit.bse[1])
    assert pool_test([fit, fit], terms=[("b", "x"), ("c", "x")]).df_numerator == 2


@pytest.mark.parametrize(
    ("fitter", "settings"),
    [
        ("CoxPHFitter", {}),
        ("CoxPHFitter", {"cluster_col": "site"}),
        ("WeibullAFTFitter", {}),
        ("WeibullAFTFitter", {"robust": True}),
    ],
)
def test_lifelines(table, fitter, settings):
    fitter = getattr(pytest.importorskip("lifelines"), fitter)
    fit = fitter().fit(table, "time", "died", formula="x + arm", **settings)
    df = 5 if "cluster_col" in settings else table["died"].sum() - len(fit.summary)
    pooled = pooled_alone(fit, df)
    assert pooled.index.equals(fit.summary.index)
    np.testing.assert_allclose(pooled[["estimate", "std_error"]], fit.summary[["coef", "se(coef)"]])
    if settings:
        with pytest.raises(ValueError, match="needs covariance matrices"):
            pool_test([fit, fit])
    else:
        assert pool_test([fit, fit]).p_value < 1e-4
