import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gapwood.stats.means import holm, mean_interval, paired_test

pytestmark = pytest.mark.filterwarnings("error")


def test_intervals_and_the_paired_test_match_scipy():
    first, second = np.random.default_rng(0).normal(size=(2, 12))
    test = stats.ttest_rel(first, second)
    expected = (np.mean(first - second), *test.confidence_interval(0.9), *test)
    assert paired_test(first, second, 0.9) == pytest.approx(expected)
    assert mean_interval(first - second, 0.9) == pytest.approx(expected[:3])


def test_degenerate_differences():
    values = np.random.default_rng(0).random(1000)
    assert paired_test(values, values) == (0, 0, 0, 0, 1)
    assert paired_test(values, np.nextafter(values, 1)).p_value == 1
    assert paired_test([1, 2, 3], [2, 3, 4]) == (-1, -1, -1, -np.inf, 0)
    assert np.isnan(paired_test([1], [2])[1:]).all()
    with pytest.raises(ValueError, match="infinite"):
        mean_interval([1, np.inf])


def test_holm_keeps_the_order_and_skips_gaps():
    adjusted = holm(pd.Series([0.04, np.nan, 0.01, 0.03, 0.9], index=list("abcde")))
    np.testing.assert_allclose(adjusted[list("abcde")], [0.09, np.nan, 0.04, 0.09, 0.9])
    assert len(holm([])) == 0
    with pytest.raises(ValueError, match="from 0 to 1"):
        holm([5])
