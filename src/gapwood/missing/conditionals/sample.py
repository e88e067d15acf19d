"""A random observed cell, for columns that nothing can predict: constants and identifiers.

The approximate Bayesian bootstrap of Rubin and Schenker (1986), Multiple imputation for interval
estimation from simple random samples with ignorable nonresponse, JASA 81.
"""

from dataclasses import dataclass

import numpy as np

from gapwood.missing.conditionals.base import ColumnVisit, Conditional
from gapwood.missing.conditionals.donors import thinned
from gapwood.missing.design import Design
from gapwood.missing.noise import Noise


@dataclass(slots=True)
class Sample(Conditional):
    values: np.ndarray
    typical: float

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        return self.values[(noise.random(len(rows)) * len(self.values)).astype(np.intp)]

    def expect(self, rows: Design) -> np.ndarray:
        return np.full(len(rows), self.typical)

    def compact(self) -> "Sample":
        return Sample(np.sort(self.values)[thinned(len(self.values))], self.typical)


def fit(visit: ColumnVisit, rng: np.random.Generator) -> Sample:
    # Drawing from a bootstrap sample makes the column's distribution uncertain.
    return Sample(rng.choice(visit.values, len(visit.values)), visit.profile.centre)
