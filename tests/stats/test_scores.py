import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from gapwood.stats.scores import compare_scores, mean_score, row_scores

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("labels", [[0, 1], [False, True], [1, 2, 3], ["b", "c", "a"]])
def test_means_match_scikit_learn(labels):
    rng = np.random.default_rng(0)
    y, shares = rng.choice(labels, 200), rng.dirichlet(np.ones(len(labels)), 200)
    assert mean_score(y, shares).value == pytest.approx(metrics.log_loss(y, shares))
    brier = metrics.brier_score_loss(y, shares)
    assert mean_score(y, shares, "brier").value == pytest.approx(brier)
    np.testing.assert_allclose(row_scores(y, shares, "entropy"), stats.entropy(shares, axis=1))


def test_brier_test_is_a_paired_test_of_squared_errors():
    y, first, second = np.random.default_rng(0).random((3, 50))
    y = y.round()
    expected = stats.ttest_rel((first - y) ** 2, (second - y) ** 2)
    assert compare_scores(y, first, second, "brier")[3:] == pytest.approx(tuple(expected))
    assert compare_scores(y, first, np.c_[1 - first, first]).p_value == 1


def test_columns_are_matched_to_labels():
    shares = np.array([[0.2, 0.3, 0.5], [0.1, 0.8, 0.1]])
    expected = -np.log([0.5, 0.1])
    np.testing.assert_allclose(row_scores([1, 2], shares, classes=[2, 3, 1]), expected)
    named = pd.DataFrame(shares, columns=["z", "y", "x"])
    np.testing.assert_allclose(row_scores(["x", "z"], named), expected)
    with pytest.raises(ValueError, match="classes=model"):
        row_scores([1, 2], shares)
    with pytest.raises(ValueError, match="not among the classes"):
        row_scores([1, 9], shares, classes=[1, 2, 3])
    with pytest.raises(ValueError, match="sum to 1"):
        row_scores([0, 1], shares[:, :2])


def test_one_class_and_sure_mistakes_are_scored():
    assert row_scores([1, 1], [[0, 1], [1, 0]]) == pytest.approx([0, 36.04], abs=0.01)
    assert mean_score([1, 1], [1.0, 0.0]).lower == 0
