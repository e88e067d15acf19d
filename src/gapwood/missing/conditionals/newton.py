"""The mode of a generalised linear model's posterior, and an approximate draw from it."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

Curvature = Callable[[np.ndarray, bool], tuple[float, np.ndarray, np.ndarray]]
"""Flat coefficients to the log likelihood, its gradient and, if asked, its negative Hessian."""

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
        value, gradient, hessian = curvature(point + step, True)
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

    def excess(white: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior less that of the normal at the mode, and its gradient."""
        point = mode + lapack.dtrtrs(upper, white)[0]
        value, gradient, _ = curvature(point, False)
        pull = lapack.dtrtrs(upper, precisions * point - gradient, trans=1)[0]
        return (precisions @ point**2 - white @ white) / 2 - value, pull - white

    white = rng.standard_normal(len(mode))
    base, slack = excess(np.zeros(len(mode)))[0], 1 + np.sqrt(len(mode)) / 2
    if not excess(white)[0] - base < slack:
        white = _roll(excess, white, base + slack)
    return mode, mode + lapack.dtrtrs(upper, white)[0]


def _roll(
    excess: Callable[[np.ndarray], tuple[float, np.ndarray]], push: np.ndarray, limit: float
) -> np.ndarray:
    """Where a Hamiltonian path from the mode, started with `push`, is after a quarter period.

    For a normal posterior that is `push` itself. For a lopsided one, as a rare class or separation
    gives, the path turns back before coefficients that the data contradict; the normal draw does
    not, and would impute rare classes many times too often.
    """
    for steps in (4, 12, 48):
        angle = np.pi / 2 / steps
        cos, sin = np.cos(angle), np.sin(angle)
        place, speed = np.zeros(len(push)), push
        for _ in range(steps):
            place, speed = cos * place + sin * speed, cos * speed - sin * place
            value, pull = excess(place)
            middle, speed = speed - angle / 2 * pull, speed - angle * pull
        if value + (place @ place + middle @ middle - push @ push) / 2 < limit:  # energy was kept
            return place
    return np.zeros(len(push))
