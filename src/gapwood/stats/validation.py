"""Figures by which a finished model is checked on new rows, with cluster-robust 95% intervals."""

import math
import warnings
from typing import Any

import numpy as np
from scipy.special import chdtr, chndtrinc

from gapwood.stats import clustered
from gapwood.stats.results import Estimate

UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def gini(area: Estimate) -> Estimate:
    """Somers' D, from an AUC or a concordance."""
    return Estimate(*(2 * bound - 1 for bound in area))


def kolmogorov_smirnov(
    actual: np.ndarray, scores: np.ndarray, clusters: np.ndarray, weights: np.ndarray
) -> Estimate:
    """The widest gap between two classes' distributions. Its interval takes the cut as given."""
    if actual.all() or not actual.any():
        return UNKNOWN
    ranks = np.unique(scores, return_inverse=True)[1]
    signed = weights / np.where(actual, -weights[actual].sum(), weights[~actual].sum())
    gaps = np.bincount(ranks, signed).cumsum()
    cut = np.abs(gaps).argmax()
    gap = clustered.contrast(np.sign(gaps[cut]) * (ranks > cut), actual, clusters, weights)
    return Estimate(*np.clip(gap[:3], 0, 1).tolist())


def calibration_line(
    actual: np.ndarray, scores: np.ndarray, clusters: np.ndarray, weights: np.ndarray, glm: Any
) -> tuple[Estimate, Estimate]:
    """Cox's calibration slope, and the intercept with the slope held at 1.

    `scores` are predictions on the scale of the link of `glm`, a family of statsmodels.
    """
    if not np.ptp(actual := actual.astype(float)):
        return UNKNOWN, UNKNOWN
    ones, slope = np.ones((len(actual), 1)), UNKNOWN
    if (spread := scores.std()) > 1e-9 * np.abs(scores).max():
        terms = np.column_stack([ones, (scores - scores.mean()) / spread])
        standardised = _last_coefficient(actual, terms, None, clusters, weights, glm)
        slope = Estimate(*(float(bound / spread) for bound in standardised))
    return slope, _last_coefficient(actual, ones, scores, clusters, weights, glm)


def _last_coefficient(
    y: np.ndarray, terms: np.ndarray, offset: Any, clusters: Any, weights: np.ndarray, glm: Any
) -> Estimate:
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.tools.sm_exceptions import PerfectSeparationWarning

    model = GLM(y, terms, glm, offset=offset, var_weights=weights / weights.mean())
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("error", PerfectSeparationWarning)
        try:
            fit = model.fit(scale=1.0, tol_criterion="params", atol=1e-9, rtol=1e-9)
            bread = np.linalg.inv(-model.hessian(fit.params, scale=1.0, observed=True))
        except (PerfectSeparationWarning, ValueError):  # a few rows can lack a finite estimate
            return UNKNOWN
        influence = model.score_obs(fit.params, scale=1.0) @ bread[-1]
    if not fit.converged:
        return UNKNOWN
    return Estimate(*clustered.mean(fit.params[-1] + len(y) * influence, clusters)[:3])


def stability_index(then: np.ndarray, now: np.ndarray, design_effect: float = 1.0) -> Estimate:
    """The population stability index (PSI) of two samples' counts in the same bins.

    A bin that is empty in one sample gets half a row. The interval inverts the noncentral
    chi-square, and so starts at 0 where chance alone could give the index.
    """
    counts = np.array([then, now], float)[:, then + now > 0]
    if (df := counts.shape[1] - 1) < 1:
        return Estimate(0.0, 0.0, 0.0)
    unit = design_effect * float(np.sum(1 / counts.sum(axis=1)))
    counts = counts.clip(0.5)
    before, after = counts / counts.sum(axis=1, keepdims=True)
    index = float(np.sum((after - before) * np.log(after / before)))
    lower, upper = (
        unit * float(chndtrinc(index / unit, df, tail)) if chdtr(df, index / unit) > tail else 0.0
        for tail in ((1 + clustered.LEVEL) / 2, (1 - clustered.LEVEL) / 2)
    )
    return Estimate(index, lower, max(upper, index))
