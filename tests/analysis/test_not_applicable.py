import numpy as np
import pandas as pd
import pytest

from gapwood.analysis.guesses.not_applicable import find_not_applicable


def test_the_column_that_explains_most_gaps_gives_the_rule():
    rng = np.random.default_rng(0)
    job = rng.choice(["none", "retired", "paid", "own"], 400)
    table = pd.DataFrame({"old": job == "retired", "job": job, "pay": rng.normal(size=400)})
    table.loc[np.isin(job, ["none", "retired"]) | (rng.random(400) < 0.2), "pay"] = np.nan
    table.loc[:20, "job"] = None
    assert find_not_applicable(table, table) == {"pay": ("job", ["none", "retired"])}
    table.loc[:50, "pay"] = 1.0
    assert find_not_applicable(table, table) == {}


@pytest.mark.parametrize("seed", range(10))
def test_rare_levels_that_are_empty_by_luck_give_none(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.geometric(0.3, (200, 10))).add_prefix("x")
    assert find_not_applicable(table.mask(rng.random(table.shape) < 0.6), table) == {}


def test_a_stray_answer_does_not_hide_the_rule():
    table = pd.DataFrame({"sex": ["f", "m"] * 300, "births": [1, None, 2, None, 0, None] * 100})
    table.loc[1, "births"] = 0
    assert find_not_applicable(table, table) == {"births": ("sex", ["m"])}
