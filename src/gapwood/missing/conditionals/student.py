"""Linear regression with Student-t residuals, by Gibbs sampling of each row's precision.

Liu (1995), Missing data imputation using the multivariate t distribution, Journal of Multivariate
Analysis 53; Geweke (1993), Bayesian treatment of the independent Student-t linear model, Journal of
Applied Econometrics 8.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, stdtrit

from gapwood.missing.conditionals.base import ColumnVisit
from gapwood.missing.conditionals.linear import Linear, draw_regression
from gapwood.missing.design import Design
from gapwood.missing.noise import Noise

DEGREES = np.array([2.5, 3, 4, 5, 7, 10, 15, 30, 100])
_COLD_ITERATIONS, _WARM_ITERATIONS = 20, 4


@dataclass(slots=True)
class Student(Linear):
    scale: float
    df: float

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        return self.expect(rows) + self.scale * stdtrit(self.df, noise.random(len(rows)))


def log_likelihood(scaled: np.ndarray, df: float) -> float:
    constant = gammaln((df + 1) / 2) - gammaln(df / 2) - np.log(df * np.pi) / 2
    return len(scaled) * constant - (df + 1) / 2 * np.log1p(scaled**2 / df).sum()


def fit(visit: ColumnVisit, rng: np.random.Generator) -> Student:
    if isinstance(visit.previous, Student):
        coefficients, scale = visit.previous.coefficients, visit.previous.scale
        iterations = _WARM_ITERATIONS
    else:
        _, coefficients, scale = draw_regression(visit, rng)
        iterations = _COLD_ITERATIONS
    target, unit = visit.standardised(), visit.profile.scale
    for _ in range(iterations):
        scaled = (visit.values - visit.rows.combine(coefficients)) / max(scale, 1e-6 * unit)
        fits = np.array([log_likelihood(scaled, df) for df in DEGREES])
        df = float(DEGREES[np.argmax(fits + rng.gumbel(size=len(fits)))])
        precisions = rng.standard_gamma((df + 1) / 2, len(scaled)) * 2 / (df + scaled**2)
        cross = visit.cross_with(target, precisions)
        _, coefficients, scale = draw_regression(visit, rng, cross)
        coefficients, scale = coefficients * unit, scale * unit
        coefficients[0] += visit.profile.centre
    return Student(coefficients, scale, df)
