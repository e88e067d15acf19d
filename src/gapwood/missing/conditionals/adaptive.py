"""Linear regression whose residual family is chosen anew at every visit.

BIC chooses among the normal, Student-t and skew-normal. If even the winner is far from the
residuals by the Kolmogorov distance, they are resampled instead.

Other residual families are suggested by paper 2, "Bayesian Random Forest with Multiple Imputation
by Chain Equations for High-Dimensional Missing Data". BIC is from Schwarz (1978), Annals of
Statistics 6.
"""

import numpy as np
from scipy.special import log_ndtr, ndtr, owens_t, stdtr

from gapwood.missing.conditionals import empirical, norm, skew_normal, student
from gapwood.missing.conditionals.base import ColumnVisit, Conditional
from gapwood.missing.conditionals.donors import thinned
from gapwood.missing.conditionals.linear import draw_regression

_LOG_ROOT_TAU = np.log(2 * np.pi) / 2
_KOLMOGOROV_LIMIT = 1.2  # times 1 / sqrt(n); a right family with fitted parameters rarely passes 1


def fit(visit: ColumnVisit, rng: np.random.Generator) -> Conditional:
    mean, _, _ = draw_regression(visit, rng)
    residuals = np.sort(visit.values - visit.rows.combine(mean))
    residuals = residuals[thinned(len(residuals))] / visit.profile.scale
    n, sd = len(residuals), residuals.std()
    if n < 10 or sd < 1e-6:
        return norm.fit(visit, rng)
    z = (residuals - residuals.mean()) / sd
    candidates = [
        (-np.sum(z**2) / 2 - n * _LOG_ROOT_TAU + np.log(n) / 2, ndtr(z), norm.fit),
        (*_student(z), student.fit),
        (*_skew_normal(z), skew_normal.fit),
    ]
    _, cdf, method = max(candidates, key=lambda candidate: candidate[0])
    distance = np.abs(cdf - (np.arange(n) + 0.5) / n).max()
    return (method if distance < _KOLMOGOROV_LIMIT / np.sqrt(n) else empirical.fit)(visit, rng)


def _student(z: np.ndarray) -> tuple[float, np.ndarray]:
    """The best log likelihood of the family, and its distribution function at z."""
    z, dfs = z - np.median(z), student.DEGREES[:, None]
    variances = np.ones_like(dfs)
    for _ in range(12):
        weights = (dfs + 1) / (dfs + z**2 / variances)
        variances = (weights * z**2).sum(1, keepdims=True) / weights.sum(1, keepdims=True) + 1e-12
    best, df, scale = max(
        (student.log_likelihood(z / scale, df) - len(z) * np.log(scale), df, scale)
        for df, scale in zip(student.DEGREES, np.sqrt(variances[:, 0]), strict=True)
    )
    return best, stdtr(df, z / scale)


def _skew_normal(z: np.ndarray) -> tuple[float, np.ndarray]:
    lean = skew_normal.estimate_lean(z)
    mean, sd = skew_normal.moments(lean)
    raw, shape = mean + sd * z, lean / np.sqrt(1 - lean**2)
    densities = np.log(2 * sd) - raw**2 / 2 - _LOG_ROOT_TAU + log_ndtr(shape * raw)
    return densities.sum(), ndtr(raw) - 2 * owens_t(raw, shape)
