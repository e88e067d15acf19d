"""Predictive mean matching: copy one of the five observed cells with the nearest predictions.

Donors are predicted with the posterior mean and gaps with a posterior draw ("type 1" matching).

Little (1988), Missing-data adjustments in large surveys, Journal of Business & Economic Statistics
6; van Buuren (2018), Flexible Imputation of Missing Data, algorithm 3.3.
"""

from dataclasses import dataclass

import numpy as np

from gapwood.compiled import kernel
from gapwood.missing.conditionals.base import ColumnVisit
from gapwood.missing.conditionals.donors import ascending, places, thinned, tied_with
from gapwood.missing.conditionals.linear import Linear, draw_regression
from gapwood.missing.design import Design
from gapwood.missing.noise import Noise

_N_DONORS = 5


@dataclass(slots=True)
class Matching(Linear):
    predictions: np.ndarray  # ascending
    values: np.ndarray

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        targets = rows.combine(self.coefficients)
        order = targets.argsort()
        return _match(self.predictions, self.values, targets, order, noise.random(len(rows)))

    def expect(self, rows: Design) -> np.ndarray:
        return rows.combine(self.coefficients).clip(self.values.min(), self.values.max())

    def compact(self) -> "Matching":
        kept = thinned(len(self.values))
        return Matching(self.coefficients, self.predictions[kept], self.values[kept])


def fit(visit: ColumnVisit, rng: np.random.Generator) -> Matching:
    mean, coefficients, _ = draw_regression(visit, rng)
    order, predictions = ascending(visit.rows.combine(mean))
    return Matching(coefficients, predictions, visit.values[order])


@kernel
def _match(
    predictions: np.ndarray,
    values: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    uniforms: np.ndarray,
) -> np.ndarray:
    out, starts = np.empty(len(targets)), places(predictions, targets, order)
    for i in order:
        spot = uniforms[i] * min(_N_DONORS, len(values))
        left, right, donor = starts[i] - 1, starts[i], 0
        for _ in range(int(spot) + 1):
            if right == len(values) or (
                left >= 0 and targets[i] - predictions[left] < predictions[right] - targets[i]
            ):
                donor, left = left, left - 1
            else:
                donor, right = right, right + 1
        low, high = tied_with(predictions, donor)
        out[i] = values[low + int((spot - int(spot)) * (high - low))]
    return out
