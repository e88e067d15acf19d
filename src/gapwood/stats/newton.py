"""Newton's method for a convex loss, with an optional bound of zero on the last coordinates."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

Expansion = tuple[float, np.ndarray, np.ndarray]
"""A loss at a point, its gradient and its Hessian."""

_MOST_EVALUATIONS = 60


def minimise(
    objective: Callable[[np.ndarray], Expansion],
    start: np.ndarray,
    converged: Callable[[np.ndarray, float], bool],
    *,
    n_nonnegative: int = 0,
    backtrack: float = 0.5,
) -> tuple[np.ndarray, np.ndarray]:
    """The minimum, and the upper Cholesky factor of the Hessian one step before it.

    A step that raises the loss is multiplied by `backtrack` and tried again. `converged` is given
    the next step and the squared Newton decrement; the step that it accepts is the last.
    """
    point, step, least = start, np.zeros_like(start), np.inf
    for _ in range(_MOST_EVALUATIONS):
        loss, gradient, hessian = objective(point + step)
        if least < np.inf and not loss <= least:
            step = step * backtrack
        else:
            point, least, upper = point + step, loss, cholesky(hessian)
            step = newton_step(point, gradient, upper, n_nonnegative)
            decrement = -gradient @ step
        if converged(step, decrement):
            return point + step, upper
    return point, upper


def newton_step(
    point: np.ndarray, gradient: np.ndarray, upper: np.ndarray, n_nonnegative: int = 0
) -> np.ndarray:
    """The step to the minimum of the quadratic model whose Hessian is `upper.T @ upper`."""
    if not n_nonnegative:
        return lapack.dpotrs(upper, -gradient)[0]
    from scipy.optimize import nnls

    # The factor's last block holds the bounded coordinates alone, so they are solved first.
    free, bounded = slice(-n_nonnegative), slice(-n_nonnegative, None)
    aim, block = lapack.dtrtrs(upper, -gradient, trans=1)[0], upper[bounded, bounded]
    step = nnls(block, aim[bounded] + block @ point[bounded])[0] - point[bounded]
    rest = lapack.dtrtrs(upper[free, free], aim[free] - upper[free, bounded] @ step)[0]
    return np.append(rest, step)


def cholesky(hessian: np.ndarray) -> np.ndarray:
    """The upper factor. LAPACK directly, as MICE factors thousands of tiny matrices."""
    upper, failed = lapack.dpotrf(hessian)
    if failed:
        raise np.linalg.LinAlgError("The regression's Hessian is not positive definite.")
    return upper
