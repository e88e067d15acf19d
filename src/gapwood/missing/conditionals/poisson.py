"""Poisson regression with a log link, for counts."""

from dataclasses import dataclass

import numpy as np

from gapwood.missing.conditionals.base import ColumnVisit, Conditional
from gapwood.missing.conditionals.newton import draw_coefficients, prior_precisions
from gapwood.missing.design import Design
from gapwood.missing.noise import Noise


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


def fit(problem: ColumnVisit, rng: np.random.Generator) -> Poisson:
    counts, size = problem.values, len(problem.rows.terms)
    highest = float(np.log(10 * counts.max() + 1))

    def curvature(coefficients: np.ndarray, second: bool) -> tuple[float, np.ndarray, np.ndarray]:
        value, gradient, hessian = 0.0, np.zeros(size), np.zeros((size, size))
        for part, matrix in problem.rows.chunks():
            scores = coefficients @ matrix
            rates = np.exp(np.minimum(scores, highest + 20))
            value += counts[part] @ scores - rates.sum()
            gradient += matrix @ (counts[part] - rates)
            if second:
                matrix *= np.sqrt(rates)
                hessian += matrix @ matrix.T
        return value, gradient, hessian

    start = np.zeros(size)
    start[0] = np.log(counts.mean() + 1 / len(counts))
    if isinstance(problem.previous, Poisson):
        start = problem.previous.mode
    precisions = prior_precisions(size, problem.prior_strength)
    mode, drawn = draw_coefficients(curvature, start, precisions, rng)
    return Poisson(drawn, mode, highest)
