import numpy as np
import pytest
from scipy import stats

from gapwood.stats.entropy import entropy


def test_matches_scipy_over_the_last_axis():
    shares = np.random.default_rng(0).dirichlet(np.ones(4), size=(3, 5))
    before = shares.copy()
    np.testing.assert_allclose(entropy(shares), stats.entropy(shares, axis=-1))
    np.testing.assert_array_equal(shares, before)


def test_is_in_nats_and_zero_when_certain():
    assert entropy([0.5, 0.5]) == pytest.approx(np.log(2))
    assert entropy([[1, 0], [1 + 1e-15, -1e-15]]).tolist() == [0, 0]
