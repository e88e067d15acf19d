"""The simulations' bookkeeping, with models whose coverage is known."""

import numpy as np
import pytest

from gapwood.benchmarks import intervals


class Fixed:
    """The same interval for every row."""

    def __init__(self, lower, upper):
        self.bounds = lower, upper

    def fit(self, X, y):
        assert len(X) == len(y) == 1000

    def predict_summary(self, X, level):
        return X[:, 0], *(np.full(len(X), bound) for bound in self.bounds), None


def test_risks_are_judged_in_their_own_band(monkeypatch):
    monkeypatch.setattr(intervals, "CLASSIFIERS", {"fixed": lambda **_: Fixed(0.15, 0.6)})
    found = intervals.by_risk(2, 0).select_dtypes("number")
    np.testing.assert_allclose(found, [[0, 0, 1, 1, 0, 0.45]] * len(intervals.LOG_ODDS))


def test_one_width_for_all_rows_fails_where_the_noise_is_high(monkeypatch):
    monkeypatch.setattr(intervals, "REGRESSORS", {"fixed": lambda **_: Fixed(-1, 1)})
    monkeypatch.setattr(intervals, "NOISES", {"even": lambda f, s, rng: s})
    by_noise, by_mean = intervals.by_noise(2, 0).select_dtypes("number").to_numpy()
    assert by_noise == pytest.approx([1, 1, 0.5, 0, 0], abs=0.1)
    assert by_mean == pytest.approx(0.5, abs=0.06)
