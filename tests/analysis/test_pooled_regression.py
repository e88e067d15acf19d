import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gapwood.analysis.pooled_regression import Regression

REFERENCE = Path(__file__).parents[1] / "missing" / "reference"
INCOMPLETE = pd.read_csv(REFERENCE / "rubin_lm_incomplete.csv")
COMPLETED = [t for _, t in pd.read_csv(REFERENCE / "rubin_lm_completed.csv").groupby("imputation")]


@pytest.mark.parametrize("unit", [1, 1e-9, 1e12])
def test_it_agrees_with_r_mice_in_any_unit(unit):
    incomplete, *tables = (t.assign(x1=t["x1"] * unit) for t in (INCOMPLETE, *COMPLETED))
    found = Regression.plan(incomplete, "y", ["x1", "x2", "x3"]).pooled(tables)
    found.loc[1, ["estimate", "std_error", "lower", "upper"]] *= unit
    expected = json.loads((REFERENCE / "rubin_lm_expected.json").read_text())["pooled"]
    expected = pd.DataFrame(expected).rename(columns={"ci95_low": "lower", "ci95_high": "upper"})
    figures = list(found)[1:]
    np.testing.assert_allclose(found[figures], expected[figures], rtol=1e-8)


def test_a_term_that_repeats_others_is_named():
    tables = [table.assign(both=table["x1"] + 2 * table["x2"]) for table in COMPLETED]
    with pytest.raises(ValueError, match="'both' follows exactly"):
        Regression.plan(tables[0], "y", ["x1", "x2", "both", "x3"]).pooled(tables)


def test_a_separated_level_gets_no_number_and_the_others_keep_theirs():
    table = pd.DataFrame({"g": [*"a" * 40, *"b" * 20, *"c" * 5]})
    table["y"] = [0] * 30 + [1] * 10 + [0] * 10 + [1] * 15
    with pytest.warns(UserWarning, match=r"no finite estimate: \['g: c \(against a\)'\]"):
        found = Regression.plan(table, "y", ["g"]).pooled([table, table])
    np.testing.assert_allclose(found["odds_ratio"], [1 / 3, 3, np.nan], rtol=1e-6)
    assert found["std_error"][1] == pytest.approx(np.sqrt(1 / 30 + 3 / 10))


def test_a_predictor_that_gives_the_outcome_away_leaves_no_estimate():
    tables = [table.assign(y=table["x1"].gt(0).astype(int)) for table in COMPLETED]
    with pytest.warns(UserWarning, match="no finite estimate"):
        found = Regression.plan(tables[0], "y", ["x1", "x2"]).pooled(tables)
    assert found["estimate"].isna().all()
