"""The mode of a generalised linear model's posterior, and a draw from the normal fitted there."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

Curvature = Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]]
"""Flat coefficients to the log likelihood, its gradient and its negative Hessian."""

_SLOPE_SD, _INTERCEPT_SD = 2.5, 10.0
_MOST_STEPS = 60


def prior_precisions(n_terms: int, strength: float) -> np.ndarray:
    """A weak normal prior, which keeps the mode finite when a predictor separates the classes."""
    precisions = np.full(n_terms, strength / _SLOPE_SD**2)
    precisions[0] = 1 / _INTERCEPT_SD**2
    return precisions


def find_mode(
    curvature: Curvature, start: np.ndarray, precisions: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mode, and the upper Cholesky factor of the precision one step before it.

    The last step is the first whose mean square, in posterior sds, is below `tolerance`.
    """
    point, step, best = start, np.zeros_like(start), -np.inf
    for _ in range(_MOST_STEPS):
        value, gradient, hessian = curvature(point + step)
        value -= precisions @ (point + step) ** 2 / 2
        if best > -np.inf and not value >= best:
            step = step / 4
            continue
        point, best = point + step, value
        gradient = gradient - precisions * point
        # The relative part outweighs rounding where huge terms are collinear.
        hessian.flat[:: len(point) + 1] += precisions + 1e-11 * hessian.diagonal()
        upper, failed = lapack.dpotrf(hessian)
        if failed:
            raise np.linalg.LinAlgError("The regression's curvature is not positive definite.")
        step = lapack.dpotrs(upper, gradient)[0]
        if gradient @ step < tolerance * len(point):
            return point + step, upper
    return point, upper


def draw_coefficients(
    curvature: Curvature, start: np.ndarray, precisions: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The mode, and a posterior draw. Newton's error is the square of its last step: tiny here."""
    mode, upper = find_mode(curvature, start, precisions, tolerance=0.1)
    return mode, mode + lapack.dtrtrs(upper, rng.standard_normal(len(mode)))[0]
