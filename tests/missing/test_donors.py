import numpy as np
import pytest

from gapwood.missing.conditionals.donors import ascending


@pytest.mark.parametrize("decimals", [0, 12])
@pytest.mark.parametrize("scale", [0, 1e-200, 1, 1e200])
def test_many_donors_are_ordered_as_a_plain_sort_orders_them(decimals, scale):
    predictions = scale * np.random.default_rng(0).normal(size=20_000).round(decimals)
    order, ordered = ascending(predictions)
    np.testing.assert_array_equal(order, predictions.argsort(kind="stable"))
    np.testing.assert_array_equal(ordered, np.sort(predictions))
