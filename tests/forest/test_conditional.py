import numpy as np
import pandas as pd
import pytest

from gapwood import MICE, ampute


def curved(n_rows, seed):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(-1, 1, (2, n_rows))
    ring = np.where(a**2 + b**2 < 0.5, "inside", np.where(a > 0, "right", "left"))
    bowl = 4 * a**2 + 0.3 * rng.normal(size=n_rows)
    return pd.DataFrame({"a": a, "b": b, "bowl": bowl, "ring": ring})


def test_it_follows_curves_with_the_right_spread():
    whole, new = curved(1000, 0), curved(500, 1)
    gappy = ampute(whole, rate=0.3, columns=["bowl", "ring"], random_state=0)
    imputer = MICE(3, 3, "forest", random_state=0)
    tables = pd.concat([table[gappy["bowl"].isna()] for table in imputer.fit_draw(gappy)])
    assert (tables["bowl"] - 4 * tables["a"] ** 2).std() == pytest.approx(0.3, rel=0.3)
    guessed = imputer.transform(new.assign(bowl=np.nan, ring=None))
    assert (guessed["bowl"] - 4 * new["a"] ** 2).std() < 0.3
    assert (guessed["ring"] == new["ring"]).mean() > 0.88


def test_a_new_row_is_imputed_alike_alone_and_among_others():
    imputer = MICE(2, 2, "forest", random_state=0).fit(curved(300, 0))
    new = ampute(curved(60, 1), rate=0.4, random_state=0)
    pd.testing.assert_frame_equal(imputer.draw(new)[0][:5], imputer.draw(new[:5])[0])
    pd.testing.assert_frame_equal(imputer.transform(new)[:5], imputer.transform(new[:5]))


def test_log_odds_are_refused_as_a_forest_has_none():
    gappy = ampute(curved(100, 0), columns=["ring"], random_state=0)
    with pytest.raises(ValueError, match="'forest', which has no odds"):
        MICE(method="forest", delta={"ring": {"inside": 1.0}}).fit(gappy)
