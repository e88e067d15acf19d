import numpy as np

from gapwood import BARTRegressor
from gapwood.bart import state
from gapwood.studies.survey.shapes import Shape, generate


def test_weights_that_are_kept_give_the_chain_of_those_worked_out_twice(monkeypatch):
    X, _, y = generate(Shape(1300, 6), 0)
    model = BARTRegressor(n_chains=1, n_burn=40, n_draws=5, thin=1, random_state=0)
    kept = model.fit(X, y).predict(X)
    monkeypatch.setattr(state, "_HELD_ROWS", 0)
    np.testing.assert_array_equal(model.fit(X, y).predict(X), kept)
    # The sampler's own residuals agree with the trees that it recorded.
    noise = model.traces_["noise_sd"].iloc[-1]
    assert abs(np.std(y - model.predict_draws(X)[-1]) / noise - 1) < 0.08
