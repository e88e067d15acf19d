import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from gapwood.stats.tilting import tilted


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(2, 6), st.integers(2, 30), st.integers(0, 1000))
def test_draws_reach_the_mean_and_keep_their_odds_ratios(n_classes, n_draws, seed):
    rng = np.random.default_rng(seed)
    draws, mean = (rng.dirichlet(np.ones(n_classes), size) for size in ((n_draws, 4), 4))
    moved = tilted(draws, mean)
    np.testing.assert_allclose(moved.mean(axis=0), mean, atol=1e-5)
    np.testing.assert_allclose(moved.sum(axis=2), 1)
    shifts = np.log(moved / moved[..., :1]) - np.log(draws / draws[..., :1])
    np.testing.assert_allclose(shifts - shifts[0], 0, atol=1e-9)
