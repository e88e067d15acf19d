"""Departures from missing at random: how a column's gaps differ from its observed cells."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gapwood.missing.conditionals.base import Conditional, Wrapper, innermost
from gapwood.missing.conditionals.classes import Classes
from gapwood.missing.conditionals.norm import Normal
from gapwood.missing.design import Design
from gapwood.missing.noise import Noise

_CANDIDATES = 200


@dataclass(frozen=True, slots=True)
class Departure:
    """For numbers a shift, a selection slope and a variance factor; for classes, log odds.

    By Bayes' rule, logit P(gap) = a + slope * x makes the density of the gaps that of the
    observed cells times exp(slope * x), whatever a is.
    """

    delta: float = 0.0
    slope: float = 0.0
    inflation: float = 1.0
    log_odds: tuple[tuple[float, float], ...] = ()  # (class, shift)

    def draw(self, model: Conditional, rows: Design, noise: Noise) -> np.ndarray:
        if isinstance(innermost(model), Classes):
            return self._reweighted(model).draw(rows, noise)
        values = self._tilted(model, rows, noise)
        if self.inflation != 1:
            centre = self._centre(model, rows, noise)
            values = centre + np.sqrt(self.inflation) * (values - centre)
        return values + self.delta

    def expect(self, model: Conditional, rows: Design, noise: Noise) -> np.ndarray:
        if isinstance(innermost(model), Classes):
            return self._reweighted(model).expect(rows)
        return self._centre(model, rows, noise) + self.delta

    def _reweighted(self, model: Conditional) -> Conditional:
        if isinstance(model, Wrapper):
            return replace(model, model=self._reweighted(model.model))
        assert isinstance(model, Classes)
        offsets = model.offsets + self.slope * model.classes
        for value, shift in self.log_odds:
            offsets = offsets + shift * (model.classes == value)
        return replace(model, offsets=offsets)

    def _tilted(self, model: Conditional, rows: Design, noise: Noise) -> np.ndarray:
        exact = model if self.slope == 0 else model.tilted(self.slope)
        if exact is not None:
            return exact.draw(rows, noise)
        # Keep one of many candidates, each with a chance in proportion to its weight.
        values = np.zeros(len(rows))
        for candidate, share in self._candidates(model, rows, noise):
            values = np.where(noise.random(len(rows)) < share, candidate, values)
        return values

    def _centre(self, model: Conditional, rows: Design, noise: Noise) -> np.ndarray:
        if self.slope == 0:
            return model.expect(rows)
        if isinstance(model, Normal):
            return model.tilted(self.slope).expect(rows)
        mean = np.zeros(len(rows))
        for candidate, share in self._candidates(model, rows, noise):
            mean += share * (candidate - mean)
        return mean

    def _candidates(
        self, model: Conditional, rows: Design, noise: Noise
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Draws from the untilted model, each with its share of the weight so far."""
        total = np.full(len(rows), -np.inf)
        for _ in range(_CANDIDATES):
            candidate = model.draw(rows, noise)
            total = np.logaddexp(total, self.slope * candidate)
            yield candidate, np.exp(self.slope * candidate - total)
