"""The posterior of a linear regression, which every method for numbers starts from."""

from dataclasses import dataclass

import numpy as np

from gapwood.compiled import inlined, kernel
from gapwood.missing.conditionals.base import ColumnVisit, Conditional
from gapwood.missing.design import Design

_JITTER = 1e-10


@dataclass(slots=True)
class Linear(Conditional):
    """A linear mean, in the column's units. Subclasses add the residuals."""

    coefficients: np.ndarray

    def expect(self, rows: Design) -> np.ndarray:
        return rows.combine(self.coefficients)


def draw_regression(
    visit: ColumnVisit, rng: np.random.Generator, cross: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, float]:
    """The posterior mean of the coefficients, a draw of them, and a draw of the residual sd.

    A standardised slope has the prior N(0, 1 / prior_strength), the intercept a flat one. The
    results are in the column's units, or in those of the target of a given `cross`.
    """
    centre, scale = 0.0, 1.0
    if cross is None:
        cross, centre, scale = visit.cross(), visit.profile.centre, visit.profile.scale
    size = len(cross) - 1
    df = max(len(visit.values) - size, 1)
    normals, chi_square = rng.standard_normal(size), rng.chisquare(df)
    return _posterior(cross, visit.prior_strength, df, normals, chi_square, centre, scale)


@kernel
def _posterior(
    cross: np.ndarray,
    strength: float,
    df: int,
    normals: np.ndarray,
    chi_square: float,
    centre: float,
    scale: float,
) -> tuple[np.ndarray, np.ndarray, float]:
    size = len(normals)
    upper, mean = np.empty((size + 1, size + 1)), np.empty(size)
    # The penalty is the residual variance times the strength, so that an exact relation is not
    # shrunk. A first pass, all but unpenalised, finds that variance.
    penalty = squares = 0.0
    for _ in range(2):
        penalty = _JITTER * cross[0, 0] + strength * squares / df
        _factor(cross, penalty, upper)
        for i in range(size):
            mean[i] = upper[i, size]
        solve_upper(upper, mean)
        squares = upper[size, size]
        for i in range(1, size):
            squares -= penalty * mean[i] ** 2
        squares = max(squares, 0.0)
    sd = np.sqrt(squares / chi_square)
    solve_upper(upper, normals)
    for i in range(size):
        normals[i] = (mean[i] + sd * normals[i]) * scale
        mean[i] *= scale
    mean[0] += centre
    normals[0] += centre
    return mean, normals, sd * scale


@inlined
def _factor(cross: np.ndarray, penalty: float, upper: np.ndarray) -> None:
    """Cholesky of the penalised terms. The corner is left as the penalised sum of squares."""
    size = len(cross) - 1
    for i in range(size + 1):
        for j in range(i, size + 1):
            upper[i, j] = cross[i, j]
        if 0 < i < size:
            upper[i, i] += penalty
    eliminate(upper, size, penalty)


@inlined
def eliminate(upper: np.ndarray, steps: int, least: float) -> None:
    """The first `steps` rows of an in-place upper Cholesky factor, with no pivot below `least`."""
    size = len(upper)
    for i in range(steps):
        pivot = np.sqrt(max(upper[i, i], least))
        upper[i, i] = pivot
        for j in range(i + 1, size):
            upper[i, j] /= pivot
        for r in range(i + 1, size):
            weight = upper[i, r]
            # Unsigned indices spare the check for negative ones, which stops vectorising.
            for c in range(np.uint64(r), np.uint64(size)):
                upper[r, c] -= weight * upper[i, c]


@inlined
def solve_upper(upper: np.ndarray, vector: np.ndarray) -> None:
    for i in range(len(vector) - 1, -1, -1):
        total = vector[i]
        for j in range(i + 1, len(vector)):
            total -= upper[i, j] * vector[j]
        vector[i] = total / upper[i, i]
