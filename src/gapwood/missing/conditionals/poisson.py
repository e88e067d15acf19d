"""Poisson regression with a log link, for counts.

Raghunathan, Lepkowski, Van Hoewyk and Solenberger (2001), A multivariate technique for multiply
imputing missing values using a sequence of regression models, Survey Methodology 27.
"""

from dataclasses import dataclass

import numpy as np

from gapwood.missing.conditionals.base import ColumnVisit, Conditional
from gapwood.missing.conditionals.glm import draw_coefficients, prior_precisions, summed
from gapwood.missing.design import Design
from gapwood.missing.noise import Noise
from gapwood.stats.newton import Expansion


@dataclass(slots=True)
class Poisson(Conditional):
    coefficients: np.ndarray
    mode: np.ndarray
    highest: float  # log rate; an outlying predictor would otherwise give astronomic counts

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        from scipy.stats import poisson

        return np.maximum(poisson.ppf(noise.random(len(rows)), self.expect(rows)), 0.0)

    def expect(self, rows: Design) -> np.ndarray:
        return np.exp(np.minimum(rows.combine(self.coefficients), self.highest))


def fit(visit: ColumnVisit, rng: np.random.Generator) -> Poisson:
    counts, size = visit.values, len(visit.rows.terms)
    highest = float(np.log(10 * counts.max() + 1))

    def loss(coefficients: np.ndarray, with_hessian: bool) -> Expansion:
        def of_chunk(part: slice, terms: np.ndarray) -> Expansion:
            log_rates = coefficients @ terms
            rates = np.exp(np.minimum(log_rates, highest + 20))
            weighted = terms * np.sqrt(rates) if with_hessian else terms[:0]
            value = rates.sum() - counts[part] @ log_rates
            return value, terms @ (rates - counts[part]), weighted @ weighted.T

        return summed(of_chunk(*chunk) for chunk in visit.rows.chunks())

    start = np.zeros(size)
    start[0] = np.log(counts.mean() + 1 / len(counts))
    if isinstance(visit.previous, Poisson):
        start = visit.previous.mode
    precisions = prior_precisions(size, visit.prior_strength)
    mode, drawn = draw_coefficients(loss, start, precisions, rng)
    return Poisson(drawn, mode, highest)
