import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

from gapwood import pool, pool_test

REFERENCE = Path(__file__).parent / "reference"
NAMES = {"qbar": "estimate", "ubar": "within", "b": "between", "t": "total", "r": "riv"}
NAMES |= {"ci95_low": "lower", "ci95_high": "upper"}


def assert_matches(row, expected):
    shared = {NAMES.get(k, k): v for k, v in expected.items() if NAMES.get(k, k) in row}
    assert len(shared) >= 7
    assert row[list(shared)].to_dict() == pytest.approx(shared, rel=1e-8, abs=1e-15)


@pytest.fixture(scope="module")
def tables():
    return [t for _, t in pd.read_csv(REFERENCE / "rubin_lm_completed.csv").groupby("imputation")]


@pytest.fixture(scope="module")
def fits(tables):
    return [smf.ols("y ~ x1 + x2 + x3", table).fit() for table in tables]


@pytest.mark.parametrize("case", json.loads((REFERENCE / "rubin_scalar.json").read_text()))
def test_scalars_match_r(case):
    given = case["input"]
    assert_matches(
        pool(given["Q"], given["U"], float(given["n"]) - given["k"]).iloc[0], case["output"]
    )


def test_fits_and_arrays_match_r(fits):
    expected = json.loads((REFERENCE / "rubin_lm_expected.json").read_text())
    each = pd.DataFrame(expected["per_imputation"])
    for pooled in (pool(fits), pool(each["estimate"], each["variance"], df_complete=56)):
        for (_, row), term in zip(pooled.iterrows(), expected["pooled"], strict=True):
            assert_matches(row, term)
    assert pool(fits).index.tolist() == ["Intercept", "x1", "x2", "x3"]


def test_several_coefficients_match_r(fits):
    # mice 3.19.0's D1, and mitml 0.4.5's testModels without complete-data degrees of freedom.
    statistic, riv = 32.4953411993494, 0.263831045851402
    small = (statistic, 2, 26.406952637058, 7.59390996593399e-08, riv)
    large = (statistic, 2, 63.0662454272576, 1.9962688839895e-10, riv)
    assert pool_test(fits, terms=["x2", "x3"]) == pytest.approx(small, rel=1e-8)
    assert pool_test(fits, terms=["x2", "x3"], df_complete=np.inf) == pytest.approx(large, rel=1e-8)


def test_one_coefficient_is_the_t_test(fits):
    assert pool_test(fits, terms="x3").p_value == pytest.approx(pool(fits).loc["x3", "p_value"])


def test_terms_are_matched_by_name(tables, fits):
    mixed = [smf.ols("y ~ x3 + x1 + x2", tables[4]).fit()]
    pd.testing.assert_frame_equal(pool(fits[:4] + mixed), pool(fits))
    with pytest.raises(ValueError, match="lack the terms"):
        pool([*fits, smf.ols("y ~ x1", tables[0]).fit()])


def test_multinomial_fits(tables):
    table = tables[0].assign(group=np.arange(60) % 3)
    fit = smf.mnlogit("group ~ x1 + x2", table).fit(disp=0)
    assert pool([fit, fit])["std_error"].tolist() == pytest.approx(fit.bse.unstack().tolist())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1.0], [1.0]), "at least two"),
        (([1.0, 2.0], [1.0, 1.0, 1.0]), "do not fit"),
        (([1.0, 2.0], [1.0, -1.0]), "imputation 2"),
        (([np.nan, 2.0], [1.0, 1.0]), "imputation 1"),
        (([1.0, 2.0], [1.0, 1.0], 0), "df_complete"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        pool(*arguments)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.floats(-9, 9), st.floats(0.01, 9)), min_size=2), st.integers(1, 500))
def test_gaps_never_add_information(pairs, df):
    row = pool(*zip(*pairs, strict=True), df).iloc[0]
    assert row["total"] >= row["within"]
    assert 0 < row["df"] <= df
    assert 0 < row["fmi"] <= 1
    assert row["lower"] < row["estimate"] < row["upper"]
