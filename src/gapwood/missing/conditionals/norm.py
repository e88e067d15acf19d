"""Bayesian linear regression with normal residuals.

Rubin (1987), Multiple Imputation for Nonresponse in Surveys, p. 167; van Buuren (2018), Flexible
Imputation of Missing Data, algorithm 3.1. R's mice calls it `norm`.
"""

from dataclasses import dataclass

import numpy as np

from gapwood.missing.conditionals.base import ColumnVisit
from gapwood.missing.conditionals.linear import Linear, draw_regression
from gapwood.missing.design import Design
from gapwood.missing.noise import Noise


@dataclass(slots=True)
class Normal(Linear):
    sd: float

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        return self.expect(rows) + self.sd * noise.standard_normal(len(rows))

    def tilted(self, slope: float) -> "Normal":
        coefficients = self.coefficients.copy()
        coefficients[0] += slope * self.sd**2
        return Normal(coefficients, self.sd)


def fit(visit: ColumnVisit, rng: np.random.Generator) -> Normal:
    _, coefficients, sd = draw_regression(visit, rng)
    return Normal(coefficients, sd)
