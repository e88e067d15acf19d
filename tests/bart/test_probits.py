import numpy as np
from scipy.special import ndtr

from gapwood import BARTClassifier
from gapwood.bart import sampler
from gapwood.bart.probits import class_chances, unshrunk


def test_each_class_gets_its_normal_share_of_the_rest_even_far_in_the_tails():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 50, 400)) * np.geomspace(0.01, 6, 400)
    first[0, :3] = 0, 8, -8
    expected = [ndtr(-first) * ndtr(second), ndtr(-first) * ndtr(-second), ndtr(first)]
    found = class_chances([first, second], np.array([2, 0, 1]))
    np.testing.assert_allclose(found.swapaxes(1, 2), expected, rtol=1e-8)


def test_only_draws_on_the_far_side_are_stretched_and_no_row_depends_on_another():
    draws = np.array([[1.0, -1.0, -1.0], [3.0, -3.0, 1.0]])
    stretched = unshrunk(draws, usual=0.0, pull=0.25)
    np.testing.assert_allclose(stretched, [[1, -1, -1], [4, -4, 1]])
    many = np.random.default_rng(0).normal(1, 1, (400, 70))
    np.testing.assert_array_equal(unshrunk(many[:, 5:6], 0, 0.3), unshrunk(many, 0, 0.3)[:, 5:6])


def test_a_chain_goes_on_from_its_pilot_on_fewer_rows(monkeypatch):
    rng = np.random.default_rng(0)
    X = np.sort(rng.uniform(-2, 2, (6000, 1)), axis=0)
    risks = ndtr(np.sin(2 * X[:, 0]) + X[:, 0] - 1)
    y, weights = rng.random(len(X)) < risks, rng.uniform(0.5, 2, len(X))
    monkeypatch.setattr(sampler, "_PILOT_ROWS", 1000)
    model = BARTClassifier(n_chains=2, n_burn=100, n_draws=50, thin=1, random_state=0)
    for own in None, weights:
        found = model.fit(X, y, sample_weight=own).predict_proba(X)[:, 1]
        assert np.abs(found - risks).mean() < 0.012
        assert len(model.traces_) == 2 * 150
