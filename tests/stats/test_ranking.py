import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

from gapwood.stats.ranking import compare_pr_auc, delong, pr_auc, roc_auc

pytestmark = pytest.mark.filterwarnings("error")
REFERENCE = Path(__file__).parents[1] / "reference"
ROWS = pd.read_csv(REFERENCE / "delong_input.csv")


@pytest.mark.parametrize("case", json.loads((REFERENCE / "delong_expected.json").read_text()))
def test_delong_matches_proc(case):
    models = [ROWS[column] for column in case["columns"]]
    expected = (np.subtract(*case["auc"]), *case["difference_ci95"], case["z"], case["p_value"])
    assert delong(ROWS.y, *models) == pytest.approx(expected, rel=1e-10)
    for scores, area, bounds in zip(models, case["auc"], case["auc_ci95"], strict=True):
        assert roc_auc(ROWS.y, scores) == pytest.approx((area, *bounds), rel=1e-10)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(-3, 3))))
def test_areas_match_scikit_learn_with_ties(rows):
    y, scores = np.array([(0, 0), (1, 1), *rows]).T
    assert roc_auc(y, scores).value == pytest.approx(roc_auc_score(y, scores))
    area = pr_auc(y, scores, n_resamples=5)
    assert area.value == pytest.approx(average_precision_score(y, scores))
    assert 0 < area.lower <= area.upper <= 1


def test_paired_bootstrap_matches_a_plain_one():
    def gap(y, first, second):
        return average_precision_score(y, first) - average_precision_score(y, second)

    columns = (ROWS.y, ROWS.a_tied, ROWS.b_tied)
    plain = stats.bootstrap(columns, gap, paired=True, n_resamples=500, method="percentile", rng=1)
    result = compare_pr_auc(*columns)
    assert result.difference == pytest.approx(gap(*columns))
    assert result[1:3] == pytest.approx(tuple(plain.confidence_interval), abs=0.025)
    assert result.statistic == pytest.approx(gap(*columns) / plain.standard_error, rel=0.1)
    assert result.p_value == pytest.approx(2 * np.mean(plain.bootstrap_distribution <= 0), abs=0.03)


def test_equally_good_models_are_told_apart_one_time_in_twenty():
    rng = np.random.default_rng(0)
    p_values = []
    for _ in range(300):
        y = rng.random(300) < 0.25
        models = y + rng.normal(size=300) + 0.5 * rng.normal(size=(2, 300))
        tests = delong(y, *models), compare_pr_auc(y, *models, n_resamples=199, random_state=rng)
        p_values.append([test.p_value for test in tests])
    np.testing.assert_allclose(np.mean(np.array(p_values) <= 0.05, axis=0), 0.05, atol=0.035)


@pytest.mark.parametrize("test", [delong, compare_pr_auc])
def test_degenerate_input(test):
    assert test(ROWS.y, ROWS.a, np.exp(ROWS.a)) == (0, 0, 0, 0, 1)
    with pytest.raises(ValueError, match="only one class"):
        test([1, 1], [0.1, 0.2], [0.3, 0.4])


def test_one_positive_has_an_area_but_no_interval():
    np.testing.assert_array_equal(roc_auc([0, 0, 1], [-np.inf, 2, 1]), [0.5, np.nan, np.nan])
