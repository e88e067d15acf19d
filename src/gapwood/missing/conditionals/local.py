"""Local residual draws: a gap's prediction plus the residual of a cell predicted alike.

Like matching, this follows skew, curvature and unequal spread. Unlike it, it keeps the slope where
donors run out, which is where gaps lie when they depend on the outcome. Donors carry Bayesian
bootstrap weights, so that imputations differ by as much as a neighbourhood is uncertain.

Schenker and Taylor (1996), Partially parametric techniques for multiple imputation, Computational
Statistics & Data Analysis 22; Morris, White and Royston (2014), BMC Medical Research Methodology
14. The weights are from Rubin (1981), The Bayesian bootstrap.
"""

from dataclasses import dataclass, replace

import numpy as np

from gapwood.compiled import inlined, kernel
from gapwood.missing.conditionals.base import ColumnVisit
from gapwood.missing.conditionals.donors import (
    MOST_KEPT,
    ascending,
    first_above,
    places,
    thinned,
    tied_with,
)
from gapwood.missing.conditionals.linear import Linear, draw_regression
from gapwood.missing.design import Design
from gapwood.missing.noise import Noise

_WIDTH = 3.0  # a neighbourhood holds this many times the square root of the donors
_BLENDED = 5  # the least donors behind each of `without_donors`


@dataclass(slots=True)
class LocalResiduals(Linear):
    predictions: np.ndarray  # ascending
    values: np.ndarray
    cumulative: np.ndarray  # of the donors' weights
    spikes: np.ndarray
    sd: float
    blended: int = 1  # how many cells each donor stands for

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        targets = self.expect(rows)
        donors = (self.predictions, self.values, self.cumulative)
        uniforms = noise.random(len(rows))
        width = min(int(_WIDTH * np.sqrt(len(self.values) / self.blended)), len(self.values))
        return _add_local_residuals(
            donors, width, self.spikes, self.sd, targets, targets.argsort(), uniforms
        )

    def tilted(self, slope: float) -> "LocalResiduals":
        logs = slope * (self.values - self.predictions)
        # A wider spread of weights would be lost to rounding in their running sum.
        factors = np.exp(np.clip(logs - np.median(logs), -12, 12))
        return replace(self, cumulative=(np.diff(self.cumulative, prepend=0) * factors).cumsum())

    def compact(self) -> "LocalResiduals":
        if len(self.values) <= MOST_KEPT:
            return self
        kept, equal = thinned(len(self.values)), np.arange(1.0, MOST_KEPT + 1)
        predictions, values = self.predictions[kept], self.values[kept]
        return LocalResiduals(self.coefficients, predictions, values, equal, self.spikes, self.sd)

    def without_donors(self) -> "LocalResiduals":
        """Microaggregation: donors alike in prediction and in residual give way to their mean."""
        n = len(self.values)
        count = max(n // _BLENDED, 1)
        groups = np.arange(n) * count // n
        bands = groups // int(np.ceil(np.sqrt(count)))
        spikes = np.where(np.isin(self.values, self.spikes), self.values, np.inf)
        order = np.lexsort((self.values - self.predictions, spikes, bands))
        sizes = np.bincount(groups)
        predictions, values = (
            np.bincount(groups, own[order]) / sizes for own in (self.predictions, self.values)
        )
        middles = spikes[order][sizes.cumsum() - 1 - sizes // 2]
        values, order = np.where(np.isinf(middles), values, middles), predictions.argsort()
        donors = predictions[order], values[order], np.arange(1.0, count + 1)
        return LocalResiduals(self.coefficients, *donors, self.spikes, self.sd, _BLENDED)


def fit(visit: ColumnVisit, rng: np.random.Generator) -> LocalResiduals:
    _, coefficients, sd = draw_regression(visit, rng)
    order, predictions = ascending(visit.rows.combine(coefficients))
    cumulative = rng.standard_exponential(len(order)).cumsum()
    values, spikes = visit.values[order], visit.profile.spikes
    return LocalResiduals(coefficients, predictions, values, cumulative, spikes, sd)


@inlined
def _pick(cumulative: np.ndarray, low: int, high: int, uniform: float) -> int:
    before = cumulative[low - 1] if low > 0 else 0.0
    return first_above(
        cumulative, before + uniform * (cumulative[high - 1] - before), low, high - 1
    )


@kernel
def _add_local_residuals(
    donors: tuple[np.ndarray, np.ndarray, np.ndarray],
    width: int,
    spikes: np.ndarray,
    sd: float,
    targets: np.ndarray,
    order: np.ndarray,
    uniforms: np.ndarray,
) -> np.ndarray:
    predictions, values, cumulative = donors
    out, middles = np.empty(len(targets)), places(predictions, targets, order)
    for i in order:
        start = min(max(middles[i] - width // 2, 0), len(values) - width)
        donor = _pick(cumulative, start, start + width, uniforms[i])
        low, high = tied_with(predictions, donor)
        if high - low > 1:
            donor = _pick(cumulative, low, high, uniforms[i] * 2.0**20 % 1.0)
        shift = targets[i] - predictions[donor]
        for spike in spikes:
            if values[donor] == spike and abs(shift) < sd:
                shift = 0.0
        out[i] = values[donor] + shift
    return out
