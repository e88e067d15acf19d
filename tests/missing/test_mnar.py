import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

from gapwood import MICE, sensitivity_sweep, tipping_points


def table(n=20_000):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    return pd.DataFrame({"x": x, "y": x + rng.normal(size=n)}), rng.random(n)


def filled(gappy, **settings):
    return MICE(1, 2, random_state=0, **settings).fit_draw(gappy)[0]


@pytest.mark.parametrize("method", ["auto", "norm", "pmm"])
def test_the_right_delta_removes_the_bias(method):
    whole, luck = table()
    whole.loc[luck < 0.3, "y"] += 2
    gappy = whole.assign(y=whole["y"].mask(luck < 0.3))
    for delta, bias in ((0, -0.6), (2, 0)):
        mean = filled(gappy, method=method, delta={"y": delta})["y"].mean()
        assert mean - whole["y"].mean() == pytest.approx(bias, abs=0.03)


@pytest.mark.parametrize("method", ["auto", "norm", "empirical"])
def test_the_right_selection_slope_removes_the_bias(method):
    whole, luck = table()
    gappy = whole.assign(y=whole["y"].mask(luck < expit(whole["y"] - 1)))
    assert filled(gappy, method=method)["y"].mean() < whole["y"].mean() - 0.2
    imputer = MICE(1, 2, method, selection={"y": 1}, random_state=0)
    for result in (*imputer.fit_draw(gappy), imputer.transform(gappy)):
        assert result["y"].mean() == pytest.approx(whole["y"].mean(), abs=0.04)


@pytest.mark.parametrize("method", ["auto", "norm"])
def test_inflation_multiplies_the_residual_variance(method):
    whole, luck = table()
    result = filled(
        whole.assign(y=whole["y"].mask(luck < 0.3)), method=method, variance_inflation=3
    )
    assert (result["y"] - result["x"])[luck < 0.3].var() == pytest.approx(3, rel=0.08)


@pytest.mark.parametrize(
    ("levels", "settings"),
    [
        ((0, 1), {"delta": {"y": 1.5}}),
        ((0, 3), {"selection": {"y": 0.5}}),
        (("no", "yes"), {"delta": {"y": 1.5}}),
        (("no", "yes"), {"selection": {"y": {"no": -1.5}}}),
    ],
)
def test_classes_shift_in_log_odds(levels, settings):
    whole, luck = table()
    cells = pd.Series(np.where(whole["y"] > 0, levels[1], levels[0])).mask(luck < 0.5)
    fills = filled(cells.to_frame("y"), **settings)["y"][luck < 0.5]
    assert logit((fills == levels[1]).mean()) == pytest.approx(1.5, abs=0.12)


def test_shifted_counts_stay_counts():
    counts = pd.DataFrame({"y": np.random.default_rng(0).poisson(40, 100).astype(float)})
    fills = filled(counts.mask(counts.index.to_series() < 50, axis=0), delta={"y": -38.5})["y"][:50]
    assert fills.min() == 0
    assert (fills % 1 == 0).all()


def test_a_sweep_tips_where_the_interval_reaches_zero():
    whole, luck = table(400)
    gappy = whole.assign(y=(whole["y"] + 0.6).mask(luck < 0.3))

    def sweep(analysis=lambda t: (t["y"].mean(), t["y"].sem() ** 2), **grids):
        return sensitivity_sweep(gappy, analysis, "y", random_state=0, **grids)

    result = sweep(delta=[-2, -1, 1], variance_inflation=[4], prior_strength=[1e4], selection=[1])
    means = result[result["setting"] == "delta"]["estimate"]
    assert np.diff(means) == pytest.approx((luck < 0.3).mean(), abs=1e-3)
    points = tipping_points(result).set_index("setting")
    assert points["tips_below"].isna().tolist() == [False, True, True, True]
    assert sweep(delta=[points.loc["delta", "tips_below"]])["lower"][0] == pytest.approx(
        0, abs=0.01
    )
    fitted = sweep(lambda t: sm.OLS(t["y"], np.ones(len(t))).fit(), delta=[-2, -1, 1])
    assert fitted["estimate"].tolist() == pytest.approx(means.tolist())


def test_a_sweep_does_not_drop_the_imputers_own_inflation():
    whole, luck = table(100)
    gappy, imputer = whole.assign(y=whole["y"].mask(luck < 0.3)), MICE(variance_inflation=2)
    with pytest.raises(ValueError, match="as a dict"):
        sensitivity_sweep(gappy, len, "y", variance_inflation=[4], imputer=imputer)
