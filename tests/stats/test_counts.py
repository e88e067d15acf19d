import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from gapwood.stats.counts import accuracy, f1, mcnemar, threshold_sweep

pytestmark = pytest.mark.filterwarnings("error")
REFERENCE = Path(__file__).parents[1] / "reference"
CASES = json.loads((REFERENCE / "mcnemar_expected.json").read_text())


def pairs(counts):
    return np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_mcnemar_matches_r(case):
    table = pd.read_csv(REFERENCE / "mcnemar_input.csv", index_col="case")
    first, second = pairs(table.loc[case["case"]])
    y = np.ones(len(first))
    exact = mcnemar(y, first, second)
    assert exact.difference == pytest.approx(first.mean() - second.mean())
    undefined = case["exact_p_value"] == "undefined"
    assert exact.p_value == pytest.approx(1 if undefined else case["exact_p_value"])
    for method in ("corrected", "uncorrected"):
        expected = (0, 1) if undefined else tuple(case[method].values())
        assert mcnemar(y, first, second, method)[3:] == pytest.approx(expected)


def test_accuracy_has_wilsons_interval():
    y = np.array(["a", "b", "c"] * 9)
    expected = stats.binomtest(26, 27).proportion_ci(method="wilson")
    assert accuracy(y, ["b", *y[1:]]) == pytest.approx((26 / 27, *expected))
    assert accuracy(y, y).upper == 1


def test_probabilities_are_not_taken_for_labels():
    with pytest.raises(ValueError, match="fractions"):
        accuracy([0, 1], [0.2, 0.9])


def test_intervals_cover_the_truth():
    rng = np.random.default_rng(0)
    covered = []
    for counts in rng.multinomial(150, [0.12, 0.08, 0.04, 0.76], 1000):
        first, second = pairs(counts)
        score, gap = f1(first, second), mcnemar(np.ones(150), first, second)
        covered.append([score.lower < 0.24 / 0.36 < score.upper, gap.lower < 0.04 < gap.upper])
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.02)


def test_sweep_and_f1_match_scikit_learn_on_tied_scores():
    rng = np.random.default_rng(0)
    y, scores = rng.integers(2, size=300), rng.random(300).round(2)
    for row in threshold_sweep(y, scores).iloc[[0, 7, 35, 41, 57, 99]].itertuples():
        flagged = scores >= round(row.threshold, 2)
        precision, recall, score, _ = metrics.precision_recall_fscore_support(
            y, flagged, zero_division=0
        )
        expected = (recall[1], precision[1], score[1], recall[0], np.mean(flagged == y))
        assert row[2:] == pytest.approx(expected)
        assert f1(y, flagged).value == pytest.approx(score[1])


def test_shares_of_nothing_are_nan():
    assert np.isnan(f1([0, 0], [0, 0])).all()
    row = threshold_sweep([0, 1], [0.1, 0.2], 0.5).iloc[0]
    np.testing.assert_array_equal(row, [0.5, 0, np.nan, 0, 1, 0.5])
