"""Linear, logistic, Poisson and Cox regressions of one complete table.

statsmodels fits the first three alike, but its Cox model takes no weights and loops over the event
times in Python. Here all four share one Newton's method and one sandwich.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve
from scipy.sparse import csr_array
from scipy.special import expit

from gapwood.missing.fits import Fit
from gapwood.stats.newton import minimise

_RIDGE = 1e-11  # keeps the Hessian invertible where a term separates the outcome


class Rows(NamedTuple):
    design: np.ndarray
    response: np.ndarray  # for Cox, the time
    offsets: np.ndarray
    events: np.ndarray | None = None
    weights: np.ndarray | None = None  # sampling weights
    clusters: np.ndarray | None = None  # codes from 0


Likelihood = Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]]
"""From coefficients to the loss, each row's score, and the Hessian."""


def fit_regression(family: str, rows: Rows, robust: bool = False) -> Fit:
    """With weights or clusters the errors are robust too, with the factor G / (G - 1)."""
    n_rows, n_terms = rows.design.shape
    weights = np.ones(n_rows) if rows.weights is None else rows.weights / rows.weights.mean()
    likelihood = _cox(rows, weights) if family == "cox" else _glm(family, rows, weights)

    def objective(coefficients: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        loss, scores, hessian = likelihood(coefficients)
        return loss, -scores.sum(axis=0), hessian + _RIDGE * np.eye(n_terms)

    def converged(_: np.ndarray, decrement: float) -> bool:
        return family == "linear" or decrement < 1e-9

    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        coefficients, upper = minimise(objective, _start(family, rows), converged)
        loss, scores, _ = likelihood(coefficients)
    covariance = cho_solve((upper, False), np.eye(n_terms))
    df = n_rows - n_terms if rows.events is None else max(rows.events.sum() - n_terms, 1)
    if not (robust or rows.weights is not None or rows.clusters is not None):
        scale = 2 * loss / df if family == "linear" else 1.0
        return Fit(coefficients, scale * covariance, np.inf if family == "poisson" else df)
    if rows.clusters is not None:
        scores = summing(rows.clusters) @ scores
        df = len(scores) - 1
    influence = scores @ covariance
    sandwich = influence.T @ influence * len(scores) / (len(scores) - 1)
    if family != "linear":  # a separated term's scores vanish, which must not pass for precision
        sandwich += np.diag(np.where(runs_away(covariance), covariance.diagonal(), 0))
    return Fit(coefficients, sandwich, df)


def runs_away(covariance: np.ndarray) -> np.ndarray:
    """Which standardised terms have an error above 100 on the log scale: no finite estimate."""
    return ~(covariance.diagonal() < 100.0**2)


def row_terms(family: str, y: np.ndarray, linear: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each row's loss, residual and variance at a linear predictor."""
    if family == "linear":
        return (y - linear) ** 2 / 2, y - linear, np.ones_like(linear)
    if family == "logistic":
        mean = expit(linear)
        return np.logaddexp(0, linear) - y * linear, y - mean, mean * (1 - mean)
    mean = np.exp(linear)
    return mean - y * linear, y - mean, mean


def summing(codes: np.ndarray, size: int | None = None) -> csr_array:
    """The matrix that sums rows by their code."""
    shape = (size or codes.max() + 1, len(codes))
    return csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))), shape)


def _start(family: str, rows: Rows) -> np.ndarray:
    if family != "poisson":
        return np.zeros(rows.design.shape[1])
    return np.linalg.lstsq(rows.design, np.log(rows.response + 0.5) - rows.offsets)[0]


def _glm(family: str, rows: Rows, weights: np.ndarray) -> Likelihood:
    X = rows.design

    def likelihood(coefficients: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        terms = row_terms(family, rows.response, X @ coefficients + rows.offsets)
        losses, residuals, variances = (weights * term for term in terms)
        return losses.sum(), X * residuals[:, None], (X.T * variances) @ X

    return likelihood


def _cox(rows: Rows, weights: np.ndarray) -> Likelihood:
    """The partial likelihood with Efron's (1977) ties, as in R's `coxph`."""
    assert rows.events is not None
    X, events = rows.design, rows.events
    times, places = np.unique(rows.response, return_inverse=True)
    deaths = np.flatnonzero(events)[np.argsort(places[events > 0], kind="stable")]
    at = places[deaths]
    by_time, by_death = summing(places), summing(at, len(times))
    ties = np.bincount(at)[at]
    gone = ((np.arange(len(at)) - np.searchsorted(at, at)) / ties)[:, None]  # of the tied deaths
    shares = (by_death @ weights[deaths])[at] / ties
    with_ones = np.column_stack([np.ones(len(X)), X])

    def likelihood(coefficients: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        linear = X @ coefficients + rows.offsets
        risks = weights * np.exp(linear := linear - linear.max())
        moments = with_ones * risks[:, None]
        at_risk = (by_time @ moments)[::-1].cumsum(axis=0)[::-1][at]
        at_risk -= gone * (by_death @ moments[deaths])[at]
        means = at_risk / at_risk[:, :1]  # of 1 and of each term
        jumps = means * (shares / at_risk[:, 0])[:, None]
        exposed = (by_death @ jumps).cumsum(axis=0)[places]
        exposed[deaths] -= (by_death @ (gone * jumps))[at]
        scores = risks[:, None] * (exposed[:, 1:] - X * exposed[:, :1])
        means = means[:, 1:]
        scores[deaths] += weights[deaths, None] * (
            X[deaths] - (by_death @ means)[at] / ties[:, None]
        )
        hessian = (X.T * (risks * exposed[:, 0])) @ X - (means.T * shares) @ means
        return shares @ np.log(at_risk[:, 0]) - (weights * events) @ linear, scores, hessian

    return likelihood
