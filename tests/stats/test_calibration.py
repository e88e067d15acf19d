import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gapwood.stats.calibration import calibration_bins, hosmer_lemeshow

pytestmark = pytest.mark.filterwarnings("error")
REFERENCE = Path(__file__).parents[1] / "reference"
ROWS = pd.read_csv(REFERENCE / "hosmer_lemeshow_input.csv")
CASES = {
    (case["column"], case["g"]): case
    for case in json.loads((REFERENCE / "hosmer_lemeshow_expected.json").read_text())
}


@pytest.mark.parametrize(("column", "n_bins"), CASES)
def test_matches_resource_selection(column, n_bins):
    # Without the empty bin on which R fails, 20 groups of the tied column are its 10 groups.
    case = CASES[column, 10 if column == "p_tied" else n_bins]
    result = hosmer_lemeshow(ROWS.y, ROWS[column], n_bins, held_out=False)
    assert result[:3] == pytest.approx((case["statistic"], case["df"], case["p_value"]), abs=1e-9)
    assert result.bins.observed.tolist() == case["observed_1"]
    np.testing.assert_allclose(result.bins.expected, case["expected_1"])
    assert np.isnan(result.simulated_p_value)
    assert hosmer_lemeshow(ROWS.y, ROWS[column], n_bins).df == case["df"] + 2


def test_held_out_p_values_reject_one_calibrated_model_in_twenty():
    rng = np.random.default_rng(0)
    risks = rng.uniform(0.1, 0.9, 500)
    p_values = np.array(
        [
            hosmer_lemeshow(rng.random(500) < risks, risks, 4, n_simulations=199, random_state=rng)[
                2:4
            ]
            for _ in range(400)
        ]
    )
    np.testing.assert_allclose(np.mean(p_values <= 0.05, axis=0), 0.05, atol=0.03)


def test_simulated_p_value_matches_enumeration():
    risks = np.array([0, 0.05, 0.1, 0.2, 0.3, 0.6, 0.7, 0.8, 0.9, 1])
    y = np.array([0, 1, 0, 0, 1, 0, 1, 1, 1, 1])
    outcomes = np.array([y, *itertools.product([0, 1], repeat=10)])
    expected = risks.reshape(2, 5).sum(axis=1)
    errors = outcomes.reshape(-1, 2, 5).sum(axis=2) - expected
    statistics = (errors**2 / expected + errors**2 / (5 - expected)).sum(axis=1)
    chances = np.where(outcomes[1:], risks, 1 - risks).prod(axis=1)
    result = hosmer_lemeshow(y, risks, 2, n_simulations=200_000)
    exact = chances[statistics[1:] >= statistics[0] - 1e-9].sum()
    assert result.simulated_p_value == pytest.approx(exact, abs=0.003)


def test_two_reversed_predictions_are_not_hidden_in_one_bin():
    risks = np.repeat([0.1, 0.9], [530, 470])
    y = np.random.default_rng(0).random(1000) > risks
    result = hosmer_lemeshow(y, risks)
    assert result.bins.rows.tolist() == [530, 470]
    assert result.p_value < 1e-10


def test_constant_and_sure_predictions():
    assert hosmer_lemeshow([0, 1] * 5, [0.5] * 10)[:4] == (0, 1, 1, 1)
    assert np.isnan(hosmer_lemeshow([0, 1] * 5, [0.5] * 10, held_out=False).p_value)
    assert hosmer_lemeshow([0, 1] * 5, [0, 1] * 5)[:4] == (0, 0, 1, 1)
    assert hosmer_lemeshow([1, 1] * 5, [0, 1] * 5)[:4] == (np.inf, 0, 0, 1e-4)


def test_bins_are_ready_to_plot():
    bins = calibration_bins(ROWS.y, ROWS.p_rounded)
    assert bins.rows.sum() == len(ROWS)
    assert bins.predicted.between(bins.least, bins.most).all()
    assert bins.rate.between(bins.lower, bins.upper).all()
    assert (bins.most.to_numpy()[:-1] < bins.least.to_numpy()[1:]).all()
