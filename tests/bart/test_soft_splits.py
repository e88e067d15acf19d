import numba
import numpy as np

from gapwood import BARTRegressor
from gapwood.bart import state
from gapwood.bart.soft_splits import GAP, LEVEL_SPACING, NEVER_SEEN, split_by_levels
from gapwood.benchmarks.survey.shapes import Shape, generate


def test_weights_that_are_kept_give_the_chain_of_those_worked_out_twice(monkeypatch):
    X, _, y = generate(Shape(1300, 6), 0)
    model = BARTRegressor(n_chains=1, n_burn=40, n_draws=5, thin=1, random_state=0)
    kept = model.fit(X, y).predict(X)
    monkeypatch.setattr(state, "_HELD_ROWS", 0)
    np.testing.assert_array_equal(model.fit(X, y).predict(X), kept)
    # The sampler's own residuals agree with the trees that it recorded.
    noise = model.traces_["noise_sd"].iloc[-1]
    assert abs(np.std(y - model.predict_draws(X)[-1]) / noise - 1) < 0.08


def test_a_split_on_many_levels_sends_each_level_its_way():
    rng = np.random.default_rng(0)
    chosen, levels = rng.random(1024) < 0.5, rng.integers(1024, size=300)
    cells = np.append(LEVEL_SPACING * levels, [GAP, NEVER_SEEN]).astype(np.float32)
    words = np.packbits(chosen, bitorder="little").view(np.uint64)
    weight, left, right = rng.random((3, 302), np.float32)
    numba.njit(lambda *given: split_by_levels(*given))(cells, words, True, weight, left, right)
    np.testing.assert_array_equal(left, weight * np.append(chosen[levels], [chosen[0], True]))
    np.testing.assert_array_equal(left + right, weight)
