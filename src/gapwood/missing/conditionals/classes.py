"""A choice among classes whose scores are linear in the predictors."""

from dataclasses import dataclass

import numpy as np

from gapwood.compiled import kernel
from gapwood.missing.conditionals.base import Conditional
from gapwood.missing.design import Design
from gapwood.missing.noise import Noise

_NEGLIGIBLE = -20.0


@dataclass(slots=True)
class Classes(Conditional):
    """Log probabilities are `offsets + loadings.T @ coefficients @ terms`, up to a constant."""

    classes: np.ndarray  # the column's distinct values, ascending
    coefficients: np.ndarray  # (directions, terms)
    loadings: np.ndarray  # (directions, classes)
    offsets: np.ndarray
    mode: np.ndarray  # where the next sweep's search starts

    def draw(self, rows: Design, noise: Noise) -> np.ndarray:
        return self._choose(rows, noise.random(len(rows)))

    def expect(self, rows: Design) -> np.ndarray:
        return self._choose(rows, np.empty(0))

    def log_odds(self, rows: Design) -> np.ndarray:
        """(classes, rows)"""
        total = np.zeros((len(self.classes), len(rows))) + self.offsets[:, None]
        for coefficients, loadings in zip(self.coefficients, self.loadings, strict=True):
            total += loadings[:, None] * rows.combine(coefficients)
        return total

    def _choose(self, rows: Design, uniforms: np.ndarray) -> np.ndarray:
        scores = np.empty((len(self.coefficients), len(rows)))
        for line, coefficients in zip(scores, self.coefficients, strict=True):
            line[:] = rows.combine(coefficients)
        return self.classes[_choose(scores, self.loadings, self.offsets, uniforms)]


@kernel
def _choose(
    scores: np.ndarray, loadings: np.ndarray, offsets: np.ndarray, uniforms: np.ndarray
) -> np.ndarray:
    """A class for each row: at random, or the likeliest when there are no `uniforms`."""
    out, odds = np.empty(scores.shape[1], np.int64), np.empty(len(offsets))
    for i in range(len(out)):
        for c in range(len(odds)):
            odds[c] = offsets[c]
        for d in range(len(scores)):
            score = scores[d, i]
            for c in range(len(odds)):
                odds[c] += score * loadings[d, c]
        choice = 0
        for c in range(len(odds)):
            if odds[c] > odds[choice]:
                choice = c
        if len(uniforms) > 0:
            top, total = odds[choice], 0.0
            for c in range(len(odds)):
                if odds[c] - top > _NEGLIGIBLE:
                    total += np.exp(odds[c] - top)
                odds[c] = total
            choice = 0
            while choice < len(odds) - 1 and odds[choice] <= uniforms[i] * total:
                choice += 1
        out[i] = choice
    return out
