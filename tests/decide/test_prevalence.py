import numpy as np
import pytest
from scipy.stats import norm

from gapwood.decide.curves import decision_curve
from gapwood.decide.prevalence import at_prevalence, interval_at_prevalence


def posterior(x, shares):
    joint = norm.pdf(x[:, None], np.arange(len(shares))) * shares
    return joint / joint.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("source", "target"), [([0.5, 0.5], [0.98, 0.02]), ([0.2, 0.3, 0.5], [0.7, 0.2, 0.1])]
)
def test_the_correction_is_bayes_rule_with_other_shares(source, target):
    x = np.linspace(-3, 4, 30)
    assert at_prevalence(posterior(x, source), source, target) == pytest.approx(
        posterior(x, target)
    )


def test_bounds_of_two_classes_move_as_probabilities_do():
    x, source, target = np.linspace(-3, 4, 30), [0.5, 0.5], [0.9, 0.1]
    bounds = (posterior(x + shift, source) for shift in (-1, 1))
    lower, upper = interval_at_prevalence(*bounds, posterior(x, source), source, target)
    assert lower[:, 1] == pytest.approx(posterior(x - 1, target)[:, 1])
    assert upper[:, 1] == pytest.approx(posterior(x + 1, target)[:, 1])


def test_a_certain_prediction_stays_certain():
    sure = np.array([[1.0, 0.0]])
    lower, upper = interval_at_prevalence(sure, sure, sure, [0.5, 0.5], [0.1, 0.9])
    assert lower.tolist() == upper.tolist() == sure.tolist()


@pytest.mark.parametrize("shares", [[0.5, 0.6], [1, 0]])
def test_impossible_shares_are_refused(shares):
    with pytest.raises(ValueError, match="target must hold a share"):
        at_prevalence([[0.5, 0.5]], [0.5, 0.5], shares)


def test_net_benefit_by_hand():
    curve = decision_curve([1, 1, 0, 0, 0], [0.9, 0.1, 0.6, 0.2, 0.3], [0.2])
    assert curve.iloc[0].tolist() == pytest.approx([0.2, 1 / 5 - 2 / 5 / 4, 0.4 - 0.6 / 4, 3 / 5])


def test_a_prevalence_weighs_as_copying_the_rows_would():
    rng = np.random.default_rng(0)
    y, risk = np.arange(40) < 20, rng.random(40)
    copied = np.r_[np.arange(20), np.tile(np.arange(20, 40), 9)]
    assert decision_curve(y, risk, prevalence=0.1).to_numpy() == pytest.approx(
        decision_curve(y[copied], risk[copied]).to_numpy()
    )
