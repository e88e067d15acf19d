"""Survival statistics against scikit-survival 0.28, R's survival package and their definitions."""

import numpy as np
import pytest

from gapwood.stats import clustered
from gapwood.stats.counts import wilson_share
from gapwood.stats.means import t_test
from gapwood.stats.survival import (
    brier_scores,
    censoring_weights,
    concordance,
    concordance_interval,
    integrated_brier_score,
    kaplan_meier,
    observed_risk,
)

ROW = np.arange(40)
TIME, EVENT = ROW * 17 % 41 + 1.0, ROW % 3 > 0
RISK, TIED, WEIGHTS = ROW * 7 % 10 - TIME // 8, TIME // 4, 1 + ROW % 4
TIMES = np.array([8.5, 20.5, 30.5])
SURVIVAL = np.exp(-np.outer(np.exp(RISK / 5), TIMES / 30))


def test_scores_are_those_of_scikit_survival():
    expected = [0.17368061101714746, 0.2788049072024519, 0.2577382863928328]
    assert brier_scores(TIME, EVENT, SURVIVAL, TIMES) == pytest.approx(expected)
    assert integrated_brier_score(TIME, EVENT, SURVIVAL, TIMES) == pytest.approx(0.24534677624)
    assert concordance(TIED, EVENT, RISK) == pytest.approx(0.678)


def test_weighted_and_clustered_intervals_have_the_variances_of_r():
    found = concordance_interval(TIED, EVENT, RISK, WEIGHTS, ROW // 2)
    expected = t_test(0.648600143575, 0.067047370023**2 * 20 / 19, clustered.LEVEL, 19)
    assert found == pytest.approx(expected[:3])
    risk = 1 - 0.606117647059
    expected = wilson_share(risk, risk * (1 - risk) / 0.102704904676**2, clustered.LEVEL)
    assert observed_risk(TIED, EVENT, 5, WEIGHTS, ROW // 2) == pytest.approx(expected)


@pytest.mark.parametrize("horizon", [0, 3, 4.5, 10])
def test_censoring_weights_give_the_risk_of_kaplan_meier_despite_ties(horizon):
    weights = censoring_weights(TIED, EVENT, horizon, WEIGHTS)
    assert np.array_equal(weights == 0, ~EVENT & (horizon > TIED))
    assert np.average(weights, weights=WEIGHTS) == pytest.approx(1)
    risk = np.average(EVENT & (horizon >= TIED), weights=weights * WEIGHTS)
    assert risk == pytest.approx(1 - kaplan_meier(TIED, EVENT, WEIGHTS).at(horizon))


def test_a_whole_weight_is_so_many_copies():
    weights = ROW % 4
    copies = np.repeat(ROW, weights)
    time, event = TIED[copies], EVENT[copies]
    assert concordance(TIED, EVENT, RISK, weights) == pytest.approx(
        concordance(time, event, RISK[copies])
    )
    assert brier_scores(TIED, EVENT, SURVIVAL, [2, 5, 7], weights) == pytest.approx(
        brier_scores(time, event, SURVIVAL[copies], [2, 5, 7])
    )


def test_nothing_is_claimed_beyond_the_follow_up():
    assert np.isnan(observed_risk([1, 2], [1, 0], 3)).all()
    assert observed_risk([1, 2], [1, 1], 3).value == 1
    assert np.isnan(concordance([1, 2], [0, 1], [1, 2]))
    with pytest.raises(ValueError, match="follow-up ends at 2"):
        censoring_weights([1, 2], [1, 0], 3)
