"""Rank-based imputation: regress the normal scores of the ranks, then map back by quantile.

A Gaussian copula with an empirical margin. Compare Hoff (2007), Extending the rank likelihood for
semiparametric copula estimation, Annals of Applied Statistics 1, which samples the scores that are
fixed here.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from gapwood.missing.conditionals.base import ColumnVisit, Conditional
from gapwood.missing.conditionals.donors import thinned
from gapwood.missing.conditionals.linear import draw_regression
from gapwood.missing.design import Design
from gapwood.missing.noise import Noise

_NODES = ndtri((np.arange(16) + 0.5) / 16)


@dataclass(slots=True)
class Ranked(Conditional):
    coefficients: np.ndarray
    sd: float
    values: np.ndarray  # ascending

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        scores = rows.combine(self.coefficients)
        return self._value_at(scores + self.sd * noise.standard_normal(len(rows)))

    def expect(self, rows: Design) -> np.ndarray:
        scores = rows.combine(self.coefficients)
        values = (self._value_at(scores + self.sd * node) for node in _NODES)
        return sum(values, np.zeros(len(rows))) / len(_NODES)

    def compact(self) -> "Ranked":
        return Ranked(self.coefficients, self.sd, self.values[thinned(len(self.values))])

    def _value_at(self, scores: np.ndarray) -> np.ndarray:
        places = (ndtr(scores) * len(self.values)).astype(np.intp)
        return self.values[np.minimum(places, len(self.values) - 1)]


def fit(visit: ColumnVisit, rng: np.random.Generator) -> Ranked:
    # Ties are broken at random: shared scores would not be normal, and would map back unevenly.
    shuffled = rng.permutation(len(visit.values))
    order = shuffled[visit.values[shuffled].argsort(kind="stable")]
    scores = np.empty(len(order))
    scores[order] = ndtri((np.arange(len(order)) + 0.5) / len(order))
    _, coefficients, sd = draw_regression(visit, rng, visit.cross_with(scores))
    return Ranked(coefficients, sd, visit.values[order])
