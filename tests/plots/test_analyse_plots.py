import math

from hypothesis import given, settings
from hypothesis import strategies as st

from gapwood.plots.analyse import Bar, Scale, Series, bar_chart, line_chart


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e12, 1e12).map(lambda x: round(x, 9)), min_size=1, max_size=5))
def test_a_scale_spans_its_values_in_a_few_steps(values):
    scale = Scale.over([*values, math.nan], str)
    slack = 1e-6 * (scale.high - scale.low)
    assert scale.low - slack <= min(values) <= max(values) <= scale.high + slack
    assert 2 <= len(scale.ticks) <= 7


def test_bars_grow_either_way_from_their_origin():
    chart = bar_chart([Bar("a", 3, "", 2, 4), Bar("b", -1, ""), Bar("c", math.nan, "")])
    assert chart["origin"] == 20
    assert [row["bar"] for row in chart["rows"]] == [(20, 60), (0, 20), None]
    assert [row["whisker"] for row in chart["rows"]] == [(60, 40), None, None]


def test_a_line_ends_where_it_leaves_the_chart():
    unit = Scale(0, 1, [])
    (line,) = line_chart([Series("", [0, 0.5, 1], [1, -1, -3])], unit, unit)["series"]
    assert line["points"] == [(0, 0), (25, 100)]
