"""Intervals and paired tests for scores that are not independent of each other."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from gapwood.stats.counts import wilson_share
from gapwood.stats.means import t_test
from gapwood.stats.results import Comparison, Estimate

_LEVEL = 0.95
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Sampling(ABC):
    """How a design's values, each a split's mean or a month's score, vary together."""

    n_months: int
    """The distinct months that are scored: no share can be surer than so many trials make it."""

    @abstractmethod
    def variance(self, values: np.ndarray) -> float:
        """Of the mean of `values`."""

    def mean(self, values: np.ndarray) -> Estimate:
        test = self._test(values)
        return Estimate(test.difference, max(test.lower, 0), test.upper)

    def share(self, values: np.ndarray) -> Estimate:
        """Wilson's interval, for as many independent trials as would give the same variance."""
        mean, variance = float(values.mean()), self.variance(values)
        trials = mean * (1 - mean) / variance if variance > _ROUNDING else math.inf
        trials = min(
            trials * (_quantile(math.inf) / _quantile(len(values) - 1)) ** 2, self.n_months
        )
        return wilson_share(mean, trials, _LEVEL)

    def difference(self, first: np.ndarray, second: np.ndarray) -> Comparison:
        return self._test(np.where(np.abs(first - second) < _ROUNDING, 0, first - second))

    def _test(self, values: np.ndarray) -> Comparison:
        return t_test(values.mean(), self.variance(values), _LEVEL, len(values) - 1)


@dataclass(frozen=True)
class RepeatedSplits(Sampling):
    """Nadeau and Bengio's correction: splits share months, so more of them cannot end all doubt."""

    test_ratio: float
    """Test months for each training month."""

    def variance(self, values: np.ndarray) -> float:
        return float(values.var(ddof=1)) * (1 / len(values) + self.test_ratio)


@dataclass(frozen=True)
class MonthsInOrder(Sampling):
    """Newey and West's variance, which makes a difference the Diebold-Mariano test."""

    def variance(self, values: np.ndarray) -> float:
        n_values, centred = len(values), values - values.mean()
        reach = math.ceil(1.3 * math.sqrt(n_values))
        total = centred @ centred + 2 * sum(
            (1 - lag / reach) * (centred[lag:] @ centred[:-lag]) for lag in range(1, reach)
        )
        # Never below that of independent months: a short series can cancel by chance.
        return max(total, centred @ centred) / (n_values * (n_values - 1))


def _quantile(df: float) -> float:
    return t_test(0, 1, _LEVEL, df).upper
