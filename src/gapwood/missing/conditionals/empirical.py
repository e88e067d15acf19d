"""Linear regression whose residuals are resampled from the observed ones.

After Rubin (1987), Multiple Imputation for Nonresponse in Surveys, chapter 5, with the residuals
drawn by the approximate Bayesian bootstrap of Rubin and Schenker (1986), JASA 81.
"""

from dataclasses import dataclass

import numpy as np

from gapwood.missing.conditionals.base import ColumnVisit
from gapwood.missing.conditionals.donors import thinned
from gapwood.missing.conditionals.linear import Linear, draw_regression
from gapwood.missing.design import Design
from gapwood.missing.noise import Noise


@dataclass(slots=True)
class Empirical(Linear):
    residuals: np.ndarray

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        picks = (noise.random(len(rows)) * len(self.residuals)).astype(np.intp)
        return self.expect(rows) + self.residuals[picks]

    def compact(self) -> "Empirical":
        return Empirical(self.coefficients, np.sort(self.residuals)[thinned(len(self.residuals))])


def fit(visit: ColumnVisit, rng: np.random.Generator) -> Empirical:
    _, coefficients, _ = draw_regression(visit, rng)
    # A bootstrap makes the shape uncertain. The mean's uncertainty is in the intercept already.
    residuals = rng.choice(visit.values - visit.rows.combine(coefficients), len(visit.values))
    return Empirical(coefficients, residuals - residuals.mean())
