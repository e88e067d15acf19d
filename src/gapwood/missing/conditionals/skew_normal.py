"""Linear regression with skew-normal residuals, shaped by their bootstrapped skewness.

The family is Azzalini's (1985), and the draw is that of Henze (1986), A probabilistic
representation of the skew-normal distribution; both in Scandinavian Journal of Statistics, 12 and
13.
"""

from dataclasses import dataclass

import numpy as np

from gapwood.missing.conditionals.base import ColumnVisit
from gapwood.missing.conditionals.linear import Linear, draw_regression
from gapwood.missing.design import Design
from gapwood.missing.noise import Noise

_HALF_NORMAL_MEAN = np.sqrt(2 / np.pi)


@dataclass(slots=True)
class SkewNormal(Linear):
    sd: float
    lean: float  # Azzalini's delta: the weight of the half-normal part, between -1 and 1

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        half, whole = np.abs(noise.standard_normal(len(rows))), noise.standard_normal(len(rows))
        mean, sd = moments(self.lean)
        raw = self.lean * half + np.sqrt(1 - self.lean**2) * whole
        return self.expect(rows) + self.sd * (raw - mean) / sd


def moments(lean: float) -> tuple[float, float]:
    """The mean and sd of a skew-normal variable with location 0 and scale 1."""
    mean = lean * _HALF_NORMAL_MEAN
    return mean, np.sqrt(1 - mean**2)


def estimate_lean(residuals: np.ndarray) -> float:
    """The lean that gives the residuals' skewness, or comes nearest: the family ends near 1."""
    centred = residuals - residuals.mean()
    skewness = np.mean((centred / (centred.std() or 1.0)) ** 3)
    ratio = np.cbrt(2 * skewness / (4 - np.pi))
    return float(np.clip(ratio / np.sqrt(1 + ratio**2) / _HALF_NORMAL_MEAN, -0.995, 0.995))


def fit(visit: ColumnVisit, rng: np.random.Generator) -> SkewNormal:
    mean, coefficients, sd = draw_regression(visit, rng)
    residuals = visit.values - visit.rows.combine(mean)
    return SkewNormal(coefficients, sd, estimate_lean(rng.choice(residuals, len(residuals))))
