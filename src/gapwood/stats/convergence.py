"""Rank-normalised split R-hat and bulk effective sample size (Vehtari et al., 2021)."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_LEAST_DRAWS = 4


class Convergence(NamedTuple):
    """Floats for draws of shape (chains, draws), else arrays shaped like the further axes."""

    rhat: Any
    ess: Any


def convergence(draws: ArrayLike) -> Convergence:
    """Compute rank-normalised split R-hat and bulk effective sample size.

    Chains that never move have R-hat inf if they differ, and R-hat 1 with every draw effective if
    they all agree. Both figures are NaN where nothing can be said: under four draws a chain (eight
    for a single one), a value that is not finite, or a single chain that never moves.

    Parameters
    ----------
    draws : array-like of shape (chains, draws, ...)
        A single chain is treated as two, its first and second halves.

    Returns
    -------
    Convergence
        `rhat` and `ess`: floats, or arrays shaped like the further axes.

    References
    ----------
    .. [1] Vehtari, A., Gelman, A., Simpson, D., Carpenter, B. and Bürkner, P.-C. (2021).
       Rank-normalization, folding, and localization: an improved R-hat for assessing convergence of
       MCMC. Bayesian Analysis 16.

    Examples
    --------
    >>> import numpy as np
    >>> from gapwood.stats.convergence import convergence
    >>> print(convergence(np.random.default_rng(0).normal(size=(4, 500))).rhat < 1.01)
    True
    """
    values = np.asarray(draws, dtype=np.float64)
    if values.ndim < 2 or len(values) == 0:
        raise ValueError(f"draws must have the shape (chains, draws, ...), not {values.shape}.")
    n_chains, n_draws, *shape = values.shape
    series = values.reshape(n_chains, n_draws, math.prod(shape))
    if n_chains == 1:
        series = _halves(series)
    rhat, ess = np.full((2, series.shape[2]), np.nan)
    if series.shape[1] >= _LEAST_DRAWS:
        finite = np.isfinite(series).all(axis=(0, 1))
        constant = (series == series[0, 0]).all(axis=(0, 1))
        if n_chains > 1:
            rhat[finite & constant] = 1.0
            ess[finite & constant] = n_chains * n_draws
        varying = finite & ~constant
        if varying.any():
            rhat[varying], ess[varying] = _diagnose(series[:, :, varying])
    return Convergence(rhat.reshape(shape)[()], ess.reshape(shape)[()])


def _diagnose(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from arviz_stats.base import array_stats

    ordered = np.moveaxis(series, 2, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Two values equally far from the median fold into a constant, whose R-hat is NaN.
        rhat = np.fmax(
            array_stats.rhat(ordered, method="z_scale"), array_stats.rhat(ordered, method="folded")
        )
        ess = array_stats.ess(ordered, method="bulk")
    # Rounding leaves a constant chain a tiny variance, and with it a finite R-hat.
    halves = _halves(series)
    stuck = (halves == halves[:, :1]).all(axis=(0, 1))
    apart = (halves[:, 0] != halves[0, 0]).any(axis=0)
    return np.where(stuck & apart, np.inf, rhat), ess


def _halves(series: np.ndarray) -> np.ndarray:
    half = series.shape[1] // 2
    return np.concatenate([series[:, :half], series[:, series.shape[1] - half :]])
