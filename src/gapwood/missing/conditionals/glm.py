"""The posterior mode of a generalised linear model, and an approximate draw from the posterior.

The draw is from the normal (Laplace) approximation at the mode, as in Rubin (1987). Where that
fits badly, it is the end of a Hamiltonian path, integrated by splitting off the normal part
(Shahbaba, Lan, Johnson and Neal, 2014, "Split Hamiltonian Monte Carlo").
"""

from collections.abc import Callable, Iterable

import numpy as np
from scipy.linalg import lapack

from gapwood.stats.newton import Expansion, minimise

Loss = Callable[[np.ndarray, bool], Expansion]
"""Flat coefficients to the negative log likelihood, its gradient and, if asked, its Hessian."""

_SLOPE_SD, _INTERCEPT_SD = 2.5, 10.0


def summed(chunks: Iterable[Expansion]) -> Expansion:
    """The loss of all rows from that of each chunk, holding one chunk's at a time."""
    loss, gradient, hessian = next(rest := iter(chunks))
    for more in rest:
        loss, gradient, hessian = loss + more[0], gradient + more[1], hessian + more[2]
    return loss, gradient, hessian


def prior_precisions(n_terms: int, strength: float) -> np.ndarray:
    """A weak normal prior, which keeps the mode finite when a predictor separates the classes."""
    precisions = np.full(n_terms, strength / _SLOPE_SD**2)
    precisions[0] = 1 / _INTERCEPT_SD**2
    return precisions


def find_mode(
    loss: Loss, start: np.ndarray, precisions: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The mode, and the upper Cholesky factor of the precision one step before it.

    The last step is the first whose mean square, in posterior sds, is below `tolerance`.
    """

    def penalised(point: np.ndarray) -> Expansion:
        value, gradient, hessian = loss(point, True)
        # The relative part outweighs rounding where huge terms are collinear.
        hessian.flat[:: len(point) + 1] += precisions + 1e-11 * hessian.diagonal()
        return value + precisions @ point**2 / 2, gradient + precisions * point, hessian

    limit = tolerance * len(start)
    return minimise(penalised, start, lambda _, decrement: decrement < limit, backtrack=0.25)


def draw_coefficients(
    loss: Loss, start: np.ndarray, precisions: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The mode, and a posterior draw. Newton's error is the square of its last step: tiny here."""
    mode, upper = find_mode(loss, start, precisions, tolerance=0.1)

    def excess(whitened: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior less that of the normal at the mode, and its gradient."""
        point = mode + lapack.dtrtrs(upper, whitened)[0]
        value, gradient, _ = loss(point, False)
        gradient = lapack.dtrtrs(upper, precisions * point + gradient, trans=1)[0]
        return (precisions @ point**2 - whitened @ whitened) / 2 + value, gradient - whitened

    whitened = rng.standard_normal(len(mode))
    at_mode, slack = excess(np.zeros(len(mode)))[0], 1 + np.sqrt(len(mode)) / 2
    if not excess(whitened)[0] - at_mode < slack:
        whitened = _hamiltonian_draw(excess, whitened, at_mode + slack)
    return mode, mode + lapack.dtrtrs(upper, whitened)[0]


def _hamiltonian_draw(
    excess: Callable[[np.ndarray], tuple[float, np.ndarray]], initial: np.ndarray, limit: float
) -> np.ndarray:
    """Where a path from the mode with the `initial` momentum is after a quarter period.

    For a normal posterior that is `initial` itself. For a skewed one, as a rare class or separation
    gives, the path turns back before coefficients that the data contradict; the normal draw does
    not, and would impute rare classes many times too often.
    """
    for steps in (4, 12, 48):
        angle = np.pi / 2 / steps
        cos, sin = np.cos(angle), np.sin(angle)
        position, momentum = np.zeros(len(initial)), initial
        for _ in range(steps):
            position, momentum = cos * position + sin * momentum, cos * momentum - sin * position
            value, gradient = excess(position)
            midway, momentum = momentum - angle / 2 * gradient, momentum - angle * gradient
        if value + (position @ position + midway @ midway - initial @ initial) / 2 < limit:
            return position  # the energy was conserved
    return np.zeros(len(initial))
