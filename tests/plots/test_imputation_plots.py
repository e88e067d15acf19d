import io

import numpy as np
import pandas as pd
import pytest

import gapwood

AWKWARD = r"$\frac{ cost$"


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, 80), unit="D")
    whole = pd.DataFrame(
        {AWKWARD: rng.normal(1, 1, 80), "b": rng.choice([AWKWARD, "x"], 80), "day": days}
    )
    gappy, imputer = whole.mask(rng.random(whole.shape) < 0.3), gapwood.MICE(3, random_state=0)
    return gappy, imputer, imputer.fit_draw(gappy)


def drawn(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return figure.axes


def test_pattern_bars_count_the_rows(study):
    bars = drawn(gapwood.plot_patterns(study[0]))[1].patches
    assert [bar.get_width() for bar in bars] == study[0].isna().value_counts().tolist()
    assert gapwood.plot_patterns(study[2][0]).get_suptitle() == "No cell is missing"


def test_traces_are_the_chains(study):
    lines = drawn(gapwood.plot_traces(study[1]))[1].lines
    assert np.array_equal([line.get_ydata() for line in lines], study[1].traces_[AWKWARD][:, :, 1])
    with pytest.raises(ValueError, match="not a column with imputed cells"):
        gapwood.plot_traces(study[1], "absent")


def test_observed_against_imputed(study):
    gappy, _, completed = study
    numbers, classes, _ = drawn(gapwood.plot_imputations(gappy, completed))
    assert set(numbers.lines[0].get_xdata()) == set(completed[0][AWKWARD][gappy[AWKWARD].isna()])
    assert classes.patches[1].get_height() == (gappy["b"].dropna() == "x").mean()


def test_quantile_plot_holds_the_extremes(study):
    residuals = study[1].residuals(study[0])
    points = drawn(gapwood.plot_residuals(residuals))[0].lines[1].get_ydata()
    scaled = residuals[AWKWARD] / residuals[AWKWARD].std(ddof=0)
    assert (points[0], points[-1]) == pytest.approx((scaled.min(), scaled.max()))


def test_tipping_point_is_marked(study):
    def mean(table):
        return table[[AWKWARD]].mean(), table[[AWKWARD]].sem() ** 2

    sweep = gapwood.sensitivity_sweep(study[0], mean, AWKWARD, delta=[-4], imputer=study[1])
    (axes,) = drawn(gapwood.plot_tipping_point(sweep))
    assert axes.lines[-1].get_xdata()[0] == gapwood.tipping_points(sweep)["tips_below"][0]
