"""Regressions with a random intercept. The estimates end with the model's variances.

statsmodels' MixedLM loops over the clusters in Python, and it has no likelihood for the logistic
and Poisson models.
"""

from functools import lru_cache

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.linalg import block_diag
from scipy.optimize import minimize, minimize_scalar
from scipy.special import logsumexp

from gapwood.analysis.regressions import Rows, fit_regression, row_terms, runs_away, summing
from gapwood.missing.fits import Fit, between_within_df

_NODES, _MODE_STEPS = 21, 100


def fit_mixed(family: str, rows: Rows, robust: bool = False) -> Fit:
    """`robust` gives a logistic or Poisson model the sandwich of its clusters' scores."""
    assert rows.clusters is not None
    estimates, covariance = _reml(rows) if family == "linear" else _quadrature(family, rows, robust)
    df = np.full(len(estimates), float(rows.clusters.max()))
    df[: rows.design.shape[1]] = between_within_df(rows.design, rows.clusters, robust)
    return Fit(estimates, covariance, df)


def _reml(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Profiled down to the intraclass correlation. The residual variance comes last."""
    assert rows.clusters is not None
    both = np.column_stack([rows.design, rows.response - rows.offsets])
    sizes, df = np.bincount(rows.clusters), len(both) - rows.design.shape[1]
    means = summing(rows.clusters) @ both / sizes[:, None]
    within = np.linalg.qr(both - means[rows.clusters], mode="r")

    def factor(ratio: float) -> np.ndarray:
        between = means * np.sqrt(sizes / (1 + sizes * ratio))[:, None]
        return np.asarray(np.linalg.qr(np.vstack([within, between]), mode="r"))

    def deviance(correlation: float) -> float:
        logs = np.log(factor(ratio := correlation / (1 - correlation)).diagonal() ** 2)
        return df * logs[-1] + logs[:-1].sum() + np.log1p(sizes * ratio).sum()

    best = minimize_scalar(deviance, bounds=(0, 1), method="bounded", options={"xatol": 1e-9}).x
    upper = factor(ratio := best / (1 - best))
    inverse, residual = np.linalg.inv(upper[:-1, :-1]), upper[-1, -1] ** 2 / df
    slopes = np.array([sizes, np.ones(len(sizes))]) / (1 + sizes * ratio)
    information = (slopes @ slopes.T + np.diag([0, len(both) - len(sizes)])) / 2
    covariance = block_diag(inverse @ inverse.T, residual * np.linalg.inv(information))
    estimates = [*inverse @ upper[:-1, -1], ratio * residual, residual]
    return np.array(estimates), residual * covariance


def _quadrature(family: str, rows: Rows, robust: bool) -> tuple[np.ndarray, np.ndarray]:
    """Maximum likelihood by adaptive Gauss-Hermite quadrature, with Louis's (1982) Hessian."""
    assert rows.clusters is not None
    X, y, codes, total = rows.design, rows.response, rows.clusters, summing(rows.clusters)
    nodes, masses = hermegauss(_NODES)
    modes = np.zeros(total.shape[0])  # of each cluster's intercept, in sds

    @lru_cache(maxsize=1)
    def expansion(*point: float) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        fixed, sd = X @ point[:-1] + rows.offsets, point[-1]
        for _ in range(_MODE_STEPS):
            _, residuals, variances = row_terms(family, y, fixed + sd * modes[codes])
            curvature = 1 + sd**2 * (total @ variances)
            step = (sd * (total @ residuals) - modes) / curvature
            modes[:] += step / np.maximum(1, np.abs(sd * step))
            if np.abs(step).max() < 1e-8:
                break
        z = modes[:, None] + nodes / np.sqrt(curvature)[:, None]
        losses, residuals, variances = row_terms(family, y[:, None], fixed[:, None] + sd * z[codes])
        logs = np.log(masses) + (nodes**2 - z**2 - np.log(curvature)[:, None]) / 2 - total @ losses
        posterior = np.exp(logs - (marginal := logsumexp(logs, axis=1))[:, None])
        means, hessian = np.zeros((len(z), len(point))), np.zeros((len(point), len(point)))
        for q, shares in enumerate(posterior.T):
            terms = np.column_stack([X, z[codes, q]])
            scores = total @ (terms * residuals[:, q, None])
            means += scores * shares[:, None]
            hessian += (terms.T * (variances[:, q] * shares[codes])) @ terms
            hessian -= (scores.T * shares) @ scores
        return -marginal.sum(), -means.sum(axis=0), hessian + means.T @ means, means

    plain = fit_regression(family, rows._replace(clusters=None))
    found = minimize(
        lambda point: expansion(*point)[:2],
        np.append(plain.estimates, 1.0),
        jac=True,
        hess=lambda point: expansion(*point)[2],
        method="trust-exact",
        options={"gtol": 1e-6},
    ).x
    hessian, scores = expansion(*found)[2:]
    to_variance = np.append(np.ones(X.shape[1]), 2 * found[-1])
    covariance = np.linalg.inv(hessian + 1e-11 * np.eye(len(found)))
    if robust:
        covariance = covariance @ (scores.T @ scores) @ covariance / (1 - 1 / len(scores))
    covariance *= np.outer(to_variance, to_variance)
    separated = np.flatnonzero(runs_away(plain.covariance))
    covariance[separated, separated] = plain.covariance[separated, separated]
    return np.append(found[:-1], found[-1] ** 2), covariance
