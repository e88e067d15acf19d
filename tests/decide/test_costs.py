import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gapwood.decide.costs import Costs

AMOUNTS = st.floats(0.1, 1000)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(AMOUNTS, AMOUNTS, AMOUNTS, st.floats(0, 1))
def test_threshold_is_cheapest_and_a_default_review_pays_near_it(extra, alarm, caught, share):
    costs = Costs(caught + extra, alarm, caught, share)
    p = np.append(np.linspace(0, 1, 101), costs.threshold)
    best = np.minimum(p * costs.miss, p * caught + (1 - p) * alarm)
    np.testing.assert_allclose(costs.loss(p, p > costs.threshold), best)
    gain = best - costs.loss(p, p > costs.threshold, True)
    assert gain.max() == pytest.approx(gain[-1], abs=1e-8)
    assert gain[-1] == pytest.approx(costs.review_cost / 3, abs=1e-8)


@pytest.mark.parametrize(
    "bad",
    [{"miss": 0}, {"false_alarm": -1}, {"caught": np.nan}, {"review": -1}, {"review_resolves": 2}],
)
def test_bad_costs_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Costs(**bad)
